"""One state's five tables. Each is an output of its own, rebuilt only when its sources change."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from odpipe.errors import SourceError
from odpipe.sources import geofabrik, lodes
from odpipe.storage.files import locked
from odpipe.storage.outputs import Output
from odpipe.storage.schemas import TableName
from odpipe.storage.store import Store
from odpipe.tables import demographics, layout, od, pois, zones
from odpipe.tables.checks import check_schema, check_zones
from odpipe.tables.failures import Failure, failure_of, noting_failure
from odpipe.tables.state_files import Source, StateFiles

log = logging.getLogger(__name__)

# In the order of building: what is most likely to fail a check comes before what takes longest.
READS: dict[TableName, tuple[Source, ...]] = {
    "od": ("tiger", "lodes", "crosswalk"),
    "demographics": ("tiger", "acs"),
    "zones": ("tiger", "cartographic"),
    "distances": ("tiger", "cartographic"),
    "pois": ("tiger", "osm"),
}
Maker = Callable[[StateFiles], layout.CountyTables]
# Each table has a function of its own, so that a change to one reader rebuilds no other table.
_MAKERS: dict[TableName, Maker] = {
    "od": od.state_flows,
    "demographics": demographics.state_demographics,
    "zones": zones.state_zones,
    "distances": zones.state_distances,
    "pois": pois.state_pois,
}

Step = tuple[Output, Callable[[Path], Mapping[str, Any]]]


def output_name(table: TableName, state_fips: str) -> str:
    """The name of the output, and so of the receipt, of one table of a state's counties."""
    return f"{table}/{state_fips}"


@dataclass(frozen=True)
class StateTables:
    """The county tables that `files` give, in the store at `root`."""

    files: StateFiles
    root: Path

    def output(self, name: TableName) -> Output:
        """The table `name` of all the state's counties, as an output. Contacts nothing."""
        inputs: dict[str, str | None] = {source: self.files.version(source) for source in READS[name]}
        code = (f"{__name__}.StateTables._write", f"{_MAKERS[name].__module__}.{_MAKERS[name].__name__}")
        return Output(self.root, output_name(name, self.files.state.fips), code, inputs)

    def build(self, names: Iterable[TableName] = READS) -> None:
        """Bring `names` up to date: all of them or, if one fails, none.

        New boundaries take along every table that was built on the old ones.
        """
        for source in READS["zones"]:
            self.files.fetch(source)
        wanted = {"zones", *names, *filter(self._has_old_boundaries, READS)}
        stale = [name for name in READS if name in wanted and self.output(name).freshness() != "built"]
        for name in stale:
            for source in READS[name]:
                self.files.fetch(source)
        if stale:
            with locked(self.root / ".locks" / f"state--{self.files.state.fips}.lock"):
                _ensure_together([(self.output(n), partial(self._write, n, _MAKERS[n])) for n in stale])

    def failure(self, name: TableName) -> Failure | None:
        """The check that stopped the last build of this table, unless its sources or code changed since."""
        return failure_of(self.root, output_name(name, self.files.state.fips), partial(self.output, name))

    def provenance(self, name: TableName, reads: Sequence[Source] = ()) -> dict[str, Any]:
        """What a table records of its origin. `reads` names other sources than the table's own."""
        files, settings = self.files, self.files.settings
        extras: dict[TableName, dict[str, str]] = {
            "od": {
                "unit": "jobs",
                "job_type": f"{settings.job_type} ({lodes.JOB_TYPES[settings.job_type]})",
                "lodes_version": lodes.version(files.year),
            },
            "pois": {"osm_date": str(files.osm_date)}
            | ({} if settings.synthetic else {"credit": geofabrik.CREDIT}),
        }
        sources = {source: [file.source for file in files.fetch(source)] for source in reads or READS[name]}
        about = {"dataset": settings.dataset, "synthetic": settings.synthetic, "year": files.year}
        return {**about, **extras.get(name, {}), "sources": sources}

    def _has_old_boundaries(self, name: TableName) -> bool:
        output = self.output(name)
        receipt = output.receipt()
        return receipt is not None and any(
            receipt.recipe["inputs"].get(source) != output.inputs.get(source) for source in READS["zones"]
        )

    def _write(self, name: TableName, make: Maker, staging: Path) -> dict[str, Any]:
        files, zones_of = self.files, self.files.zones_by_county()
        provenance = self.provenance(name)
        with noting_failure(self.output(name)):
            made = make(files)
            details: dict[str, Any] = {"year": files.year, "counties": 0, "zones": 0, **made.details}
            for county, table in made.tables:
                check_schema(name, county, table)
                check_zones(name, county, table, pa.array(zones_of[county], pa.string()))
                Store(staging).write(name, county, table, zones_of[county], provenance)
                details["counties"] += 1
                details["zones"] += len(zones_of[county])
        earlier = self.output(name).details()
        if earlier.get("jobs") and earlier.get("year") == files.year and not details["jobs_read"]:
            raise SourceError(
                f"LODES had jobs for {files.state.name} in {files.year}, and now has none. The earlier "
                "tables stay in service; check ODPIPE_MIRROR, and run the job refresh to ask again."
            )
        log.info("Built the %s tables of %s: %d counties", name, files.state.name, details["counties"])
        return details


def _ensure_together(steps: Sequence[Step]) -> None:
    """Nest the builds, so that none replaces its files before the last has succeeded."""
    steps = [step for step in steps if step[0].freshness() != "built"]
    if not steps:
        return
    output, build = steps[0]

    def build_with_the_rest(staging: Path) -> Mapping[str, Any]:
        details = build(staging)
        _ensure_together(steps[1:])
        return details

    output.ensure(build_with_the_rest)
