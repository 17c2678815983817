"""Reading a user's table from Parquet or delimited text, as people and spreadsheets save it."""

import csv
import io
import itertools
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NoReturn

import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from odpipe.errors import InputError
from odpipe.io.table import UserTable, header_key

PARQUET_SUFFIXES = (".parquet", ".pq")

_DELIMITERS = ",;\t|"
_LINES_ABOVE_HEADER = 20


def read_table(path: Path, expected: Sequence[str], repeated: Sequence[str] = ()) -> UserTable:
    """Read Parquet or delimited UTF-8 text. The header is the line that names most of `expected`.

    `repeated` columns have few distinct values, and are several times as quick to read as categories.
    """
    try:
        if path.suffix.lower() in PARQUET_SUFFIXES:
            text = [name for name in pq.read_schema(path).names if header_key(name) in repeated]
            frame = pq.read_table(path, read_dictionary=text).to_pandas(ignore_metadata=True)
            return UserTable(frame.set_axis(range(1, len(frame) + 1)), str(path))
        return _read_text(path, expected, repeated)
    except UnicodeDecodeError:
        unreadable(path, "it is not UTF-8 text. Save it as 'CSV UTF-8' or as Parquet")
    except FileNotFoundError:
        unreadable(path, "there is no such file")
    except (OSError, csv.Error, pa.ArrowException) as error:
        unreadable(path, str(error).splitlines()[0].rstrip("."))


def unreadable(path: Path, reason: str) -> NoReturn:
    raise InputError(f"Cannot read {path}: {reason}.") from None


def _read_text(path: Path, expected: Sequence[str], repeated: Sequence[str]) -> UserTable:
    with pa.input_stream(path) as file:
        content = file.read()
    top = list(itertools.islice(_lines(content), _LINES_ABOVE_HEADER))
    if not "".join(top).strip():
        unreadable(path, "it is empty")
    text = _Text(path, content, *_find_header(top, expected))
    cells = text.cells(repeated)
    if text.has_quotes and text.end + len(cells) < text.line_count():
        text.refuse_open_quote()
    frame = cells.set_axis(text.header, axis=1).set_axis(range(text.first_row, text.first_row + len(cells)))
    return UserTable(_without_blank_rows(frame), str(path), text.delimiter)


def _lines(content: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig")


def _without_blank_rows(frame: pd.DataFrame) -> pd.DataFrame:
    blank = frame
    for position in range(frame.shape[1]):
        values = blank.iloc[:, position]
        blank = blank[(values == "") | values.str.isspace()]
    return frame.drop(blank.index) if len(blank) else frame


def _find_header(lines: list[str], expected: Sequence[str]) -> tuple[int, int, str, list[str]]:
    """The header's first line, the line after its last (a cell may wrap), its delimiter and its cells."""
    wanted, guesses = set(map(header_key, expected)), []
    for start, delimiter in itertools.product(range(len(lines)), _DELIMITERS):
        reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
        cells = next(reader)
        guesses.append((start, start + reader.line_num, delimiter, cells))
    return max(guesses, key=lambda guess: (len(wanted & set(map(header_key, guess[3]))), len(guess[3])))


@dataclass(frozen=True)
class _Text:
    """A file whose header runs from the line `start` up to the line `end`, counted from 0."""

    path: Path
    content: bytes
    start: int
    end: int
    delimiter: str
    header: list[str]

    @property
    def first_row(self) -> int:
        """As a spreadsheet numbers it."""
        return self.start + 2

    @cached_property
    def has_quotes(self) -> bool:
        """Below the header. Without any, reading needs fewer passes."""
        header = "".join(itertools.islice(_lines(self.content), self.end))
        return self.content.find(b'"', len(header)) >= 0

    def line_count(self) -> int:
        return max(self.content.count(ending, 0, -2) for ending in (b"\n", b"\r")) + 1

    def rows(self, *, strict: bool = False) -> Iterator[list[str]]:
        body = itertools.islice(_lines(self.content), self.end, None)
        return csv.reader(body, delimiter=self.delimiter, skipinitialspace=True, strict=strict)

    def cells(self, repeated: Sequence[str]) -> pd.DataFrame:
        types = {
            str(number): pa.dictionary(pa.int32(), pa.string())
            if header_key(name) in repeated
            else pa.large_string()
            for number, name in enumerate(self.header)
        }
        # Arrow is fast, but files edited by hand have rows of unequal length and spaces before quotes.
        if not (self.has_quotes and f'{self.delimiter} "'.encode() in self.content):
            with suppress(pa.ArrowInvalid):
                return pyarrow.csv.read_csv(
                    pa.BufferReader(self.content),
                    pyarrow.csv.ReadOptions(column_names=list(types), skip_rows=self.end),
                    pyarrow.csv.ParseOptions(
                        delimiter=self.delimiter,
                        newlines_in_values=self.has_quotes,
                        ignore_empty_lines=False,
                    ),
                    pyarrow.csv.ConvertOptions(column_types=types),
                ).to_pandas()
        rows, width = list(self.rows()), len(types)
        for number, row in enumerate(rows, self.first_row):
            if "".join(row[width:]).strip():
                unreadable(self.path, f"row {number} has {len(row)} cells, but the header has {width}")
        return pd.DataFrame([(row + [""] * width)[:width] for row in rows], columns=list(types), dtype="str")

    def refuse_open_quote(self) -> None:
        """A cell of several lines is either meant, or a stray quote that has swallowed the rows below it."""
        row = self.first_row
        try:
            for _ in self.rows(strict=True):
                row += 1
        except csv.Error:
            problem = f'row {row} has a quote (") that is not closed at the end of its cell. Correct it'
            unreadable(self.path, problem)
