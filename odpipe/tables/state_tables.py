"""One state's five tables. Each is an output of its own, rebuilt only when its sources change."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from odpipe.errors import SourceError, StoreError
from odpipe.sources import geofabrik, lodes
from odpipe.sources.tiger import county_rows
from odpipe.storage.files import locked
from odpipe.storage.outputs import Output, Receipt, read_receipt
from odpipe.storage.schemas import TableName
from odpipe.storage.store import Store
from odpipe.tables import demographics, od, pois, zones
from odpipe.tables.checks import check_schema, check_stored, check_zones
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
_CODE: dict[TableName, tuple[str, ...]] = {
    "od": (od.__name__,),
    "demographics": (demographics.__name__, "odpipe.sources.acs_api", "odpipe.sources.acs_summary"),
    "zones": (zones.__name__,),
    "distances": (zones.__name__,),
    "pois": (pois.__name__,),
}

Step = tuple[Output, Callable[[Path], Mapping[str, Any]]]


def output_name(table: TableName, state_fips: str) -> str:
    return f"{table}/{state_fips}"


@dataclass(frozen=True)
class StateTables:
    files: StateFiles
    root: Path

    def output(self, name: TableName) -> Output:
        """Contacts nothing."""
        inputs: dict[str, str | None] = {source: self.files.version(source) for source in READS[name]}
        return Output(
            self.root,
            output_name(name, self.files.state.fips),
            (*_CODE[name], "odpipe.storage.store"),
            inputs,
        )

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
                _ensure_together([(self.output(name), partial(self._write, name)) for name in stale])

    def receipt(self, name: TableName) -> Receipt:
        receipt = read_receipt(self.root, output_name(name, self.files.state.fips))
        if receipt is None:
            raise StoreError(f"The {name} tables of {self.files.state.name} are not built. Materialize them.")
        return receipt

    def check(self, name: TableName) -> None:
        """Run the checks of a build again, on the files as they lie on disk."""
        check_stored(Store(self.root), name, self.files.state.fips, self.receipt(name).details)

    def provenance(self, name: TableName) -> dict[str, Any]:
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
        sources = {source: [file.source for file in files.fetch(source)] for source in READS[name]}
        about = {"dataset": settings.dataset, "synthetic": settings.synthetic, "year": files.year}
        return {**about, **extras.get(name, {}), "sources": sources}

    def flow_files(self, source: Source) -> list[Path]:
        """A LODES file that is absent or has only its header means that there is no data."""
        return [path for path in self.files.paths(source) if lodes.has_rows(path)]

    def _has_old_boundaries(self, name: TableName) -> bool:
        output = self.output(name)
        receipt = output.receipt()
        return receipt is not None and any(
            receipt.recipe["inputs"].get(source) != output.inputs.get(source) for source in READS["zones"]
        )

    def _write(self, name: TableName, staging: Path) -> dict[str, Any]:
        tracts, provenance = self.files.tract_ids(), self.provenance(name)
        zones_of = {county: tracts[rows] for county, rows in county_rows(tracts).items()}
        details: dict[str, Any] = {"year": self.files.year, "counties": 0, "zones": 0}
        if name == "od":
            flows = self._flows(tracts, zones_of)
            details |= flows.account
        for county, table in flows.tables.items() if name == "od" else self._tables(name, tracts):
            check_schema(name, county, table)
            check_zones(name, county, table, pa.array(zones_of[county], pa.string()))
            Store(staging).write(name, county, table, zones_of[county], provenance)
            details["counties"] += 1
            details["zones"] += len(zones_of[county])
        log.info("Built the %s tables of %s: %d counties", name, self.files.state.name, details["counties"])
        return details

    def _flows(self, tracts: list[str], zones_of: Mapping[str, Sequence[str]]) -> od.Flows:
        place, main = self.files.state.name, self.flow_files("lodes")
        if not main:
            earlier = self.output("od").receipt()
            if earlier and earlier.details["year"] == self.files.year and earlier.details["jobs"]:
                raise SourceError(
                    f"LODES had jobs for {place} in {self.files.year}, and now has none. The earlier tables "
                    "stay in service; check ODPIPE_MIRROR, and run the job refresh to ask again."
                )
            log.warning("LODES has no data for %s in %d: its counties get no flows", place, self.files.year)
        flows = od.od_tables(place, main, self.files.paths("crosswalk"), tracts, zones_of)
        if flows.account["jobs_unmatched"]:
            log.warning("Jobs of %s in unknown tracts: %s", place, flows.account["unmatched_tracts"])
        return flows

    def _tables(self, name: TableName, tracts: list[str]) -> Iterable[tuple[str, pa.Table]]:
        files = self.files
        (tiger,), others = files.paths("tiger"), files.paths(READS[name][1])
        if name == "demographics":
            return demographics.demographic_tables(tracts, files.acs.estimates(others))
        if name != "pois":
            return (zones.zone_tables if name == "zones" else zones.distance_tables)(tiger, *others)
        if files.settings.poi_source == "overpass":
            return pois.poi_tables_from_overpass(
                tiger, dict(zip(files.overpass_counties(), others, strict=True))
            )
        return pois.poi_tables_from_extract(tiger, *others)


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
