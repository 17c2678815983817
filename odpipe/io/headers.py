"""Finding the table on a page that also has a title, blank rows and notes, in text and workbooks alike."""

import logging
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from statistics import median_low

import numpy as np
import pandas as pd

from odpipe.area import Flags, Integers
from odpipe.io.numbers import MISSING, is_number
from odpipe.io.table import UserTable, header_key

log = logging.getLogger(__name__)

ROWS_ABOVE_HEADER = 50
_MOST_NOTES = 50
_LONGEST_NAME = 200
_NOTE_START = r"(?is)(sources?|notes?|quelle|fuente|fonte|bron|anmerkung)\s*:.*|(\*+|#)\s.*|(©|```).*"
_WORDS_OF_A_SENTENCE = 5
_UNIT = r"[-\u2013%°]*|[(\[].*[)\]]"

Row = Sequence[object]


def named(row: Row, expected: Collection[str]) -> int:
    """How many of the `expected` keys a row names. One alone is as likely a title or a matrix's corner."""
    count = len({header_key(cell) for cell in row if len(str(cell)) < _LONGEST_NAME}.intersection(expected))
    return count if count > 1 else 0


def find_header(rows: Sequence[Row], expected: Collection[str]) -> int:
    """The row that names most of the `expected` keys, or else the first that is as wide as any.

    The table's first column does not count toward the width, since a matrix's corner is often empty.
    """
    filled = [[position for position, cell in enumerate(row) if _text(cell)] for row in rows]
    body = [positions for positions in filled if len(positions) > 1] or [[0]]
    left, width = median_low(positions[0] for positions in body), median_low(map(len, body))
    ranks = [
        (
            # `From` and `To` alone, above wider rows, are the captions of a matrix.
            0 if len(positions) == 2 < width - 1 else named(row, expected),
            sum(position > left for position in positions),
            bool(positions),
        )
        for row, positions in zip(rows, filled, strict=True)
    ]
    return ranks.index(max(ranks))


def without_surroundings(table: UserTable) -> UserTable:
    """The rows below a header, less blank ones, a row of units at the top, and notes at the foot."""
    frame = table.frame
    if len(blank := _blank_rows(frame)):
        frame = frame.drop(frame.index[blank])
    if len(frame) > 1 and _is_units(frame.iloc[0], frame.iloc[1]):
        log.warning("%s, row %s is taken for units, and is left out.", table.name, frame.index[0])
        frame = frame.iloc[1:]
    if notes := _count_notes(frame.iloc[-_MOST_NOTES:]):
        start = next(filter(None, map(_text, frame.iloc[-notes])))
        place = f"{table.name}, row {frame.index[-notes]}"
        log.warning("%s: %r is taken for a note below the table, and is left out.", place, start[:40])
        frame = frame.iloc[:-notes]
    return replace(table, frame=frame)


def starts_note(cell: str) -> bool:
    """Whether a cell begins as a footnote does, such as `Source:` or `* provisional`."""
    return bool(re.fullmatch(_NOTE_START, cell))


def _is_units(row: Row, below: Row) -> bool:
    """Whether a row has only dashes and brackets, but for words above the numbers of the next row."""
    cells = [(text, under) for text, under in zip(map(_text, row), below, strict=True) if text]
    words = [(text, under) for text, under in cells if not re.fullmatch(_UNIT, text)]
    return not words or (
        len(words) > 1
        and all(
            is_number(under) and text not in MISSING and not re.search(r"\d", text) for text, under in words
        )
    )


def _count_notes(foot: pd.DataFrame) -> int:
    """A note starts as notes do, or is a row's only cell and either a sentence or below a gap."""
    count, gaps = 0, np.flatnonzero(np.diff(foot.index) > 1)
    for position in range(len(foot) - 1, 0, -1):
        first, *others = filter(None, map(_text, foot.iloc[position]))
        apart = len(first.split()) >= _WORDS_OF_A_SENTENCE or (len(gaps) > 0 and position > gaps[-1])
        if not (starts_note(first) or (apart and not others and not is_number(first) and foot.shape[1] > 1)):
            break
        count += 1
    return count


def _blank_rows(frame: pd.DataFrame) -> Integers:
    """Each column looks only at the rows that are blank so far, which as a rule are none."""
    rows = np.flatnonzero(_is_blank(frame.iloc[:, 0]))
    for position in range(1, frame.shape[1]):
        if len(rows):
            rows = rows[_is_blank(frame.iloc[:, position].iloc[rows])]
    return rows


def _is_blank(values: pd.Series) -> Flags:
    if isinstance(values.dtype, pd.CategoricalDtype):
        blanks = [value for value in values.cat.categories if not value.strip()]
        return np.asarray(values.isin(blanks)) if blanks else np.zeros(len(values), dtype=bool)
    return np.asarray(values.astype("str").fillna("").str.strip() == "")


def _text(cell: object) -> str:
    return "" if pd.isna(cell) else str(cell).strip()
