"""Areas of several counties, such as a city. Their tables lie beside the counties', under their names."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import shapely

from odpipe.errors import SettingError
from odpipe.storage.outputs import Output, Receipt
from odpipe.storage.schemas import TableName
from odpipe.storage.store import Store
from odpipe.tables import layout, od
from odpipe.tables.state_files import Source
from odpipe.tables.state_tables import READS, StateTables

log = logging.getLogger(__name__)

# Pairs grow with the square of this. Greater New York has about 5,000 tracts.
MAX_ZONES = 8_000


@dataclass(frozen=True)
class NamedArea:
    """An area of ODPIPE_AREAS. `states` are the tables of the states that its counties lie in."""

    name: str
    counties: Sequence[str]
    states: Sequence[StateTables]

    def output(self) -> Output:
        """The area's tables as an output. Contacts nothing."""
        # A table that is about to be rebuilt makes the area stale now, so that the same run builds both.
        tables = {
            output.name: output.version() if output.freshness() == "built" else None
            for state in self.states
            for output in map(state.output, READS)
        }
        flows = {
            f"{source}/{state.files.state.fips}": state.files.version(source)
            for state in self.states
            for source in self._flow_sources
        }
        settings = {"counties": list(self.counties)}
        code = (f"{__name__}.NamedArea._write",)
        return Output(self.states[0].root, f"areas/{self.name}", code, tables | flows, settings)

    def check(self) -> None:
        """Refuse an area with an unknown county or too many tracts. This fetches only the boundaries."""
        tracts = [tract for state in self.states for tract in state.files.tract_ids()]
        if unknown := set(self.counties) - {tract[:5] for tract in tracts}:
            raise SettingError(
                f"The area {self.name} names {', '.join(sorted(unknown))}, which is no county in "
                f"{self.states[0].files.year}. Correct ODPIPE_AREAS."
            )
        if (size := sum(tract[:5] in self.counties for tract in tracts)) > MAX_ZONES:
            raise SettingError(
                f"The area {self.name} has {size:,} tracts, and the limit is {MAX_ZONES:,}. "
                "Give it fewer counties in ODPIPE_AREAS."
            )

    def build(self) -> Receipt:
        """Bring the tables of the area's states up to date, and then its own."""
        self.check()
        for state in self.states:
            state.build()
            for source in self._flow_sources:
                state.files.fetch(source)
        return self.output().ensure(self._write)

    @property
    def _flow_sources(self) -> tuple[Source, ...]:
        # A job across a state line is in the aux file of the state where the work is.
        return ("lodes", "lodes_aux") if len(self.states) > 1 else ("lodes",)

    def _write(self, staging: Path) -> dict[str, Any]:
        store = Store(self.states[0].root)
        parts = pa.concat_tables(store.read("zones", county) for county in self.counties)
        ids = parts["zone"].to_pylist()
        polygons = shapely.from_wkb(parts["geometry"].to_numpy())
        zones = layout.zones_table(ids, polygons, parts["land_area_m2"].to_numpy())
        flows = self._flows(ids)
        tables: dict[TableName, pa.Table] = {"zones": zones, "distances": layout.distances_table(zones)}
        features: TableName
        for features in ("demographics", "pois"):
            if all(store.path(features, county).exists() for county in self.counties):
                tables[features] = pa.concat_tables(store.read(features, county) for county in self.counties)
        for _, table in flows.tables:
            tables["od"] = table
        for name, table in tables.items():
            Store(staging).write(
                name, self.name, table.replace_schema_metadata(), ids, self._provenance(name)
            )
        log.info("Built the area %s: %d counties, %d zones", self.name, len(self.counties), len(ids))
        return {"counties": len(self.counties), "zones": len(ids), **flows.details}

    def _flows(self, zones: list[str]) -> layout.CountyTables:
        files = [state.files.flow_paths(source) for state in self.states for source in self._flow_sources]
        if not all(files):
            # With a part of the files, whole blocks of the matrix would pass for zeros.
            log.warning("LODES lacks a file that the area %s needs: it gets no flows", self.name)
            files = []
        return od.od_tables(
            f"the states of {self.name}",
            [path for paths in files for path in paths],
            [path for state in self.states for path in state.files.paths("crosswalk")],
            [tract for state in self.states for tract in state.files.tract_ids()],
            {self.name: zones},
            with_aux=len(self.states) > 1,
        )

    def _provenance(self, name: TableName) -> dict[str, Any]:
        read = {*READS[name], *(self._flow_sources if name == "od" else ())}
        sources = {
            source: [file.source for state in self.states for file in state.files.fetch(source)]
            for source in sorted(read)
        }
        return self.states[0].provenance(name) | {"counties": list(self.counties), "sources": sources}
