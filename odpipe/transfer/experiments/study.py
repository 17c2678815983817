"""The scenarios and experiments that the settings choose, and the cities that they need."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from odpipe.settings import Settings
from odpipe.states import SAMPLE_STATE, STATES, TERRITORIES, State
from odpipe.storage.store import Store
from odpipe.tables.datasets import Dataset, open_dataset
from odpipe.transfer.cities import MIN_SOURCE_ZONES, City, Source
from odpipe.transfer.config import SHORT_SCHEDULE, TransferConfig
from odpipe.transfer.experiments.scenarios import Mask, Scenario, select_scenarios
from odpipe.transfer.experiments.trials import SWEEPS, TABLES, select_experiments
from odpipe.transfer.methods.array_cache import ArrayCache


class Job(NamedTuple):
    """The work of one step: an experiment in one scenario, under one mask."""

    scenario: str
    experiment: str
    seed: int

    def __str__(self) -> str:
        return f"{self.scenario}, {self.experiment}, mask {self.seed}"


@dataclass(frozen=True)
class Study:
    """All that the settings ask of the transfer experiments, which splits into `jobs`."""

    settings: Settings

    @cached_property
    def dataset(self) -> Dataset:
        return open_dataset(self.settings)

    @cached_property
    def root(self) -> Path:
        return self.settings.dataset_dir

    @cached_property
    def scenarios(self) -> dict[str, Scenario]:
        return {scenario.name: scenario for scenario in select_scenarios(self.settings)}

    @property
    def experiments(self) -> list[str]:
        return [TABLES, *select_experiments(self.settings.experiments)]

    @property
    def config(self) -> TransferConfig:
        return SHORT_SCHEDULE if self.settings.synthetic else TransferConfig()

    @property
    def cache(self) -> ArrayCache:
        return ArrayCache(self.root)

    @property
    def labels(self) -> dict[str, str]:
        """Columns of every table."""
        return {"dataset": self.root.name, "synthetic": str(self.settings.synthetic).lower()}

    @cached_property
    def states(self) -> list[State]:
        """Those that the scenarios need, less any that ODPIPE_STATES leaves out."""
        every = (SAMPLE_STATE,) if self.settings.synthetic else STATES + TERRITORIES
        needed = {county[:2] for scenario in self.scenarios.values() for county in scenario.counties}
        return [
            state
            for state in (self.dataset.states if self.settings.states else every)
            if state.fips in needed
        ]

    @cached_property
    def cities(self) -> dict[str, City]:
        """The scenarios' counties that have features. Valid once their states are built."""
        store, wanted = (
            Store(self.root),
            {c for scenario in self.scenarios.values() for c in scenario.counties},
        )
        return {
            county: City.of(store.load_area(county))
            for state in self.states
            for county in store.counties("demographics", state.fips)
            if county in wanted
        }

    def source(self, counties: tuple[str, ...]) -> Source:
        """The data-rich city that these counties make."""
        return Source([self.cities[county] for county in counties])

    def lacks_features(self, counties: tuple[str, ...]) -> str | None:
        """Why no graph can be searched in `counties`, if so."""
        for county in counties:
            if self.settings.states and county[:2] not in {state.fips for state in self.states}:
                return f"ODPIPE_STATES leaves out the state of {county}"
            if county not in self.cities:
                return f"{self.root.name} has no features for {county}"
        if sum(len(self.cities[county]) for county in counties) < MIN_SOURCE_ZONES:
            return f"{'+'.join(counties)} has fewer than {MIN_SOURCE_ZONES} zones"
        return None

    def obstacle(self, scenario: Scenario) -> str | None:
        """Why `scenario` cannot run, if so."""
        if problem := self.lacks_features(scenario.sources):
            return problem
        if scenario.target not in self.cities:
            return self.lacks_features((scenario.target,))
        for counties in ((scenario.target,), scenario.sources):
            if not any(self.cities[county].known.flow.any() for county in counties):
                return f"{self.root.name} has no flows for {'+'.join(counties)}"
        return None

    @property
    def jobs(self) -> list[Job]:
        """One for each experiment, scenario and mask that can run."""
        return [
            Job(name, experiment, seed)
            for experiment in self.experiments
            if experiment in (TABLES, *SWEEPS)
            for name, scenario in self.scenarios.items()
            if not self.obstacle(scenario)
            for seed in range(self.settings.masks)
        ]

    def mask(self, seed: int) -> Mask:
        """The draw with this seed, in the sizes that the settings give."""
        return Mask(seed, self.settings.hidden_features, self.settings.known_flows, self.settings.known_from)
