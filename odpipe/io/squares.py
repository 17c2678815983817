"""Square matrices, with a row for each origin and a column for each destination, as tables of pairs."""

import logging
import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from odpipe.area import Flags, Floats, Integers
from odpipe.errors import InputError
from odpipe.io.ends import EXTERNAL, side_of
from odpipe.io.ids import match_ids, spell_ids
from odpipe.io.numbers import is_number
from odpipe.io.table import UserTable, are_totals

log = logging.getLogger(__name__)

# Spreadsheets show a zero as a dash in the accounting format.
_NOTHING = ("", "-", "\u2013", "\u2014")
# Sums may be those of the cells before they were rounded.
_SUM_TOLERANCE = 0.01


@dataclass(frozen=True, eq=False)
class CellTable(UserTable):
    """The cells of a matrix as `origin`, `destination` and values. Messages name a cell by its zones."""

    def place(self, column: str, rows: Integers) -> str:
        origin, destination = (self.frame[end].iloc[rows[0]] for end in ("origin", "destination"))
        others = f" ({len(rows):,} cells in all)" if len(rows) > 1 else ""
        return f"from {origin!r} to {destination!r}{others}"


def cell_frame(
    origins: pd.Categorical,
    destinations: pd.Categorical,
    cells: tuple[Integers, Integers],
    values: Mapping[str, object],
) -> pd.DataFrame:
    """A `CellTable`'s frame for the given rows and columns of a matrix."""
    ends = {"origin": origins.take(cells[0]), "destination": destinations.take(cells[1])}
    return pd.DataFrame({**ends, **values}, copy=False)


def unpivot(table: UserTable, zeros: bool = True) -> CellTable | None:
    """The cells that are not empty, under `flow`. None unless the header's ids are those of the rows.

    Args:
        zeros: False leaves out the cells that are 0.
    """
    frame, side, above = _labelled(table)
    if frame.shape[1] < 2 or not len(frame):
        return None
    frame = _without_names(frame)
    corner, labels, headers = str(frame.columns[0]).strip(), frame.iloc[:, 0], frame.columns[1:].to_series()
    rows, columns = ~are_totals(labels), ~are_totals(headers)
    if not _mirror(labels[rows], headers[columns], corner):
        return None
    origins = _ids(table, labels[rows], "the first column")
    destinations = _ids(table, headers[columns], "the header")
    body = [frame.iloc[:, position + 1] for position in np.flatnonzero(columns)]
    # Beside the ids there may be names.
    zones = match_ids(destinations.categories, origins.categories)[destinations.codes] >= 0
    for position in np.flatnonzero(~zones):
        zones[position] = any(map(is_number, [destinations[position], *body[position]]))
    destinations = destinations[zones]
    matrix = _numbers(
        table, [body[position] for position in np.flatnonzero(zones)], rows, origins, destinations
    )
    if _ends_in_sums(table, matrix, destinations):
        matrix, destinations = matrix[:, :-1], destinations[:-1]
    if _ends_in_sums(table, matrix.T, origins):
        matrix, origins = matrix[:-1], origins[:-1]
    _refuse_other_columns(table, origins, destinations)
    if _rows_are_destinations(table, corner, side, above):
        log.info("The rows of %s are read as destinations, as its captions say.", table.name)
        matrix, origins, destinations = matrix.T, destinations, origins
    kept = ~np.isnan(matrix) if zeros else ~np.isnan(matrix) & (matrix != 0)
    origins, destinations = origins.remove_unused_categories(), destinations.remove_unused_categories()
    row, column = np.nonzero(kept)
    return CellTable(cell_frame(origins, destinations, (row, column), {"flow": matrix[kept]}), table.name)


def _labelled(table: UserTable) -> tuple[pd.DataFrame, str, str]:
    """The frame with the rows' ids first and no empty columns, and the captions of the rows and columns."""
    frame, above = table.frame, str(table.frame.columns.name or "")
    if table.delimiter is None and frame.shape[1]:
        headers, index = frame.columns.astype(str), frame.index.get_level_values(0).astype(str)
        # In Parquet, pandas puts the index last.
        if headers[-1] in ("__index_level_0__", "origin", "destination", "zone"):
            return frame.iloc[:, np.roll(range(len(headers)), 1)], "", above
        # An index that only counts the rows names no zones, unless it is the header over again.
        counted = isinstance(frame.index, pd.RangeIndex)
        if headers[: len(index)].equals(index) if counted else headers[0] in index:
            return frame.set_axis(index).reset_index(names=index.name or "", allow_duplicates=True), "", above
    used, side = np.ones(frame.shape[1], dtype=bool), ""
    for position in np.flatnonzero(frame.columns.astype(str).str.strip() == ""):
        text = frame.iloc[:, position].astype("str").fillna("").str.strip()
        filled = text[text != ""]
        if len(filled) == 1 and len(text) > 2 and not used[:position].any():
            side, filled = filled.iloc[0], filled[:0]
        used[position] = len(filled) > 0
    above = " ".join([above, *map(str, table.above[int(used.argmax()) + 1 :])]) if used.any() else ""
    return (frame if used.all() else frame.loc[:, used]), side, above


def _without_names(frame: pd.DataFrame) -> pd.DataFrame:
    """Less a column of the zones' names before their ids, and a row of them below the header."""
    if frame.shape[1] > 3:
        first, second = (
            _mirror(frame.iloc[:, position], frame.columns[position + 1 :].to_series(), str(frame.columns[0]))
            for position in (0, 1)
        )
        if second and not first and not is_number(frame.columns[1]):
            frame = frame.iloc[:, 1:]
    top = frame.iloc[0]
    return frame.iloc[1:] if spell_ids(top.iloc[:1])[0] == "" and not any(map(is_number, top)) else frame


def _mirror(labels: pd.Series, headers: pd.Series, corner: str) -> bool:
    """Whether at least half of the ids on the shorter side are on the other too."""
    if not len(labels) or not len(headers) or labels.duplicated().any():
        return False
    known = match_ids(spell_ids(headers), spell_ids(labels)) >= 0
    # A number in the corner is the sign of a table without a header, unless all ids agree.
    if is_number(corner):
        return bool(known.all() and len(labels) == len(headers))
    return bool(2 * known.sum() >= min(len(labels), len(headers)))


def _ids(table: UserTable, labels: pd.Series, where: str) -> pd.Categorical:
    if (spell_ids(labels) == "").any():
        raise InputError(
            f"{table.name} is a square matrix that lacks an id in {where}. Add it, or write Total for sums."
        )
    frame = labels.to_frame("id").set_axis(range(1, len(labels) + 1))
    return UserTable(frame, f"{table.name}, ids of {where}", table.delimiter).ids("id")


def _numbers(
    table: UserTable,
    body: list[pd.Series],
    rows: Flags,
    origins: pd.Categorical,
    destinations: pd.Categorical,
) -> Floats:
    """All columns are read as one, so that any cell may show the decimal mark. An empty cell is NaN."""
    values = pd.concat(body, ignore_index=True)
    values = values if rows.all() else values[np.tile(rows, len(body))]
    if not pd.api.types.is_numeric_dtype(values):
        values = values.mask(values.astype("str").str.strip().isin(_NOTHING))
    column, row = np.indices((len(destinations), len(origins)), dtype=np.int32).reshape(2, -1)
    cells = cell_frame(origins, destinations, (row, column), {"flow": values.array})
    return CellTable(cells, table.name, table.delimiter).floats("flow").reshape(len(destinations), -1).T


def _ends_in_sums(table: UserTable, matrix: Floats, ids: pd.Categorical) -> bool:
    """Whether the last column adds up the others, under a name such as `Productions` or `Razem`."""
    if matrix.shape[1] < 4 or is_number(ids[-1]):
        return False
    last, sums = np.nan_to_num(matrix[:, -1]), np.nansum(matrix[:, :-1], axis=1)
    found = np.count_nonzero(sums) > 1 and np.allclose(
        last, sums, _SUM_TOLERANCE, _SUM_TOLERANCE * sums.mean()
    )
    if found:
        log.warning("%s: %r holds sums, and is left out.", table.name, ids[-1])
    return bool(found)


def _refuse_other_columns(table: UserTable, origins: pd.Categorical, destinations: pd.Categorical) -> None:
    """Among numbered zones, a column such as `population` is no zone."""
    words = [zone for zone in destinations if not (re.search(r"\d", zone) or zone == EXTERNAL)]
    if words and all(map(is_number, origins)):
        raise InputError(
            f"{table.name} has a column {words[0]!r} beside its numbered zones. Delete it or, if it is a "
            "zone, give it a row too."
        )


def _rows_are_destinations(table: UserTable, corner: str, side: str, above: str) -> bool:
    """By the captions of the rows and columns. A corner such as `to/from` names the rows first."""
    first, *others = re.split(r"\s*[/\\|]\s*", corner)
    if rows := side_of(side) or (others and side_of(first)):
        return rows == "destination"
    if columns := side_of(above):
        return columns == "origin"
    if side_of(corner) == "destination":
        raise InputError(
            f"{table.name} has {corner!r} in its corner, which may name its rows or its columns. Write "
            "'from/to' there if each row is an origin, and 'to/from' if it is a destination."
        )
    return False
