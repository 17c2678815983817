"""Flows on their way out: matrices or lists of pairs, and the tables and blocks that writers take of them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from odpipe.area import Flags, Floats, Integers
from odpipe.compute.blocks import row_blocks

_CELLS_PER_BLOCK = 1 << 20
# Above this many zones, ids as plain text would take four times the memory of the flows.
_TEXT_ID_ZONES = 5000

type ValueColumns = Mapping[str, NDArray[Any]]


class Rows(NamedTuple):
    """Some pairs, as positions in the zones, with their values."""

    origin: Integers
    destination: Integers
    values: ValueColumns


@dataclass(frozen=True, eq=False)
class Flows:
    """Row = home and column = work, in the order of `zones`. Make sparse flows with `from_pairs`.

    Attributes:
        lon, lat: NaN for a zone that has no place, such as an external one.
        values: The output's columns in their order, one of them `flow`. Each is (N, N), or has a value for
            each of `pairs`. A column of integers is written as such.
        observed: (N, N), true for the pairs that the user gave.
        integer: Whether columns of floats hold whole numbers, and are to be written as integers.
        intervals: Gives the columns `low` and `high` of dense flows, for pairs of origins and destinations.
        label: What these flows are and how they were made, as JSON values. Every output carries it.
        pairs: The distinct origins and destinations of sparse flows, sorted by origin.
    """

    zones: tuple[str, ...]
    lon: Floats
    lat: Floats
    values: ValueColumns
    observed: Flags | None = None
    integer: bool = False
    intervals: Callable[[Integers, Integers], tuple[Floats, Floats]] | None = None
    label: dict[str, Any] = field(default_factory=dict)
    pairs: tuple[Integers, Integers] | None = None

    @classmethod
    def from_pairs(
        cls,
        zones: Sequence[str],
        lon: Floats,
        lat: Floats,
        origin: Integers,
        destination: Integers,
        values: ValueColumns,
        label: dict[str, Any],
    ) -> Self:
        """Sparse flows from positions in `zones`, in any order. The rows of a repeated pair are added up."""
        origin, destination = origin.astype(np.int32, copy=False), destination.astype(np.int32, copy=False)
        pair = np.multiply(origin, len(zones), dtype=np.int64)
        pair += destination
        if (pair[1:] <= pair[:-1]).any():
            # Files are mostly sorted in some way of their own, and the stable sort uses their runs.
            order = np.argsort(pair, kind="stable")
            pair, values = pair[order], {name: column[order] for name, column in values.items()}
            if not (first := np.r_[True, pair[1:] != pair[:-1]]).all():
                order, starts = order[first], np.flatnonzero(first)
                values = {name: np.add.reduceat(column, starts) for name, column in values.items()}
            origin, destination = origin[order], destination[order]
        return cls(tuple(zones), lon, lat, values, label=label, pairs=(origin, destination))

    @property
    def matrix(self) -> Floats:
        """The column `flow`: (N, N), or a value for each of `pairs`."""
        return self.values["flow"]

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of the values that are written, with any interval's."""
        return (*self.values, "low", "high") if self.intervals else tuple(self.values)

    def rows(self) -> Iterator[Rows]:
        """All of `pairs`, or else the pairs that are observed or not 0 in some column, in bounded pieces."""
        if self.pairs:
            for start in range(0, max(len(self.matrix), 1), _CELLS_PER_BLOCK):
                piece = slice(start, start + _CELLS_PER_BLOCK)
                values = {name: self._typed(column[piece]) for name, column in self.values.items()}
                yield Rows(self.pairs[0][piece], self.pairs[1][piece], values)
            return
        matrices = [*self.values.values(), *([] if self.observed is None else [self.observed])]
        for piece in row_blocks(len(self.zones), _CELLS_PER_BLOCK):
            listed = reduce(np.logical_or, (matrix[piece] != 0 for matrix in matrices))
            origin, destination = np.nonzero(listed)
            origin += piece.start
            yield Rows(origin, destination, self._cells(origin, destination))

    def block(self, origins: Integers, destinations: Integers) -> ValueColumns:
        """Each column as a dense matrix of some origins and all destinations, in the order given."""
        if not self.pairs:
            return self._cells(origins[:, None], destinations)
        origin, destination = self.pairs
        # With another type than its own, NumPy would copy all of `origin` to search it.
        origins = origins.astype(origin.dtype)
        start, stop = origin.searchsorted(origins, "left"), origin.searchsorted(origins, "right")
        row = np.repeat(np.arange(len(origins)), stop - start)
        taken = np.arange(len(row)) + (stop - np.cumsum(stop - start))[row]
        place = np.empty_like(destinations)
        place[destinations] = np.arange(len(destinations))
        blocks = {}
        for name, column in self.values.items():
            values = self._typed(column[taken])
            blocks[name] = np.zeros((len(origins), len(destinations)), values.dtype)
            blocks[name][row, place[destination[taken]]] = values
        return blocks

    def batches(self, ids: list[str] | None = None) -> Iterator[pa.RecordBatch]:
        """`rows` with the zones' ids. `ids` spells the zones differently."""
        names = pa.array(ids or self.zones, pa.string())
        code = np.min_scalar_type(-len(names))
        for *pair, values in self.rows():
            origin, destination = (
                pa.DictionaryArray.from_arrays(np.asarray(end, code), names) for end in pair
            )
            yield pa.record_batch({"origin": origin, "destination": destination, **values})

    def frame(self) -> pd.DataFrame:
        """`rows` as `origin`, `destination` and the `columns`, with the label in `attrs`."""
        table = pa.Table.from_batches(self.batches())
        if len(self.zones) <= _TEXT_ID_ZONES:
            # pandas would turn categories into text by way of a Python object for each row.
            for position, end in enumerate(("origin", "destination")):
                table = table.set_column(position, end, table[end].cast(pa.large_string()))
        frame = table.to_pandas(self_destruct=True, split_blocks=True)
        # Arrow lends the columns of a single batch read-only, whereas it copies those of several.
        frame = frame.copy() if len(frame) <= _CELLS_PER_BLOCK else frame
        frame.attrs = self.label
        return frame

    def _cells(self, origin: Integers, destination: Integers) -> ValueColumns:
        """Dense flows' `columns` for the pairs of two arrays that broadcast against each other."""
        values = {name: matrix[origin, destination] for name, matrix in self.values.items()}
        if self.intervals:
            flow, (low, high) = values["flow"], self.intervals(origin, destination)
            if self.integer:
                low, high = np.round(low), np.round(high)
            known = False if self.observed is None else self.observed[origin, destination]
            values["low"] = np.where(known, flow, np.minimum(low, flow))
            values["high"] = np.where(known, flow, np.maximum(high, flow))
        return {name: self._typed(column) for name, column in values.items()}

    def _typed(self, column: NDArray[Any]) -> NDArray[Any]:
        whole = self.integer or np.issubdtype(column.dtype, np.integer)
        return column.astype(np.int64 if whole else np.float64, copy=False)
