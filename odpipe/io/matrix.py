"""A generated matrix, and its pairs as tables."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from odpipe.area import Flags, Floats, Integers
from odpipe.compute.blocks import row_blocks

_CELLS_PER_BLOCK = 1 << 20
# Above this many zones, ids as plain text would take four times the memory of the flows.
_TEXT_ID_ZONES = 5000


@dataclass(frozen=True, eq=False)
class Flows:
    """Row = home and column = work, in the order of `zones`.

    Attributes:
        observed: (N, N), true for the pairs that the user gave.
        intervals: Gives the low and high ends for pairs of origins and destinations.
        label: What these flows are and how they were made, as JSON values. Every output carries it.
    """

    zones: tuple[str, ...]
    lon: Floats
    lat: Floats
    matrix: Floats
    observed: Flags
    integer: bool
    intervals: Callable[[Integers, Integers], tuple[Floats, Floats]] | None
    label: dict[str, Any]

    @property
    def columns(self) -> tuple[str, ...]:
        return ("flow", "low", "high") if self.intervals else ("flow",)

    def values(self, origin: Integers, destination: Integers) -> dict[str, Floats | Integers]:
        """`columns` for the pairs of two arrays that broadcast against each other."""
        values = [flow := self.matrix[origin, destination]]
        if self.intervals:
            low, high = self.intervals(origin, destination)
            if self.integer:
                low, high = np.round(low), np.round(high)
            known = self.observed[origin, destination]
            values += [
                np.where(known, flow, np.minimum(low, flow)),
                np.where(known, flow, np.maximum(high, flow)),
            ]
        kind = "int64" if self.integer else "float64"
        return {
            name: value.astype(kind, copy=False) for name, value in zip(self.columns, values, strict=True)
        }

    def pairs(self) -> Iterator[tuple[Integers, Integers]]:
        """The pairs that are observed or not 0, some origins at a time."""
        for rows in row_blocks(len(self.zones), _CELLS_PER_BLOCK):
            origin, destination = np.nonzero((self.matrix[rows] > 0) | self.observed[rows])
            yield origin + rows.start, destination

    def batches(self, ids: list[str] | None = None) -> Iterator[pa.RecordBatch]:
        """`pairs` with their values. `ids` spells the zones differently."""
        names = pa.array(ids or self.zones, pa.string())
        code = np.min_scalar_type(-len(names))
        for pair in self.pairs():
            origin, destination = (pa.DictionaryArray.from_arrays(end.astype(code), names) for end in pair)
            yield pa.record_batch({"origin": origin, "destination": destination, **self.values(*pair)})

    def frame(self) -> pd.DataFrame:
        frame = pa.Table.from_batches(self.batches()).to_pandas(self_destruct=True, split_blocks=True)
        if len(self.zones) <= _TEXT_ID_ZONES:
            frame = frame.astype({"origin": "str", "destination": "str"}).copy()
        frame.attrs = self.label
        return frame
