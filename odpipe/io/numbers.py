"""Numbers written as text, where either a point or a comma may be the decimal mark."""

import re
from collections.abc import Callable

import pandas as pd

MISSING = ("", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "NaN", "nan", "None")

_OTHER_MARK = {".": ",", ",": "."}
_SPACE = "[ '\u00a0\u202f\u2009\u2019]"
# A number that reads as thousands with one decimal mark, and as a fraction with the other.
_DOUBTFUL = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"
_SAMPLE_ROWS = 1000
# East Asian keyboards type digits and signs in full width.
_FULL_WIDTH = "[\uff0b-\uff19]"


def is_number(cell: object) -> bool:
    """Whether a cell looks like a number, with whatever marks."""
    return bool(re.fullmatch(r"\s*[-+−]?[.,]?\d[\d.,\s]*([eE][-+]?\d+)?\s*", str(cell)))


def plain_numbers(text: pd.Series) -> pd.Series | None:
    """The column if it needs no clean-up, which takes five times as long as reading. Most need none."""
    try:
        numbers = text.astype("float64[pyarrow]")
    except ValueError:
        return None
    settled = "." in shown_marks(text.iloc[:_SAMPLE_ROWS]) or not text.str.contains(".", regex=False).any()
    return numbers if settled else None


def tidy(text: pd.Series) -> pd.Series:
    """Without spaces around numbers or between their thousands, and with missing values as NA."""
    text = text.str.strip()
    if (wide := text.str.contains(_FULL_WIDTH)).any():
        text = text.mask(wide, text[wide].str.normalize("NFKC"))
    text = text.mask(text.isin(MISSING)).str.replace("−", "-")
    spaced = text.str.fullmatch(rf"-?\d{{1,3}}({_SPACE}\d{{3}})+([.,]\d+)?")
    return text.mask(spaced, text.str.replace(_SPACE, "", regex=True)) if spaced.any() else text


def fits(text: pd.Series, mark: str) -> pd.Series:
    """Which cells are numbers if `mark` is the decimal mark. India groups the higher digits in twos."""
    group = f"[{_OTHER_MARK[mark]}]"
    whole = rf"\d*|[1-9]\d{{0,2}}({group}\d{{3}})+|[1-9]\d?({group}\d\d)+{group}\d{{3}}"
    return text.str.fullmatch(rf"[-+]?({whole})([{mark}]\d*)?([eE][-+]?\d+)?")


def shown_marks(text: pd.Series) -> set[str]:
    """The decimal marks that some cell leaves no doubt about, as 13,40 and 1,234,567 do."""
    point, comma = fits(text, "."), fits(text, ",")
    return {mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()}


def are_numbers(text: pd.Series) -> bool:
    """Whether all cells are numbers or missing, as opposed to names, dates or dashes."""
    text = tidy(text).dropna()
    return bool(((fits(text, ".") | fits(text, ",")) & text.str.match(r"[-+]?[.,]?\d")).all())


def marks_of_numbers(text: pd.Series) -> set[str]:
    """`shown_marks` of a column of numbers. One of names, dates or codes shows nothing."""
    text = tidy(text).dropna()
    return shown_marks(text) if (fits(text, ".") | fits(text, ",")).all() else set()


def doubtful(text: pd.Series) -> pd.Series:
    """Which cells, such as 2.415, may be either thousands or a fraction."""
    return text.str.fullmatch(_DOUBTFUL)


def settle_mark(text: pd.Series, elsewhere: Callable[[], set[str]], points_are_usual: bool) -> str | None:
    """The decimal mark of a column in which no cell shows it, or None if that would be a guess.

    Args:
        elsewhere: Gives the marks that the rest of the file shows.
        points_are_usual: Whether the format has decimal points unless it shows otherwise.
    """
    cells = text[doubtful(text)]
    if cells.empty:
        return "."
    used = {mark for mark in _OTHER_MARK if cells.str.contains(mark, regex=False).any()}
    marks = elsewhere() or (used if points_are_usual and used == {"."} else set())
    if len(used) == 1 and _is_grouped(text, cells):
        marks = marks | {_OTHER_MARK[min(used)]}
    return min(marks) if len(marks) == 1 else None


def _is_grouped(text: pd.Series, cells: pd.Series) -> bool:
    """No format writes fractions as both 5.120 and 850, nor gives three decimals to all but 850."""
    padded = cells.str.endswith("0").any() and text.str.fullmatch(r"[1-9]\d{0,2}").any()
    uniform = cells.nunique() > 2 and text.str.fullmatch(r"[1-9]\d\d").any()
    return bool((padded or uniform) and not text.str.fullmatch(r"\d{4,}").any())


def with_point(text: pd.Series, mark: str) -> pd.Series:
    """Numbers as Python writes them. What is no number stays as it is, to be refused."""
    plain = text.str.replace(_OTHER_MARK[mark], "").str.replace(mark, ".")
    return text.mask(fits(text, mark), plain)
