"""ACS estimates by tract, whichever route they came by."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from odpipe.area import Floats

Text = Sequence[str | None]

# The Bureau writes the reason for a missing value as a large negative number.
_SENTINEL = -111_111_111


class Estimates(NamedTuple):
    """Some cells, such as `B01001_003`, for some tracts in any order. NaN is unknown."""

    tracts: Sequence[str]
    cells: Mapping[str, Floats]


def parse_estimates(tracts: Sequence[str], columns: Mapping[str, Text]) -> Estimates:
    """Columns of text as numbers, with NaN for the Bureau's marks of a missing value."""
    if len(set(tracts)) < len(tracts):
        raise ValueError("it lists a tract twice")
    return Estimates(tracts, {cell: _numbers(values) for cell, values in columns.items()})


def join_estimates(parts: Iterable[Estimates], tracts: Sequence[str]) -> dict[str, Floats]:
    """Every cell of `parts` in the order of `tracts`. A tract may lack a row in any of them."""
    cells: dict[str, Floats] = {}
    for part in parts:
        row_of = {tract: row for row, tract in enumerate(part.tracts)}
        rows = [row_of.get(tract, -1) for tract in tracts]
        cells |= {cell: np.append(values, np.nan)[rows] for cell, values in part.cells.items()}
    return cells


def _numbers(values: Text) -> Floats:
    numbers = np.array(
        [np.nan if value in (None, "", ".", "null") else value for value in values], dtype=float
    )
    return np.where(numbers <= _SENTINEL, np.nan, numbers)
