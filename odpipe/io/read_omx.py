"""Matrices of an OpenMatrix (OMX) file, as a table of pairs."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from odpipe.area import Floats
from odpipe.compute.blocks import row_blocks
from odpipe.errors import InputError
from odpipe.io.limits import MAX_ZONES, refuse_past
from odpipe.io.sources import first_line, unreadable
from odpipe.io.squares import CellTable, cell_frame
from odpipe.io.table import UserTable, are_totals, header_key, list_names

log = logging.getLogger(__name__)

# odpipe's own lookup has the ids as the user wrote them; the other is AequilibraE's.
_USUAL_LOOKUPS = ("zone", "main_index")


class Omx:
    """An open file. Its matrices are square, and of one size."""

    def __init__(self, path: Path, file: Any) -> None:
        self.path, self.file = path, file
        self.matrices: list[str] = [
            name for name, data in file.get("data", {}).items() if getattr(data, "ndim", 0) == 2
        ]
        if not self.matrices:
            unreadable(path, "it holds no matrix in the OMX format")

    def has(self, columns: Sequence[str]) -> bool:
        """Whether `--columns` is about this file: its third name is a matrix, or its only two are lookups."""
        if len(columns) == 3:
            return self.find(columns[2]) is not None
        lookups = set(map(header_key, self.file.get("lookup", {})))
        return bool(columns) and lookups.issuperset(map(header_key, columns))

    def contents(self) -> str:
        """A clause for messages, which lists what `--columns` could name."""
        lookups = list(self.file.get("lookup", {}))
        beside = f" and the lookups {list_names(lookups)}" if lookups else ""
        return f"{self.path} has the matrices {list_names(self.matrices)}{beside}"

    def find(self, name: str) -> str | None:
        """The matrix of this name, in any letter case."""
        alike = (matrix for matrix in self.matrices if header_key(matrix) == header_key(name))
        return name if name in self.matrices else next(alike, None)

    def choose(self, name: str | None, usual: str | None = None) -> str:
        """The named matrix, or else the `usual` one, or else the only one."""
        if found := self.find(name or usual or ""):
            return found
        if name is None and len(self.matrices) == 1:
            return self.matrices[0]
        listed = list_names(self.matrices)
        problem = f"has no matrix {name!r}. Its matrices:" if name else "has the matrices"
        raise InputError(
            f"{self.path} {problem} {listed}. Choose one, as in '{self.path}:{self.matrices[0]}'."
        )

    def ends(self, matrix: str, lookups: Sequence[str]) -> tuple[pd.Categorical, pd.Categorical]:
        """The zones of the rows and of the columns. `lookups` name theirs, if the file has such."""
        size, width = self.file["data"][matrix].shape
        if size != width:
            unreadable(self.path, f"its matrix {matrix!r} has {size} rows but {width} columns")
        fitting = {
            header_key(name): name
            for name, data in self.file.get("lookup", {}).items()
            if size in getattr(data, "shape", ()) and data.size == size
        }
        names = [fitting[key] for key in map(header_key, lookups) if key in fitting]
        names = names or [fitting[key] for key in _USUAL_LOOKUPS if key in fitting][:1]
        ids = [self._lookup(name) for name in names] or [self._only_ids(matrix, fitting.values(), size)]
        for one in ids:
            if (twice := one.duplicated()).any():
                raise InputError(f"{self.path} has the zone {one[twice][0]!r} twice. Correct its lookup.")
        return ids[0], ids[-1]

    def blocks(self, matrix: str) -> Iterator[tuple[slice, Floats]]:
        """Some rows at a time, with NaN where the matrix has its value for `NA`."""
        data = self.file["data"][matrix]
        for rows in row_blocks(len(data)):
            block = data[rows].astype(np.float64, copy=False)
            if isinstance(missing := data.attrs.get("NA"), np.number):
                block[block == missing] = np.nan
            yield rows, block

    def cells(self, matrices: Sequence[str], lookups: Sequence[str], zeros: bool) -> CellTable:
        """The pairs that the first matrix has a number for."""
        ends = self.ends(matrices[0], lookups)
        refuse_past(MAX_ZONES + 1 if zeros else None, len(ends[0]), self.path)
        origins, destinations = (~are_totals(ids.categories)[ids.codes] for ids in ends)
        pieces = []
        for blocks in zip(*map(self.blocks, matrices), strict=True):
            rows, values = blocks[0][0], [block for _, block in blocks]
            kept = ~np.isnan(values[0]) & destinations & origins[rows, None]
            if not zeros:
                kept &= np.any([np.nan_to_num(block) != 0 for block in values], axis=0)
            row, column = (axis.astype(np.int32) for axis in np.nonzero(kept))
            pieces.append([row + rows.start, column, *(block[kept] for block in values)])
        row, column, *values = map(np.concatenate, zip(*pieces, strict=True))

        frame = cell_frame(*ends, (row, column), dict(zip(matrices, values, strict=True)))
        name = f"{self.path}:{matrices[0]}" if len(self.matrices) > 1 else str(self.path)
        return CellTable(frame, name, aliases={"flow": matrices[0]})

    def _only_ids(self, matrix: str, lookups: Iterable[str], size: int) -> pd.Categorical:
        """Those of the only lookup that has an id for each zone, or else 1 to N, as the format has it."""
        distinct = {}
        for name in lookups:
            # Other lookups give each zone its district, and may have gaps.
            with suppress(InputError):
                if len((ids := self._lookup(name)).categories) == size:
                    distinct[tuple(ids)] = name
        if len(distinct) > 1:
            raise InputError(
                f"{self.path} has the lookups {', '.join(map(repr, distinct.values()))}. Name those with the "
                f"zones' ids as --columns ROWS,COLUMNS,{matrix}; as a rule, one serves for both."
            )
        if not distinct and self.file.get("lookup"):
            log.warning("No lookup of %s has an id for each zone, so they are 1 to N.", self.path)
        return pd.Categorical(next(iter(distinct), [str(number) for number in range(1, size + 1)]))

    def _lookup(self, name: str) -> pd.Categorical:
        data = self.file["lookup"][name]
        values = data.asstr("utf-8", "replace")[:] if data.dtype.kind in "SO" else data[:].astype(np.float64)
        frame = pd.DataFrame({name: values.ravel()}, index=range(1, values.size + 1))
        return UserTable(frame, str(self.path)).ids(name)


@contextmanager
def open_omx(path: Path) -> Iterator[Omx]:
    """Open a file for reading. A fault of the file, also inside the block, becomes an `InputError`."""
    import h5py

    if not path.exists():
        unreadable(path, "there is no such file")
    try:
        with h5py.File(path, "r") as file:
            yield Omx(path, file)
    except OSError as error:
        unreadable(path, f"it is damaged, open in another program, or not OMX ({first_line(error)})")
