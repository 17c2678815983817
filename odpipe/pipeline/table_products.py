"""The products of a dataset: raw files, county and cross-county tables, named areas, generated flows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from odpipe.benchmark.summary import markdown_rows
from odpipe.pipeline.product import Markdown, Product, Status
from odpipe.states import State, select_states
from odpipe.storage.files import format_size, value_digest
from odpipe.storage.outputs import Output
from odpipe.storage.schemas import SCHEMAS, TableName
from odpipe.storage.store import Store, provenance_of
from odpipe.tables.census import CensusDataset
from odpipe.tables.cross_county import CrossCounty
from odpipe.tables.datasets import open_census
from odpipe.tables.failures import Failure
from odpipe.tables.state_files import Source
from odpipe.tables.state_tables import StateTables

_PREVIEW_ROWS, _PREVIEW_COLUMNS = 8, 6


class _FromRawFiles(Product):
    """A product of the census or sample dataset. It is missing until the dataset's year is known."""

    @cached_property
    def dataset(self) -> CensusDataset:
        return open_census(self.selection.settings)

    @property
    def state(self) -> State:
        return select_states([self.partition], self.dataset.available)[0]

    @property
    def tables(self) -> StateTables:
        return self.dataset.tables(self.state)

    def status(self) -> Status:
        return super().status() if self.dataset.known_year() else Status("missing")


@dataclass(frozen=True)
class RawFiles(_FromRawFiles):
    """A state's downloads from `sources`. They have no outputs, as the downloader keeps its own notes."""

    sources: tuple[Source, ...] = ()

    def outputs(self) -> list[Output]:
        return []

    @property
    def _needed(self) -> list[Source]:
        return [source for source in self.tables.files.sources if source in self.sources]

    def build(self) -> None:
        self.dataset.prepare()
        for source in self._needed:
            self.tables.files.fetch(source)

    def status(self) -> Status:
        if not self.dataset.known_year():
            return Status("missing")
        files = self.tables.files
        if all(versions := list(map(files.version, self._needed))):
            return Status("built", value_digest(versions))
        # Files that are all kept have no version if a mirror folder holds newer ones. That makes them stale.
        remotes = [remote for source in self._needed for remote in files.remotes(source)]
        lacking = [remote for remote in remotes if not files.downloader.kept(remote.url)]
        all_kept = lacking != remotes and all(remote.optional for remote in lacking)
        return Status("stale" if all_kept else "missing")

    def facts(self) -> dict[str, Any]:
        files = [file for source in self._needed for file in self.tables.files.kept(source)]
        rows = [[file.path.name, format_size(file.size), file.sha256[:12]] for file in files]
        return {
            "state": self.state.name,
            "year": self.tables.files.year,
            "bytes": sum(file.size for file in files),
            "files": Markdown(markdown_rows(["File", "Size", "SHA-256"], rows)),
            "urls": [file.source for file in files],
        }


@dataclass(frozen=True)
class StateTable(_FromRawFiles):
    """One of the five tables, for every county of a state."""

    table: TableName = "zones"

    def outputs(self) -> list[Output]:
        return [self.tables.output(self.table)]

    def build(self) -> None:
        self.dataset.prepare()
        self.tables.build([self.table])

    def failure(self) -> Failure | None:
        return self.tables.failure(self.table) if self.dataset.known_year() else None

    def facts(self) -> dict[str, Any]:
        store = Store(self.selection.root)
        preview = _preview(store, self.table, store.counties(self.table, self.partition))
        return {**preview, "state": self.state.name, **self.details(), "path": store.root / self.table}


class CrossCountyFlows(_FromRawFiles):
    """The jobs in a state whose holders live in another county."""

    def outputs(self) -> list[Output]:
        return [CrossCounty(self.tables).output()]

    def build(self) -> None:
        self.dataset.prepare()
        CrossCounty(self.tables).build()

    def failure(self) -> Failure | None:
        return CrossCounty(self.tables).failure() if self.dataset.known_year() else None

    def facts(self) -> dict[str, Any]:
        return {"state": self.state.name, **self.details(), "path": CrossCounty(self.tables).path}


class NamedAreas(_FromRawFiles):
    """The five tables of every area in ODPIPE_AREAS."""

    @property
    def states(self) -> Sequence[State]:
        return sorted({state.files.state for area in self.dataset.named_areas() for state in area.states})

    def outputs(self) -> list[Output]:
        return [area.output() for area in self.dataset.named_areas()] or [self._no_areas]

    @property
    def _no_areas(self) -> Output:
        """A run must leave a receipt even of nothing, or a backfill would wait for the asset for ever."""
        return Output(self.selection.root, "areas/.none", ())

    def status(self) -> Status:
        all_known = self.dataset.areas.keys() == self.dataset.settings.areas.keys()
        return super().status() if all_known else Status("missing")

    def build(self) -> None:
        if not self.dataset.named_areas():
            self._no_areas.ensure(lambda _: {})
        for area in self.dataset.named_areas():
            area.build()

    def facts(self) -> dict[str, Any]:
        return {"areas": {area.name: area.output().details() for area in self.dataset.named_areas()}}


class WholeDataset(Product):
    """The tables of a dataset that is imported whole."""

    def outputs(self) -> list[Output]:
        return [output for state in self.states for output in self.selection.dataset.outputs(state)]

    def build(self) -> None:
        self.selection.prepare(self.states)

    def facts(self) -> dict[str, Any]:
        counts: Counter[str] = Counter()
        for receipt in filter(None, (output.receipt() for output in self.outputs())):
            counts.update(receipt.details, bytes=receipt.size)
        store = Store(self.selection.root)
        return {**_preview(store, "od", store.counties("od")), **counts, "path": store.root}


class GeneratedFlows(Product):
    """Estimated flows for the selected counties that have none in their source."""

    def outputs(self) -> list[Output]:
        from odpipe.generation.counties import generated_outputs

        return generated_outputs(self.selection.settings)

    def inputs_fresh(self) -> bool:
        return self.selection.prepared

    def build(self) -> None:
        from odpipe.generation.counties import ensure_generated

        ensure_generated(self.selection.settings)

    def facts(self) -> dict[str, Any]:
        from odpipe.generation.counties import FOLDER

        counties = self.details()
        years = {county: year for county, facts in counties.items() if (year := facts.get("earlier_year"))}
        starts = {county: f"LODES {year}" for county, year in years.items()}
        rows = [
            [county, facts["zones"], facts["commuters"], starts.get(county, "Its zones alone")]
            for county, facts in counties.items()
        ]
        return {
            "generated": True,
            "counties": len(rows),
            "earlier_years": years,
            "summary": Markdown(markdown_rows(["County", "Zones", "Commuters", "Starts from"], rows)),
            "path": self.selection.root / FOLDER,
        }


def _preview(store: Store, name: TableName, counties: Sequence[str]) -> dict[str, Any]:
    """The first rows of the first county's table, and what it says about itself."""
    if not counties:
        return {}
    columns = [column for column in SCHEMAS[name].names if column != "geometry"][:_PREVIEW_COLUMNS]
    table = store.read(name, counties[0], columns)
    first = table.slice(0, _PREVIEW_ROWS).to_pylist()
    rows = [[round(v, 4) if isinstance(v, float) else v for v in row.values()] for row in first]
    about = {key: value for key, value in provenance_of(table).items() if key not in ("sources", "zones")}
    return about | {"preview": Markdown(markdown_rows(columns, rows))}
