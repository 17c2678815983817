"""Tables that users supply. Every complaint names the table, the column and the row."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from odpipe.area import Flags, Floats
from odpipe.errors import InputError

_MISSING = ("", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "NaN", "nan", "None")
_SPACE_GROUPED = "[ '\u00a0\u202f\u2019]"
# What a spreadsheet would run, and the same behind apostrophes, so that quoting can always be undone.
_FORMULA = r"(?![-+][0-9.]+$)'*[-+=@]"


def quote_formula(text: str) -> str:
    """Text for a CSV cell, which a spreadsheet shows and never runs. `UserTable.ids` undoes this."""
    return f"'{text}" if re.match(_FORMULA, text) else text


def header_key(name: object) -> str:
    return "_".join(str(name).lower().split())


@dataclass(frozen=True)
class UserTable:
    """`frame`'s index labels rows in messages: for a text file, as an editor or a spreadsheet numbers them.

    Attributes:
        delimiter: That of a text file. Any but a comma may come from a locale that writes 1,5 and 1.000.
    """

    frame: pd.DataFrame
    name: str
    delimiter: str | None = None

    def find(self, column: str) -> Any:
        """The header that means `column`, in any letter case; None if there is none."""
        matches = [header for header in self.frame.columns if header_key(header) == header_key(column)]
        if len(matches) > 1:
            raise InputError(f"{self.name} has {len(matches)} columns named {column!r}. Rename all but one.")
        return matches[0] if matches else None

    def column(self, column: str, option: str | None = None) -> pd.Series:
        """`option` is how the user names another column."""
        header = self.find(column)
        if header is None:
            present = ", ".join(repr(str(header)[:40]) for header in self.frame.columns[:12])
            more = ", ..." if len(self.frame.columns) > 12 else ""
            remedy = f" Name the right one with {option}." if option else ""
            raise InputError(f"{self.name} has no column {column!r}. Its columns: {present}{more}.{remedy}")
        return self.frame[header]

    def refuse(self, column: str, wrong: Flags | pd.Series, problem: str) -> None:
        """Raise about the first row that is `wrong`, if there is one."""
        rows = np.flatnonzero(wrong)
        if len(rows):
            value = self.column(column).iloc[rows[0]]
            shown = "" if pd.isna(value) else str(value)[:40]
            others = f" ({len(rows):,} rows in all)" if len(rows) > 1 else ""
            place = f"{self.name}, column {column!r}, row {self.frame.index[rows[0]]}"
            raise InputError(f"{place}{others}: {shown!r} {problem}.")

    def ids(self, column: str, option: str | None = None) -> pd.Categorical:
        """Ids as text, with their leading zeros."""
        codes, distinct = pd.factorize(self.column(column, option), use_na_sentinel=False)
        if pd.api.types.is_float_dtype(distinct):
            distinct = pd.Index([f"{value:.0f}" if value % 1 == 0 else value for value in distinct])
        text = pd.Series(distinct).astype("str").str.strip().fillna("")
        self.refuse(column, (text == "").to_numpy()[codes], "is empty; every row needs an id")
        self.refuse(
            column,
            text.str.fullmatch(r"\d([.,]\d+)?[eE]\+\d+").to_numpy()[codes],
            "is an id that a spreadsheet has rounded; format the column as text and export it again",
        )
        if self.delimiter:
            text = text.str.replace(f"^'(?={_FORMULA})", "", regex=True)
        return pd.Categorical(text).take(codes)

    def numbers(self, column: str, *, allow_empty: bool = False, grouped: bool = True) -> Floats:
        """Finite numbers, and NaN for empty cells if they are allowed.

        Numbers that never reach thousands, such as degrees, are not `grouped`: any mark is the decimal one.
        """
        values = self.column(column)
        if pd.api.types.is_bool_dtype(values) or not pd.api.types.is_numeric_dtype(values):
            values = self._parse(column, values.astype("str"), grouped)
        numbers: Floats = values.to_numpy(dtype=np.float64, na_value=np.nan)
        self.refuse(column, np.isinf(numbers), "is not a finite number")
        if not allow_empty:
            self.refuse(column, np.isnan(numbers), "is empty; give a number")
        return numbers

    def counts(self, column: str, *, allow_empty: bool = False) -> Floats:
        numbers = self.numbers(column, allow_empty=allow_empty)
        self.refuse(column, numbers < 0, "is negative; a count is 0 or more")
        return numbers

    def _parse(self, column: str, text: pd.Series, grouped: bool) -> pd.Series:
        if self.delimiter in (None, ","):
            # Most columns are plain numbers, and the clean-up below takes five times as long as reading them.
            with suppress(ValueError):
                return text.astype("float64[pyarrow]")
        text = text.str.strip()
        text = text.mask(text.isin(_MISSING)).str.replace("−", "-")
        if not grouped:
            text = text.str.replace(",", ".")
        elif self.delimiter not in (None, ",") or text.str.contains(f",|{_SPACE_GROUPED}").any():
            text = self._with_decimal_point(column, text)
        try:
            return text.astype("float64[pyarrow]")
        except ValueError:
            numbers = pd.to_numeric(text, errors="coerce")
            self.refuse(column, numbers.isna() & text.notna(), "is not a number")
            return numbers

    def _with_decimal_point(self, column: str, text: pd.Series) -> pd.Series:
        """Read 1,5 and 1,234,567 where the column leaves no doubt about which mark is which."""
        spaced = text.str.fullmatch(rf"-?\d{{1,3}}({_SPACE_GROUPED}\d{{3}})+([.,]\d+)?")
        text = text.mask(spaced, text.str.replace(_SPACE_GROUPED, "", regex=True))
        point, comma = (
            text.str.fullmatch(rf"[-+]?(\d*|[1-9]\d{{0,2}}([{group}]\d{{3}})+)([{mark}]\d*)?([eE][-+]?\d+)?")
            for group, mark in (",.", ".,")
        )
        only_point, only_comma = point & ~comma, comma & ~point
        if only_point.any():
            self.refuse(column, only_comma, "has a decimal comma, but other rows have a decimal point")
        elif only_comma.any():
            return text.mask(comma, text.str.replace(".", "").str.replace(",", "."))
        else:
            doubtful = point & text.str.contains("[.,]")
            self.refuse(
                column, doubtful, "may be thousands or a fraction; save it without thousands separators"
            )
        return text.mask(point, text.str.replace(",", ""))
