"""Tables that users supply. Every complaint names the table, the column and the row."""

import logging
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from odpipe.area import Flags, Floats, Integers
from odpipe.errors import InputError
from odpipe.io import numbers
from odpipe.io.ids import is_rounded, spell_ids

log = logging.getLogger(__name__)

# What a spreadsheet would run, and the same behind apostrophes, so that quoting can always be undone.
_FORMULA = r"(?![-+][0-9.]+$)'*[-+=@]"
# The labels of margins and subtotals in spreadsheets, pivot tables and pandas. ALL and SUM are zones' codes.
_TOTAL = (
    r"([Aa]ll|[Ss]um:?|(?i:((grand|row|column|col|sub|[0-9]+)[ _-]?)?(totals?|totale|totaal|totalt|summe):?"
    r"|(grand|row|column|col)[ _-]?sum|gesamt(ergebnis|summe)?|insgesamt|total (général|general|geral)"
    r"|eindtotaal))"
)

Unit = Literal["count", "degrees", "percent"]


def quote_formula(text: str) -> str:
    """Text for a CSV cell, which a spreadsheet shows and never runs. `UserTable.ids` undoes this."""
    return f"'{text}" if re.match(_FORMULA, text) else text


def list_names(names: Iterable[object]) -> str:
    """The first dozen names of columns or matrices, quoted for a message."""
    quoted = [repr(str(name)[:40]) for name in names]
    return ", ".join(quoted[:12]) + (", ..." if len(quoted) > 12 else "")


def header_key(name: object) -> str:
    """What the spellings of one column's name have in common: `Land Area` and `land_area` give the same."""
    return "_".join(unicodedata.normalize("NFKC", str(name)).lower().split())


def are_totals(labels: pd.Series | pd.Index) -> Flags:
    """Which labels, such as `Total` or `Summe`, name a sum and not a zone."""
    return np.asarray(labels.astype("str").str.strip().str.fullmatch(_TOTAL), dtype=bool)


@dataclass(frozen=True, eq=False)
class UserTable:
    """`frame`'s index labels rows in messages: for a text file, as an editor or a spreadsheet numbers them.

    Attributes:
        delimiter: That of a text file, and "" for a sheet. Any but a comma may go with decimal commas.
        aliases: The table's own names for columns that odpipe knows under others.
        degrees: Columns that are known to hold degrees, so that their marks are decimal marks.
        above: The cells just above the header, where a matrix may have the caption of its columns.
    """

    frame: pd.DataFrame
    name: str
    delimiter: str | None = None
    aliases: Mapping[str, str] = field(default_factory=dict)
    degrees: tuple[str, ...] = ()
    above: Sequence[object] = ()

    def find(self, column: str) -> Any:
        """The header that means `column`, in any letter case; None if there is none."""
        column = self.aliases.get(column, column)
        matches = self._headers.get(header_key(column), [])
        if len(matches) > 1:
            raise InputError(f"{self.name} has {len(matches)} columns named {column!r}. Rename all but one.")
        return matches[0] if matches else None

    def first_of(self, columns: Iterable[str]) -> str | None:
        """The first of these names that the table has, or None."""
        return next((column for column in columns if self.find(column) is not None), None)

    def column(self, column: str, option: str | None = None) -> pd.Series:
        """`option` is how the user names another column."""
        header = self.find(column)
        if header is None:
            raise InputError(self.lacks(column) + (f" Name the right one with {option}." if option else ""))
        return self.frame[header]

    def lacks(self, column: str) -> str:
        """The start of a message about a missing column."""
        present = list_names(self.frame.columns)
        return f"{self.name} has no column {self.aliases.get(column, column)!r}. Its columns: {present}."

    def contents(self) -> str:
        """A clause for messages, which lists the columns."""
        return f"{self.name} has {list_names(self.frame.columns)}"

    def take(self, rows: Integers | Flags) -> Self:
        """The table with only those rows. Messages still give each its original number."""
        return replace(self, frame=self.frame.iloc[rows])

    def without_totals(self, *id_columns: str) -> Self:
        """Leave out, with a warning, rows with an id such as `Total`, and sums at the top or foot."""
        table = self
        for row in (-1, 0):
            if table._holds_sums(row, id_columns):
                label = table.frame.index[row]
                log.warning("%s, row %s holds totals, and is left out.", self.name, label)
                table = table.take(np.delete(np.arange(len(table.frame)), row))
        for column in id_columns:
            values = table.column(column)
            if pd.api.types.is_numeric_dtype(values):
                continue
            ids = values.cat.categories if isinstance(values.dtype, pd.CategoricalDtype) else values.unique()
            labels = ids[are_totals(pd.Index(ids))]
            if len(labels) and (rows := values.isin(labels).to_numpy()).any():
                log.warning(
                    "%s, column %r: %r is a total, not a zone, and is left out.",
                    *(self.name, self.aliases.get(column, column), values[rows].iloc[0]),
                )
                table = table.take(~rows)
        return table

    def refuse(self, column: str, wrong: Flags | pd.Series, problem: str) -> None:
        """Raise about the first row that is `wrong`, if there is one."""
        rows = np.flatnonzero(wrong)
        if len(rows):
            value = self.column(column).iloc[rows[0]]
            shown = "" if pd.isna(value) is True else str(value)[:40]
            raise InputError(f"{self.name}, {self.place(column, rows)}: {shown!r} {problem}.")

    def place(self, column: str, rows: Integers) -> str:
        """Where a user finds the first of `rows`."""
        others = f" ({len(rows):,} rows in all)" if len(rows) > 1 else ""
        return f"column {self.aliases.get(column, column)!r}, row {self.frame.index[rows[0]]}{others}"

    def ids(self, column: str, option: str | None = None) -> pd.Categorical:
        """Ids as text, with their leading zeros."""
        codes, distinct = _factorize(self.column(column, option))
        text = spell_ids(distinct)
        rounded = "is an id that a spreadsheet has rounded; format the column as text and export it again"
        for wrong, problem in ((text == "", "is empty; every row needs an id"), (is_rounded(text), rounded)):
            if wrong.any():
                self.refuse(column, wrong.to_numpy()[codes], problem)
        if self.delimiter:
            text = text.str.replace(f"^'(?={_FORMULA})", "", regex=True)
        if text.is_unique:
            return pd.Categorical.from_codes(codes, pd.Index(text), validate=False)
        return pd.Categorical(text).take(codes)

    def numbers(self, column: str, *, allow_empty: bool = False, unit: Unit = "count") -> Floats:
        """Finite numbers, and NaN for empty cells if they are allowed."""
        values = self.floats(column, unit)
        self.refuse(column, np.isinf(values), "is not a finite number")
        if not allow_empty:
            self.refuse(column, np.isnan(values), "is empty; give a number")
        return values

    def counts(self, column: str, *, allow_empty: bool = False, unit: Unit = "count") -> Floats:
        """As `numbers`, and none may be negative."""
        values = self.numbers(column, allow_empty=allow_empty, unit=unit)
        self.refuse(column, values < 0, "is negative; a count is 0 or more")
        return values

    def floats(self, column: str, unit: Unit = "count") -> Floats:
        """Any numbers. Degrees and percentages never reach thousands, so their mark is the decimal one."""
        values = self.column(column)
        if pd.api.types.is_numeric_dtype(values) and not pd.api.types.is_bool_dtype(values):
            return np.asarray(values.to_numpy(dtype=np.float64, na_value=np.nan))
        text, typed = _split_cells(values)
        parsed = self._parse(column, text, unit).to_numpy(dtype=np.float64, na_value=np.nan)
        return np.asarray(parsed if typed is None else np.where(np.isnan(typed), parsed, typed))

    def _holds_sums(self, row: int, id_columns: Sequence[str]) -> bool:
        """Whether a row has no id, and either a word such as `Total` or the sum of a column."""
        if len(self.frame) < 3 or any(spell_ids(self.column(name).iloc[[row]])[0] for name in id_columns):
            return False
        if are_totals(self.frame.iloc[row]).any():
            return True
        for header, cell in self.frame.iloc[row].items():
            if numbers.is_number(cell):
                with suppress(InputError):
                    values = self.floats(str(header))
                    if values[row] and np.isclose(2 * values[row], np.nansum(values), rtol=1e-4):
                        return True
        return False

    def _parse(self, column: str, text: pd.Series, unit: Unit) -> pd.Series:
        if (plain := numbers.plain_numbers(text)) is not None:
            return plain
        text = numbers.tidy(text)
        if unit == "count":
            text = numbers.with_point(text, self._decimal_mark(column, text))
        else:
            text = text.str.rstrip("% \u00a0\u202f" if unit == "percent" else "°").str.replace(",", ".")
        try:
            return text.astype("float64[pyarrow]")
        except ValueError:
            values = pd.to_numeric(text, errors="coerce")
            self.refuse(column, values.isna() & text.notna(), "is not a number")
            return values

    def _decimal_mark(self, column: str, text: pd.Series) -> str:
        shown = numbers.shown_marks(text)
        if len(shown) > 1:
            only_comma = numbers.fits(text, ",") & ~numbers.fits(text, ".")
            self.refuse(column, only_comma, "has a decimal comma, but other rows have a decimal point")
        if shown:
            return min(shown)
        mark = numbers.settle_mark(text, lambda: self._marks, self.delimiter in (None, ","))
        if mark is None:
            problem = "may be thousands or a fraction; save it without thousands separators"
            self.refuse(column, numbers.doubtful(text), problem)
        return mark or "."

    @cached_property
    def _marks(self) -> set[str]:
        """The decimal marks that any column of numbers shows."""
        marks, degrees = set(), set(map(header_key, self.degrees))
        for header, values in self.frame.items():
            if pd.api.types.is_object_dtype(values) or isinstance(values.dtype, pd.StringDtype):
                text, _ = _split_cells(values)
                if header_key(header) in degrees:
                    marks |= {mark for mark in ".," if text.str.contains(mark, regex=False).any()}
                else:
                    marks |= numbers.marks_of_numbers(text)
        return marks

    @cached_property
    def _headers(self) -> dict[str, list[Any]]:
        headers: dict[str, list[Any]] = {}
        for header in self.frame.columns:
            headers.setdefault(header_key(header), []).append(header)
        return headers


def _factorize(values: pd.Series) -> tuple[Integers, pd.Index]:
    """Categories are used as they are, unless some are missing or no longer in use."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        codes, categories = values.array.codes, values.array.categories
        used = np.zeros(len(categories) + 1, dtype=bool)
        used[codes] = True
        if used[:-1].all() and not used[-1]:
            return codes, categories
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    return codes, distinct


def _split_cells(values: pd.Series) -> tuple[pd.Series, Floats | None]:
    """A sheet's column may mix text and true fractions, and the latter have no decimal mark to doubt."""
    if not pd.api.types.is_object_dtype(values):
        return values.astype("str"), None
    typed = np.array([cell if isinstance(cell, float) else np.nan for cell in values], dtype=np.float64)
    return values.where(np.isnan(typed)).astype("str"), typed
