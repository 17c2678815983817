"""The states, models and seeds that the settings choose, and the counties that follow from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from odpipe.area import Area
from odpipe.benchmark.packs import area_digest, ensure_pack, pack_output, read_pack
from odpipe.benchmark.tracks import with_population_only
from odpipe.errors import StoreError
from odpipe.models import registry
from odpipe.settings import Settings
from odpipe.states import State
from odpipe.storage.files import value_digest
from odpipe.storage.outputs import Output, freshness_of
from odpipe.tables.datasets import Dataset, open_dataset
from odpipe.tables.split import PARTS, Part, part_of, require_all_parts


class Fit(NamedTuple):
    """One training run of a model. With `population_only`, it sees no other feature."""

    model: str
    seed: int
    population_only: bool = False

    def __str__(self) -> str:
        return f"{self.model}, seed {self.seed}" + (", population only" if self.population_only else "")


@dataclass(frozen=True, eq=False)
class Selection:
    """What one run of the benchmark covers. Nothing is built until `prepare` is called."""

    scored_parts: ClassVar[tuple[Part, ...]] = ("validation", "test")

    settings: Settings

    @cached_property
    def dataset(self) -> Dataset:
        return open_dataset(self.settings)

    @cached_property
    def root(self) -> Path:
        """The dataset's folder, which also holds its fits and its tables."""
        return self.settings.dataset_dir

    @cached_property
    def models(self) -> list[str]:
        """The names of the chosen models, in the table's order."""
        return registry.select(self.settings.models, self.settings.protocol)

    @property
    def fits(self) -> list[Fit]:
        """Every fit that the table needs."""
        return [fit for model in self.models for fit in self.fits_in_all_tracks(model)]

    def fits_of(self, model: str) -> list[Fit]:
        """The model's fits on all features, one for each seed."""
        return [Fit(model, seed) for seed in range(self.settings.seeds)]

    def fits_in_all_tracks(self, model: str) -> list[Fit]:
        """`fits_of`, followed by those on population only if the settings ask for them."""
        fits = self.fits_of(model)
        return fits + [fit._replace(population_only=True) for fit in fits if self.settings.tracks == "all"]

    @property
    def schedule(self) -> str:
        """`default` or `long`, as set; but always `short` on synthetic data."""
        return "short" if self.settings.synthetic else self.settings.schedule

    def folder(self, name: str) -> str:
        """A folder's name. Those of the paper's protocol lie apart, as `benchmark-paper` does."""
        return f"{name}-paper" if self.settings.protocol == "paper" else name

    def options(self, model: str) -> dict[str, Any]:
        """The user's changes to the model's config."""
        return {name.lower(): options for name, options in self.settings.model_options.items()}.get(model, {})

    @property
    def code(self) -> str:
        """The name of this class, for the code digest of a step: a subclass may choose other areas."""
        return f"{type(self).__module__}.{type(self).__qualname__}"

    def pack(self, state: State) -> Output:
        """The output that holds the state's benchmark counties in one file."""
        return pack_output(self.root, state, self.dataset.outputs(state))

    def is_prepared(self, state: State) -> bool:
        """Whether the state's tables and its pack are fresh."""
        return freshness_of([*self.dataset.outputs(state), self.pack(state)]) == "built"

    @cached_property
    def prepared(self) -> bool:
        """Whether all chosen states are prepared."""
        return all(map(self.is_prepared, self.dataset.states))

    def prepare(self, states: Sequence[State]) -> None:
        """Bring the tables and packs of `states` up to date."""
        self.dataset.build(states)
        for state in states:
            ensure_pack(self.settings, state, self.dataset.outputs(state))

    @cached_property
    def counties(self) -> dict[str, dict[str, Any]]:
        """The `zones`, `jobs` and `digest` of every area that takes part. Valid after `prepare`."""
        packs = (self.pack(state).details() for state in self.dataset.states)
        return {county: facts for pack in packs for county, facts in pack.items()}

    def require_all_parts(self, expected: set[Part] | None = None) -> None:
        """Refuse a selection that leaves a part of the split empty, as built or as `expected`."""
        filled = {part for part in PARTS if self.ids(part)} if expected is None else expected
        require_all_parts(filled, self.dataset.states, self.settings.dataset)

    def ids(self, *parts: Part) -> list[str]:
        """The ids of the areas in those parts of the split."""
        return [name for name, facts in self.counties.items() if facts.get("part", part_of(name)) in parts]

    def digest(self, *parts: Part) -> str:
        """A digest that changes exactly when the data of a county in `parts` does."""
        return value_digest({county: self.counties[county]["digest"] for county in self.ids(*parts)})

    def areas(self, part: Part) -> list[Area]:
        """The areas of one part of the split, with their flows. Their arrays are read-only."""
        expected = {county: self.counties[county]["digest"] for county in self.ids(part)}
        areas = [area for state in self.dataset.states for area in read_pack(self.root, state, [*expected])]
        if {area.id: area_digest(area) for area in areas} != expected:
            raise StoreError("Another run changed the county tables during this one. Run again.")
        return areas

    def areas_for(self, fit: Fit, part: Part) -> list[Area]:
        """The areas of `part`, with only the features that the fit's track allows."""
        return [with_population_only(area) if fit.population_only else area for area in self.areas(part)]
