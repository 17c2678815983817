"""What the benchmark and `odpipe status` need from a dataset, whichever it is."""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol

from odpipe.area import Area
from odpipe.errors import SettingError
from odpipe.settings import Settings
from odpipe.states import State
from odpipe.storage.outputs import Output
from odpipe.storage.store import Store
from odpipe.tables.census import CensusDataset
from odpipe.tables.published import PublishedDataset
from odpipe.tables.sample import SampleDataset
from odpipe.tables.split import Part


class Dataset(Protocol):
    """A source of county tables, which are planned and built by state."""

    @property
    def states(self) -> tuple[State, ...]:
        """The selected states."""

    def outputs(self, state: State) -> list[Output]:
        """The outputs that hold a state's county tables. Contacts nothing."""

    def plan(self, states: Sequence[State]) -> list[tuple[State, ...]]:
        """Check that `states` can be built, and group them into steps."""

    def expected_parts(self) -> set[Part]:
        """The parts of the split that the selected states can fill, found without the large downloads."""

    def build(self, states: Sequence[State]) -> None:
        """Bring the tables of `states` up to date."""


def areas_with_flows(settings: Settings, state: State) -> Iterator[tuple[Area, dict[str, Any]]]:
    """A built state's counties, or a place, each with what its dataset says about it."""
    if settings.dataset == "places":
        from odpipe.tables.places import PlacesDataset

        return PlacesDataset(settings).load_areas(state)
    store = Store(settings.dataset_dir)
    return ((store.load_area(county), {}) for county in store.counties("od", state.fips))


def open_dataset(settings: Settings) -> Dataset:
    """The dataset that ODPIPE_DATASET names. Nothing is fetched or built."""
    if settings.dataset == "places":
        # Its readers import geopandas, which takes a while.
        from odpipe.tables.places import PlacesDataset

        return PlacesDataset(settings)
    if settings.dataset == "published":
        return PublishedDataset(settings)
    return open_census(settings)


def open_census(settings: Settings) -> CensusDataset:
    """A dataset that is built from raw files, state by state."""
    if settings.dataset not in ("census", "sample"):
        raise SettingError(
            f"The {settings.dataset} dataset has no raw files by state, as census and sample do."
        )
    return SampleDataset.open(settings) if settings.synthetic else CensusDataset(settings)


def counties_without_flows(settings: Settings) -> list[str]:
    """The selected counties that have zones and features, and for which the source has no flows.

    A state counts only once all of its tables are built, so that flows yet to come are not taken for none.
    """
    dataset, store = open_dataset(settings), Store(settings.dataset_dir)
    return [
        county
        for state in dataset.states
        if all(output.receipt() for output in dataset.outputs(state))
        for county in store.counties("demographics", state.fips)
        if not store.path("od", county).exists()
    ]
