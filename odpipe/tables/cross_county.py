"""Jobs between tracts of different counties: `cross_county_flows/<state of the workplace>.parquet`.

LODES files a job under the state of its workplace, so these and `od/` together hold each job once.
"""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from odpipe.errors import SourceError
from odpipe.sources import lodes
from odpipe.sources.download import Remote
from odpipe.sources.tract_changes import FIRST_YEAR_OF_PLANNING_REGIONS
from odpipe.states import STATES, select_states
from odpipe.storage.outputs import Output
from odpipe.storage.store import with_provenance
from odpipe.tables.checks import check_counted_once, check_schema
from odpipe.tables.failures import Failure, failure_of, noting_failure
from odpipe.tables.state_files import StateFiles
from odpipe.tables.state_tables import READS, StateTables

log = logging.getLogger(__name__)

FOLDER = "cross_county_flows"


@dataclass(frozen=True)
class CrossCounty:
    """The table of the jobs that lie in one state, and whose homes are in another county."""

    tables: StateTables

    @property
    def files(self) -> StateFiles:
        return self.tables.files

    @property
    def path(self) -> Path:
        return self.tables.root / f"{self._name}.parquet"

    @property
    def _name(self) -> str:
        return f"{FOLDER}/{self.files.state.fips}"

    def output(self) -> Output:
        """The table as an output. Contacts nothing."""
        od = self.tables.output("od")
        inputs = {**od.inputs, "od": od.version() if od.freshness() == "built" else None}
        inputs |= {remote.url: self.files.downloader.digest(remote.url) for remote in self._own_remotes()}
        code = (f"{__name__}.CrossCounty._write",)
        return Output(self.tables.root, self._name, code, inputs)

    def failure(self) -> Failure | None:
        return failure_of(self.tables.root, self._name, self.output)

    def build(self, *, refresh: bool = False) -> None:
        """With `refresh`, ask the source whether the files that only this table reads have changed."""
        self.tables.build(["od"])
        downloader, has_jobs = self.files.downloader, self.tables.output("od").details()["jobs_read"] > 0
        for remote in self._own_remotes():
            # Beside jobs, an absent file is a fault that may have been mended since.
            downloader.get(remote, refresh=refresh or (has_jobs and not downloader.kept(remote.url)))
        self.output().ensure(self._write)

    def refresh(self) -> None:
        """After the state's own refresh. A table that nobody has built is left unbuilt."""
        if self.output().receipt():
            self.build(refresh=True)

    def _own_remotes(self) -> list[Remote]:
        """`aux`, and the crosswalk that places Connecticut's residents once its counties have changed."""
        files = self.files
        renumbered = select_states(["CT"], STATES) if files.year >= FIRST_YEAR_OF_PLANNING_REGIONS else ()
        crosswalks = [lodes.crosswalk_file(files.downloader, state, files.year) for state in renumbered]
        return [*files.remotes("lodes_aux"), *crosswalks]

    def _write(self, staging: Path) -> dict[str, Any]:
        # It imports pandas and scipy, which every step that reports this table's status can do without.
        from odpipe.tables.cross_county_jobs import jobs_across_counties

        files, place = self.files, self.files.state.name
        if not files.flow_paths("lodes"):
            log.warning("LODES has no data for %s in %d: it gets no cross-county flows", place, files.year)
            return {"year": files.year, "pairs": 0, "jobs": 0}
        if not files.paths("lodes_aux"):
            raise SourceError(
                f"{files.remotes('lodes_aux')[0].url} does not exist, and without it the jobs in {place} of "
                "other states' residents would be missing. Try again later, or put it in ODPIPE_MIRROR."
            )
        with noting_failure(self.output()):
            table, account = jobs_across_counties(files)
            check_schema("od", f"{place} across counties", table)
            check_counted_once(place, account, self.tables.output("od").details()["jobs"])
        provenance = self.tables.provenance("od", (*READS["od"], "lodes_aux"))
        (path := staging / FOLDER / self.path.name).parent.mkdir()
        pq.write_table(with_provenance(table, provenance), path, compression="zstd")
        log.info("Built the cross-county flows of %s: %s jobs", place, f"{account['jobs']:,}")
        return {"year": files.year, "pairs": len(table), **account}
