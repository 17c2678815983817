"""The importer of the published archive."""

import logging
import zipfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import pyarrow as pa

from odpipe.settings import Settings
from odpipe.sources import published
from odpipe.sources.download import Downloader
from odpipe.sources.raw_file import RawFile
from odpipe.states import STATES, TERRITORIES, State, select_states
from odpipe.storage.outputs import Output, freshness_of
from odpipe.storage.schemas import TableName
from odpipe.storage.store import Store
from odpipe.tables import layout
from odpipe.tables.split import Part

log = logging.getLogger(__name__)

# Postal codes of the states that have no county in a part of the published dataset. Its archive is one large
# download, so a selection is checked against this first.
_GAPS: dict[Part, str] = {
    "train": "AS GU MP PR VI",
    "validation": "AK DE DC HI RI SD UT WA WY AS GU MP PR VI",
    "test": "CT DE DC HI NV NH AS GU MP PR VI",
}


@dataclass(frozen=True)
class PublishedDataset:
    """The counties of the authors' archive, which is downloaded once and imported by state."""

    settings: Settings

    @cached_property
    def states(self) -> tuple[State, ...]:
        return select_states(self.settings.states or ["all"], STATES + TERRITORIES)

    def outputs(self, state: State) -> list[Output]:
        return [self._output(state, self._downloader.cached(published.URL))]

    def plan(self, states: Sequence[State]) -> list[tuple[State, ...]]:
        # One archive holds every state, and most import in less time than a step takes to start.
        return [tuple(states)] if states else []

    def expected_parts(self) -> set[Part]:
        return {
            part for part, gaps in _GAPS.items() if any(s.postal not in gaps.split() for s in self.states)
        }

    def build(self, states: Sequence[State]) -> None:
        if freshness_of(output for state in states for output in self.outputs(state)) == "built":
            return
        raw = self._downloader.fetch(published.URL, published.check_archive, reread=True)
        with zipfile.ZipFile(raw.path) as file:
            archive = published.Archive(file)
            for state in states:
                self._output(state, raw).ensure(partial(_import_state, archive, raw, state))

    @property
    def _downloader(self) -> Downloader:
        return Downloader.of(self.settings)

    def _output(self, state: State, raw: RawFile | None) -> Output:
        inputs = {"archive": raw.sha256 if raw else None}
        return Output(
            self.settings.dataset_dir, f"tables/{state.fips}", (f"{__name__}._import_state",), inputs
        )


def _import_state(archive: published.Archive, raw: RawFile, state: State, staging: Path) -> dict[str, int]:
    provenance = {"dataset": "published", "year": published.YEAR, "sources": {"archive": raw.source}}
    counts: Counter[str] = Counter()
    for fips in archive.counties(state.fips):
        county = archive.read(fips)
        for name, table in _county_tables(county).items():
            Store(staging).write(name, fips, table, county.zones, provenance)
        counts.update(counties=1, zones=len(county.zones))
        if county.flows is not None:
            counts.update(counties_with_flows=1, jobs=int(county.flows.sum()))
    log.info("Imported %s: %d counties", state.name, counts["counties"])
    return counts


def _county_tables(county: published.County) -> dict[TableName, pa.Table]:
    zones = layout.zones_table(county.zones, county.polygons, county.land_area_m2)
    tables: dict[TableName, pa.Table] = {"zones": zones, "distances": layout.distances_table(zones)}
    if county.demographics is not None:
        tables["demographics"] = layout.feature_table("demographics", county.zones, county.demographics)
    if county.pois is not None:
        tables["pois"] = layout.feature_table("pois", county.zones, county.pois)
    if county.flows is not None:
        tables["od"] = layout.od_table(county.zones, county.flows)
    return tables
