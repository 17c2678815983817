"""LODES files: where they are, and whether what arrived is one."""

import gzip
import hashlib
import re
import zlib
from functools import partial
from pathlib import Path
from typing import Literal

from odpipe.errors import NotFoundError
from odpipe.sources.download import Downloader, Remote
from odpipe.sources.lodes_jobs import check_rows, read_crosswalk
from odpipe.states import State

Part = Literal["main", "aux"]
"""`main` has the jobs of a state's residents within it, `aux` those of people who live elsewhere."""

FIRST_YEAR = 2002
BLOCK_COLUMNS = {"LODES7": "tabblk2010", "LODES8": "tabblk2020"}
JOB_TYPES = {
    "JT00": "all jobs",
    "JT01": "primary jobs",
    "JT02": "all private jobs",
    "JT03": "private primary jobs",
    "JT04": "all federal jobs",
    "JT05": "federal primary jobs",
}


def version(year: int) -> str:
    """The LODES version to read for a year.

    LODES8 restates earlier years on 2020's blocks, which would half match those years' tracts.
    """
    return "LODES7" if year < 2020 else "LODES8"


def od_url(state: State, year: int, job_type: str, part: Part = "main", blocks_of: int | None = None) -> str:
    """An OD file's address. It is on the blocks of the year `blocks_of`, which defaults to `year`."""
    return f"{_folder(state, blocks_of or year)}/od/{state.postal.lower()}_od_{part}_{job_type}_{year}.csv.gz"


def crosswalk_url(state: State, year: int) -> str:
    """The table of a state's blocks, in the LODES version that serves `year`."""
    return f"{_folder(state, year)}/{state.postal.lower()}_xwalk.csv.gz"


def checksums_url(state: State, year: int) -> str:
    """The state's one list of checksums, which formats before 8.5 have."""
    return f"{_folder(state, year)}/lodes_{state.postal.lower()}.sha256sum"


def own_checksum_url(url: str) -> str:
    """The checksum beside a file, which formats from 8.5 on have."""
    return f"{url.removesuffix('.gz')}.sha256sum"


def od_file(
    downloader: Downloader, state: State, year: int, job_type: str, part: Part, blocks_of: int | None = None
) -> Remote:
    """A state's OD file. Where LODES lacks the year, it is absent or has only its header."""
    url, checksums = od_url(state, year, job_type, part, blocks_of), checksums_url(state, blocks_of or year)
    return Remote(url, partial(_check_od, downloader, url, checksums), optional=True)


def crosswalk_file(downloader: Downloader, state: State, year: int) -> Remote:
    """The state's crosswalk, with the check of its columns and its checksum."""

    def check(path: Path) -> None:
        columns = {BLOCK_COLUMNS[version(year)], "trct"}
        _check(downloader, crosswalk_url(state, year), checksums_url(state, year), columns, path)
        read_crosswalk(path)

    return Remote(crosswalk_url(state, year), check, optional=True)


def has_year(downloader: Downloader, state: State, year: int, job_type: str) -> bool:
    """Whether the state's `main` file of that year exists. This asks the source for its first bytes."""
    try:
        downloader.opening(od_url(state, year, job_type))
    except NotFoundError:
        return False
    return True


def has_rows(path: Path) -> bool:
    """Whether a gzipped CSV has anything below its header."""
    with gzip.open(path) as file:
        file.readline()
        return bool(file.read(1024).strip())


def _folder(state: State, year: int) -> str:
    return f"https://lehd.ces.census.gov/data/lodes/{version(year)}/{state.postal.lower()}"


def _check_od(downloader: Downloader, url: str, checksums: str, path: Path) -> None:
    _check(downloader, url, checksums, {"w_geocode", "h_geocode", "S000"}, path)
    if has_rows(path):
        check_rows(path)
    elif (kept := downloader.kept(url)) and kept.is_intact(reread=True) and has_rows(kept.path):
        raise ValueError("it has only a header, where its earlier issue had jobs")


def _check(downloader: Downloader, url: str, checksums: str, columns: set[str], path: Path) -> None:
    try:
        with gzip.open(path) as file:
            header = file.readline(4096)
            digest = hashlib.sha256(header)
            while chunk := file.read(1 << 20):
                digest.update(chunk)
    except gzip.BadGzipFile, zlib.error, EOFError:
        raise ValueError("it is truncated, damaged or not a gzip file") from None
    names = header.decode("utf-8-sig", "replace").rstrip("\r\n")
    if missing := columns - {name.strip('"') for name in names.split(",")}:
        raise ValueError(f"its header lacks {', '.join(sorted(missing))}, and begins {names[:60]!r}")
    _verify(downloader, url, checksums, digest.hexdigest())


def _verify(downloader: Downloader, url: str, checksums: str, digest: str) -> None:
    """From format 8.5 each file has a checksum beside it. Before, a state had one list of them all.

    Both give the digest of the decompressed file, under that file's name.
    """
    name = url.rpartition("/")[2].removesuffix(".gz")
    for address in (own_checksum_url(url), checksums):
        if (body := downloader.glance(address)) is not None:
            listed = listed_digests(address, body)
            if listed.get(name, listed.get("", digest)) != digest:
                raise ValueError(f"its checksum is not the one in {address}")
            return


def listed_digests(url: str, body: bytes) -> dict[str, str]:
    """By file name. A digest that stands alone, or beside `-`, has the empty name."""
    lines = re.findall(
        r"^([0-9a-f]{64})(?: [ *]?(?:-|(?:\S*/)?(\S+)))?", body.decode("latin-1"), re.MULTILINE
    )
    if not lines:
        raise ValueError(f"{url} lists no checksums, and begins {body[:40]!r}")
    return {name: digest for digest, name in lines}
