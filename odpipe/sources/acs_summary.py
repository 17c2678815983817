"""ACS five-year estimates from the Summary File, which needs no key. Its layout changed with 2021."""

import csv
import io
import re
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path, PurePosixPath

import duckdb
import pyarrow as pa

from odpipe.errors import SourceError
from odpipe.sources.acs_estimates import Estimates, parse_estimates
from odpipe.sources.acs_formulas import TABLES
from odpipe.sources.archives import member_names
from odpipe.sources.download import Check, Downloader, Remote
from odpipe.states import State

FIRST_TABLE_YEAR = 2021
_BASE = "https://www2.census.gov/programs-surveys/acs/summary_file"
_ADVICE = "With CENSUS_API_KEY set, and no mirror, the ACS comes from the API instead."

# Columns of the files without a header, from 0.
GEOGRAPHY_LEVEL, GEOGRAPHY_RECORD, GEOGRAPHY_ID, SEQUENCE_RECORD = 2, 4, 48, 5
TRACT_LEVEL = "140"

Layout = dict[int, dict[str, int]]
"""By sequence, the column of each cell that the formulas use."""


@dataclass(frozen=True)
class TableFiles:
    """The Summary File from 2021, which has one national file for each table."""

    state: State
    year: int

    def url(self, table: str) -> str:
        return f"{_BASE}/{self.year}/table-based-SF/data/5YRData/acsdt5y{self.year}-{table.lower()}.dat"

    def remotes(self) -> list[Remote]:
        return [Remote(self.url(table), partial(_check_table, table), advice=_ADVICE) for table in TABLES]

    def estimates(self, paths: Sequence[Path]) -> list[Estimates]:
        """The state's rows of the kept files, which are in the order of `remotes`."""
        return [self.read_table(table, path) for table, path in zip(TABLES, paths, strict=True)]

    def read_table(self, table: str, path: Path) -> Estimates:
        return _read_table(table, path, self.state.fips)


def _check_table(table: str, path: Path) -> None:
    if not _read_table(table, path, "").tracts:
        raise ValueError("it has no tracts")


def _read_table(table: str, path: Path, state_fips: str) -> Estimates:
    names = ", ".join(cell.replace("_", "_E") for cell in TABLES[table])
    query = f"""SELECT GEO_ID[10:], {names}
        FROM read_csv($path, header = true, delim = '|', all_varchar = true)
        WHERE starts_with(GEO_ID, $prefix)"""
    try:
        with duckdb.connect(config={"threads": pa.cpu_count()}) as database:
            found = database.sql(query, params={"path": str(path), "prefix": f"1400000US{state_fips}"})
            tracts, *columns = (column.to_pylist() for column in found.to_arrow_table().columns)
    except duckdb.BinderException, duckdb.InvalidInputException:
        raise ValueError(f"it is not a whole table of {table}'s estimates") from None
    return parse_estimates(tracts, dict(zip(TABLES[table], columns, strict=True)))


@dataclass(frozen=True)
class SequenceFiles:
    """The Summary File until 2020.

    Each state has a geography file that lists its tracts, and numbered files of estimates, the sequences. A
    national lookup says where each table lies in them.
    """

    state: State
    year: int
    downloader: Downloader

    @property
    def lookup(self) -> Remote:
        name = "documentation/user_tools/ACS_5yr_Seq_Table_Number_Lookup.txt"
        return Remote(f"{_BASE}/{self.year}/{name}", read_layout, advice=_ADVICE)

    @property
    def geography_url(self) -> str:
        return f"{self._folder}/g{self.year}5{self.state.postal.lower()}.csv"

    def sequence_url(self, sequence: int) -> str:
        return f"{self._folder}/{self.year}5{self.state.postal.lower()}{sequence:04d}000.zip"

    @property
    def archive_url(self) -> str:
        """Holds the geography file and every sequence of the state."""
        return f"{_BASE}/{self.year}/data/5_year_by_state/{self._name}_Tracts_Block_Groups_Only.zip"

    def remotes(self) -> list[Remote]:
        """The lookup, the geography file and, once the lookup is kept, the sequences that it names."""
        lookup = self.downloader.cached(self.lookup.url)
        layout = _layout_of(lookup.path, lookup.sha256) if lookup and lookup.is_intact(reread=True) else {}
        checks: dict[str, Check] = {self.geography_url: _read_geography}
        for sequence, columns in layout.items():
            checks[self.sequence_url(sequence)] = partial(_read_sequence, columns)
        return [
            self.lookup,
            *(
                Remote(url, check, instead=partial(self._from_archive, url), advice=_ADVICE)
                for url, check in checks.items()
            ),
        ]

    def estimates(self, paths: Sequence[Path]) -> list[Estimates]:
        """The tracts' rows of the kept files, which are in the order of `remotes`."""
        lookup, geography, *sequences = paths
        tract_of = _read_geography(geography)
        return [
            _of_tracts(_read_sequence(columns, path), tract_of)
            for columns, path in zip(read_layout(lookup).values(), sequences, strict=True)
        ]

    @property
    def _name(self) -> str:
        return self.state.name.title().replace(" ", "")

    @property
    def _folder(self) -> str:
        return f"{_BASE}/{self.year}/data/5_year_seq_by_state/{self._name}/Tracts_Block_Groups_Only"

    def _from_archive(self, url: str, path: Path) -> str:
        """Write to `path` what `url` should hold, from the state's archive."""
        downloader = self.downloader.with_patience(waits_for_file=False)
        archive = downloader.fetch(self.archive_url, member_names, refresh=True)
        wanted = PurePosixPath(url)
        name = f"e{wanted.stem}.txt" if wanted.suffix == ".zip" else wanted.name
        with zipfile.ZipFile(archive.path) as files:
            found = [member for member in files.namelist() if PurePosixPath(member).name == name]
            if not found:
                raise SourceError(f"{self.archive_url} does not hold {name}.")
            content = files.read(found[0])
        if wanted.suffix == ".zip":
            with zipfile.ZipFile(path, "w") as sequence:
                # A bare ZipInfo has a fixed date, so that a refresh writes the same bytes.
                sequence.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
        else:
            path.write_bytes(content)
        return self.archive_url


def read_layout(lookup: Path) -> Layout:
    """Where the year's lookup puts each cell. Sequences and positions change from year to year."""
    layout: Layout = {}
    for row in _rows(lookup.read_bytes()):
        if len(row) > 4 and row[1] in TABLES and row[4].strip().isdigit():
            columns = {cell: int(row[4]) + int(cell[-3:]) - 2 for cell in TABLES[row[1]]}
            layout.setdefault(int(row[2]), {}).update(columns)
    if missing := TABLES.keys() - {cell[:6] for columns in layout.values() for cell in columns}:
        raise ValueError(f"it does not say where {min(missing)} starts")
    return layout


@cache
def _layout_of(lookup: Path, sha256: str) -> Layout:
    return read_layout(lookup)


def _read_geography(path: Path) -> dict[str, str]:
    """Tracts by their record number."""
    rows = _rows(path.read_bytes())
    if not rows or any(len(row) <= GEOGRAPHY_ID for row in rows):
        raise ValueError("it is not a whole geography file")
    tracts = [row for row in rows if row[GEOGRAPHY_LEVEL] == TRACT_LEVEL]
    if not tracts:
        raise ValueError("it has no tracts")
    return {row[GEOGRAPHY_RECORD]: row[GEOGRAPHY_ID].partition("US")[2] for row in tracts}


def _read_sequence(columns: Mapping[str, int], path: Path) -> Estimates:
    """Estimates by record number, of tracts and block groups alike."""
    names = [name for name in member_names(path) if re.fullmatch(r"(.*/)?e\w+\.txt", name)]
    if len(names) != 1:
        raise ValueError("it holds no file of estimates")
    with zipfile.ZipFile(path) as archive:
        rows = _rows(archive.read(names[0]))
    if not rows or min(map(len, rows)) <= max(columns.values()):
        raise ValueError("it has no rows, or fewer columns than the lookup says")
    records = [row[SEQUENCE_RECORD] for row in rows]
    return parse_estimates(records, {cell: [row[at] for row in rows] for cell, at in columns.items()})


def _rows(content: bytes) -> list[list[str]]:
    try:
        return [row for row in csv.reader(io.StringIO(content.decode("latin-1"), newline="")) if row]
    except csv.Error:
        raise ValueError("it is not a CSV file") from None


def _of_tracts(by_record: Estimates, tract_of: Mapping[str, str]) -> Estimates:
    rows = [row for row, record in enumerate(by_record.tracts) if record in tract_of]
    tracts = [tract_of[by_record.tracts[row]] for row in rows]
    return Estimates(tracts, {cell: values[rows] for cell, values in by_record.cells.items()})
