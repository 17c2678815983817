"""Core-based statistical areas (CBSAs), the metropolitan and micropolitan areas, as lists of counties."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook

from odpipe.errors import SettingError
from odpipe.sources.download import Remote
from odpipe.sources.raw_file import RawFile
from odpipe.sources.tract_changes import FIRST_YEAR_OF_PLANNING_REGIONS

PREFIX = "cbsa:"

_BASE = "https://www2.census.gov/programs-surveys/metro-micro/geographies/reference-files"
_COLUMNS = ("CBSA Code", "FIPS State Code", "FIPS County Code")


def list_file(year: int) -> Remote:
    """The delineation whose county codes are those of `year`: March 2020's, or July 2023's from 2022 on."""
    if year < FIRST_YEAR_OF_PLANNING_REGIONS:
        return Remote(f"{_BASE}/2020/delineation-files/list1_2020.xls", _read)
    return Remote(f"{_BASE}/2023/delineation-files/list1_2023.xlsx", _read)


def any_among(codes: Iterable[str]) -> bool:
    """Whether any of the codes names a CBSA, as `cbsa:39300` does."""
    return any(code.startswith(PREFIX) for code in codes)


def expand(codes: Iterable[str], delineation: RawFile, setting: str) -> tuple[str, ...]:
    """`codes`, sorted, with its counties in place of each `cbsa:39300`. Messages name them as `setting`."""
    counties, expanded = _read_once(delineation.path, delineation.sha256), set()
    for code in codes:
        if code.startswith(PREFIX) and code not in counties:
            raise SettingError(
                f"{code} in {setting} is no metropolitan or micropolitan area. Take a CBSA code from the "
                f"first column of {delineation.url}."
            )
        expanded.update(counties.get(code, [code]))
    return tuple(sorted(expanded))


@cache
def _read_once(path: Path, _sha256: str) -> dict[str, list[str]]:
    return _read(path)


def _read(path: Path) -> dict[str, list[str]]:
    try:
        with CalamineWorkbook.from_path(path) as workbook:
            rows = workbook.get_sheet_by_index(0, load_merged_cells=False).to_python()
    except CalamineError:
        raise ValueError("it is truncated, damaged or not a workbook") from None
    # A title stands above the header, and notes follow the data.
    header = next((row for row in rows if set(_COLUMNS) <= set(row)), None)
    if header is None:
        raise ValueError(f"it lacks the columns {', '.join(_COLUMNS)}")
    counties: dict[str, list[str]] = {}
    for row in rows:
        code, state, county = (str(row[header.index(name)]) for name in _COLUMNS)
        if code.isdecimal():
            counties.setdefault(PREFIX + code, []).append(state + county)
    return counties
