"""A table on a sheet of an Excel or OpenDocument workbook."""

import itertools
import logging
import re
import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple, NoReturn
from zipfile import BadZipFile

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from odpipe.errors import InputError
from odpipe.io.headers import ROWS_ABOVE_HEADER, Row, find_header, named, without_surroundings
from odpipe.io.limits import FAR, refuse_past
from odpipe.io.numbers import is_number
from odpipe.io.sources import first_line, unreadable
from odpipe.io.table import UserTable, header_key

log = logging.getLogger(__name__)

# The formats whose cell formats openpyxl reads. Calamine gives values only.
_FORMATTED_SUFFIXES = (".xlsx", ".xlsm")
# Formats are slow to read, so the rest are read only if these first cells have one that matters.
_SAMPLE_CELLS = 20_000
_LARGE_BYTES = 1 << 20


class _Sheet(NamedTuple):
    name: str
    rank: tuple[int, bool]


def read_sheet(
    path: Path, expected: Collection[str], repeated: Collection[str], sheet: str | None, limit: int | None
) -> UserTable:
    """The named sheet, or else the one that has the table. Cells keep their types: text or number.

    `expected` and `repeated` are keys of headers, as in `read_table`.
    """
    merges = bool(repeated) and path.suffix.lower() != ".ods"
    formatted = path.suffix.lower() in _FORMATTED_SUFFIXES
    try:
        with CalamineWorkbook.from_path(path) as book:
            names = _sheet_names(book, path, sheet)
            load = cache(partial(book.get_sheet_by_name, load_merged_cells=merges))
            if formatted and path.stat().st_size > _LARGE_BYTES:
                chosen = _choose_unloaded(path, names, expected, limit)
            else:
                tops = {
                    name: load(name).to_python(skip_empty_area=False, nrows=ROWS_ABOVE_HEADER)
                    for name in names
                }
                chosen = _choose(tops, expected, path)
            cells, name = load(chosen), f"{path}:{chosen}" if len(book.sheet_names) > 1 else str(path)
    except CalamineError as error:
        _refuse_damaged(path, error)
    rows: list[list[Any]] = cells.to_python(skip_empty_area=False, preserve_errors=True)
    if not rows:
        unreadable(path, "it is empty")
    header_row = find_header(rows[:ROWS_ABOVE_HEADER], expected)
    if formatted:
        _apply_formats(path, chosen, rows)
    header = [str(_value(cell)) for cell in rows[header_row]]
    # pandas and people merge the cells of an origin down all its rows. A merged count is left to be refused.
    ids = {column for column, cell in enumerate(header) if header_key(cell) in repeated}
    for (top, column), (bottom, _) in cells.merged_cell_ranges if merges else ():
        if top > header_row and column in ids:
            for row in rows[top + 1 : bottom + 1]:
                row[column] = rows[top][column]
    body = [list(map(_value, row)) for row in rows[header_row + 1 :]]
    frame = pd.DataFrame(body, range(header_row + 2, len(rows) + 1), header, dtype=object)
    above = rows[header_row - 1] if header_row else ()
    return without_surroundings(UserTable(frame, name, "", above=above))


def has_sheet(path: Path, name: str) -> bool:
    """True also for a workbook that cannot be opened, so that `read_sheet` says why."""
    try:
        with CalamineWorkbook.from_path(path) as book:
            return header_key(name) in map(header_key, book.sheet_names)
    except CalamineError, OSError:
        return True


def _sheet_names(book: CalamineWorkbook, path: Path, sheet: str | None) -> list[str]:
    sheets = [one for one in book.sheets_metadata if one.typ == SheetTypeEnum.WorkSheet]
    if sheet is None:
        return [one.name for one in sheets if one.visible == SheetVisibleEnum.Visible]
    names = [one.name for one in sheets]
    if found := [name for name in names if header_key(name) == header_key(sheet)]:
        return [sheet] if sheet in names else found
    raise InputError(f"{path} has no sheet {sheet!r}. Its sheets: {', '.join(map(repr, names))}.")


def _refuse_damaged(path: Path, error: Exception) -> NoReturn:
    unreadable(path, f"{first_line(error)}. Save it again as a workbook, without a password")


def _look_at(name: str, top: Sequence[Row], expected: Collection[str]) -> _Sheet:
    header_row = find_header(top, expected)
    numeric = sum(is_number(cell) for row in top[header_row + 1 :] for cell in row)
    return _Sheet(name, (named(top[header_row], expected), numeric > 3))


def _choose(tops: Mapping[str, Sequence[Row]], expected: Collection[str], path: Path) -> str:
    """By their first rows: the sheet with most of the expected columns, or the only one with numbers."""
    sheets = [_look_at(name, top, expected) for name, top in tops.items() if any(map(len, top))]
    if not sheets:
        unreadable(path, "it is empty")
    best = max(sheets, key=lambda sheet: sheet.rank)
    if len(alike := [sheet.name for sheet in sheets if sheet.rank == best.rank]) > 1:
        raise InputError(
            f"{path} has the sheets {', '.join(map(repr, alike))}. Choose one, as in '{path}:{best.name}'."
        )
    if others := [sheet.name for sheet in sheets if sheet.rank[1] and sheet is not best]:
        log.warning("Reading the sheet %r of %s, not %s.", best.name, path, " or ".join(map(repr, others)))
    return best.name


def _choose_unloaded(path: Path, names: list[str], expected: Collection[str], limit: int | None) -> str:
    """`_choose`, and the check of the limit, row by row. Calamine loads a whole sheet at once."""
    with _streamed(path) as book:
        rows = {name: book[name].iter_rows(values_only=True) for name in names}
        tops = {name: list(itertools.islice(rows[name], ROWS_ABOVE_HEADER)) for name in names}
        chosen = _choose(tops, expected, path)
        if limit is not None:
            filled = (row for row in rows[chosen] if any(cell is not None for cell in row))
            refuse_past(limit, sum(1 for _ in itertools.islice(filled, FAR * (limit + 1))) // FAR, path)
    return chosen


@contextmanager
def _streamed(path: Path) -> Iterator[Any]:
    """The workbook as openpyxl reads it: a row at a time, and with the cells' formats."""
    import openpyxl

    with warnings.catch_warnings(), path.open("rb") as file:
        # These are about features that openpyxl would lose on saving.
        warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")
        try:
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            for sheet in book.worksheets:
                sheet.reset_dimensions()
            yield book
        except InputError:
            raise
        except (LookupError, TypeError, ValueError, SyntaxError, BadZipFile) as error:
            _refuse_damaged(path, error)


def _apply_formats(path: Path, sheet: str, rows: list[list[Any]]) -> None:
    """Write 0.12 as 12% and 101 as 00101 where the sheet shows them so, as its own CSV would."""
    seen, changed = 0, False
    with _streamed(path) as book:
        for values, cells in zip(rows, book[sheet].iter_rows(), strict=False):
            for position, (value, cell) in enumerate(zip(values, cells, strict=False)):
                if type(value) in (int, float) and (shown := _shown(value, cell.number_format or "")):
                    values[position], changed = shown, True
            if (seen := seen + len(values)) > _SAMPLE_CELLS and not changed:
                return


def _shown(value: float, number_format: str) -> str | None:
    if "%" in re.sub(r'"[^"]*"|[\\_*].', "", number_format):
        return f"{value * 100:.12g}%"
    if re.fullmatch("00+", number_format) and value % 1 == 0:
        return f"{value:0{len(number_format)}.0f}"
    return None


def _value(cell: object) -> object:
    """A number or a text. Whole numbers are integers, since they may be ids or headers."""
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() else cell
    if isinstance(cell, CellError):
        return cell.value
    return cell if type(cell) is int else str(cell)
