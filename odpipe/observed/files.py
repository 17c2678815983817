"""One year of LODES, state by state: the pipeline's downloads, each decoded once and kept so."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from odpipe.area import Integers
from odpipe.errors import InputError, NotFoundError, SourceError
from odpipe.io.choices import choose
from odpipe.observed.request import Request
from odpipe.settings import load_settings
from odpipe.sources import lodes
from odpipe.sources.download import ABSENT, Remote
from odpipe.sources.lodes_blocks import COUNTS, BlockPairs, read_blocks, tracts_of
from odpipe.sources.lodes_jobs import open_rows
from odpipe.sources.raw_file import RawFile
from odpipe.states import State
from odpipe.storage.files import file_digest
from odpipe.storage.outputs import Output
from odpipe.tables.census import CensusDataset
from odpipe.tables.datasets import open_census

type Decode = Callable[[Path, Path, str], None]
"""Fills a folder from a raw file of a LODES version."""

# For small counts, this is three times as fast to write as Parquet's defaults, and five times to read.
_PACKED = {"use_dictionary": False, "column_encoding": "DELTA_BINARY_PACKED", "compression": "none"}


class OdFile(NamedTuple):
    """A decoded OD file, in its folder."""

    folder: Path

    def blocks(self) -> Integers:
        """The ids of all homes and workplaces."""
        blocks: Integers = np.load(self.folder / "blocks.npy")
        return blocks

    def pairs(self) -> BlockPairs:
        """The home block and the work block of each row."""
        return BlockPairs(*(np.load(self.folder / f"{name}.npy") for name in BlockPairs._fields))

    def counts(self, column: str) -> Integers:
        """One of `COUNTS`, for each row. It is 0 in a file that lacks the column."""
        with pq.ParquetFile(self.folder / "counts.parquet") as file:
            counts: Integers = file.read([column])[column].fill_null(0).to_numpy()
        return counts


@dataclass(frozen=True)
class LodesFiles:
    """`sources` gathers the files that were read, by URL, and `warnings` what the user should know."""

    dataset: CensusDataset
    year: int
    job_type: str
    warnings: list[str]
    sources: dict[str, RawFile] = field(default_factory=dict)

    @classmethod
    def open(cls, request: Request) -> Self:
        """Every dataset but `sample` stands for the real LODES. The sample has one year and job type."""
        year = _parse_year(request.year)
        job_type = choose("--job-type", request.job_type, lodes.JOB_TYPES) if request.job_type else None
        # The pipeline's settings refuse the years before its other sources begin.
        settings = load_settings(dataset=request.dataset, job_type=job_type)
        chosen = {"dataset": "sample" if settings.synthetic else "census", "year": year or settings.year}
        dataset = open_census(settings.model_copy(update=chosen | {"areas": {}}))
        dataset.prepare()
        found = dataset.find_year(), dataset.settings.job_type
        ignored = year not in (None, "latest", found[0]) or job_type not in (None, found[1])
        warning = "The sample has only the year {} and the job type {}, so those are given.".format(*found)
        return cls(dataset, *found, [warning] * ignored)

    def lacks(self, what: str, states: str) -> str:
        """The start of a message. What a mirror lacks, the Census Bureau may well have."""
        job_type = f" ({self.job_type})" * (self.job_type != "JT00")
        mirror = " in ODPIPE_MIRROR" * bool(self.dataset.settings.mirror)
        return f"LODES has no {what} of {self.year}{job_type} for {states}{mirror}"

    def blocks(self, state: State) -> pd.DataFrame | None:
        """The state's crosswalk, as `read_blocks` gives it. None if LODES has none."""
        remote = lodes.crosswalk_file(self.dataset.downloader, state, self.year)
        if state not in self.dataset.available or not self._get(self._decoding(remote, _decode_crosswalk)):
            return None
        return pd.read_parquet(self._decoded(remote, _decode_crosswalk) / "blocks.parquet")

    def tracts(self, blocks: Integers) -> Integers:
        """The id that each block's tract has in this year."""
        return tracts_of(blocks, self.year, self._crosswalk_path)

    def has_jobs(self, state: State) -> bool:
        """Whether LODES covers the state's workplaces in this year. This fetches its `main` file."""
        file = self._get(self._od_remote(state, "main"))
        return file is not None and lodes.has_rows(file.path)

    def od(self, state: State, part: lodes.Part) -> OdFile | None:
        """None if LODES lacks the file, or has only its header and no jobs in the state at all."""
        remote = self._od_remote(state, part)
        file = self._get(remote)
        if file is None or not (lodes.has_rows(file.path) or self.has_jobs(state)):
            return None
        return OdFile(self._decoded(remote, _decode_od))

    def _od_remote(self, state: State, part: lodes.Part) -> Remote:
        remote = lodes.od_file(self.dataset.downloader, state, self.year, self.job_type, part)
        return self._decoding(remote, _decode_od)

    def _crosswalk_path(self, state: State) -> Path:
        remote = lodes.crosswalk_file(self.dataset.downloader, state, self.year)
        if file := self._get(remote):
            return file.path
        raise NotFoundError(f"{remote.url} is missing, and {state.name}'s ids need it. Check ODPIPE_MIRROR.")

    def _get(self, remote: Remote) -> RawFile | None:
        downloader = self.dataset.downloader
        file = downloader.get(
            remote, refresh=downloader.digest(remote.url) == ABSENT and self._is_out(remote)
        )
        if file:
            self.sources[remote.url] = file
        return file

    def _is_out(self, remote: Remote) -> bool:
        """Whether a file that was missing has been published since. Offline, the earlier answer stands."""
        hasty = self.dataset.downloader.with_patience(retries=0, waits_for_server=False, waits_for_file=False)
        try:
            hasty.opening(remote.url)
        except SourceError:
            return False
        return True

    def _decoding(self, remote: Remote, decode: Decode) -> Remote:
        """A new download is decoded while it is checked, since either leaves a core idle."""

        def check(path: Path) -> None:
            with ThreadPoolExecutor(1) as pool:
                # This is only a head start. If it fails, the check or `_decoded` says why.
                pool.submit(lambda: self._ensure(remote, decode, file_digest(path), lambda: path))
                remote.check(path)

        return replace(remote, check=check)

    def _decoded(self, remote: Remote, decode: Decode) -> Path:
        def raw() -> Path:
            return self.dataset.downloader.fetch(remote.url, remote.check, reread=True).path

        try:
            return self._ensure(remote, decode, self.sources[remote.url].sha256, raw)
        except (pa.ArrowInvalid, pa.ArrowKeyError) as error:
            raise SourceError(f"{remote.url} is not usable: {str(error).splitlines()[0]}.") from None

    def _ensure(self, remote: Remote, decode: Decode, sha256: str, raw: Callable[[], Path]) -> Path:
        """The folder that `decode` has filled from the file with this digest."""
        version = lodes.version(self.year)
        name = f"{version}/{remote.url.rpartition('/')[2].removesuffix('.csv.gz')}"

        def build(staging: Path) -> dict[str, Any]:
            (staging / name).mkdir(parents=True)
            decode(raw(), staging / name, version)
            return {}

        root = self.dataset.downloader.root.with_name("lodes")
        Output(root, name, (f"{__name__}.{decode.__name__}",), {"file": sha256}).ensure(build)
        return root / name


def _parse_year(typed: int | str | None) -> int | str | None:
    text = str(typed).strip().lower()
    if text.isdecimal() and lodes.FIRST_YEAR <= int(text) <= date.today().year:
        return int(text)
    if typed is not None and text != "latest":
        raise InputError(
            f"--year {typed} is not valid. Use a past year from {lodes.FIRST_YEAR} on, or latest."
        )
    return None if typed is None else text


def _decode_crosswalk(path: Path, folder: Path, version: str) -> None:
    blocks = read_blocks(path, lodes.BLOCK_COLUMNS[version])
    blocks.to_parquet(folder / "blocks.parquet", use_dictionary=["place_name", "county_name"])


def _decode_od(path: Path, folder: Path, _version: str) -> None:
    """The counts go straight to the disk: for California they would take 700 MB of memory."""
    ends = []
    with open_rows(path, pa.int64(), COUNTS) as batches:
        empty = batches.schema.empty_table()
        schema = empty.select(COUNTS).schema
        with pq.ParquetWriter(folder / "counts.parquet", schema, write_statistics=False, **_PACKED) as writer:
            for batch in batches:
                writer.write_batch(batch.select(COUNTS))
                ends.append(batch.drop_columns(COUNTS))
    pairs = BlockPairs.of(pa.Table.from_batches(ends, empty.drop_columns(COUNTS).schema))
    for name, values in pairs._asdict().items():
        np.save(folder / f"{name}.npy", values)
