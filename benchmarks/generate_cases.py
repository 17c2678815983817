"""What the benchmarks of `odpipe generate` share: zones with true flows, and the gravity models to beat."""

import warnings
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import geopandas as gpd
import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar

import odpipe
from odpipe.area import Area, Counts, Floats
from odpipe.benchmark.selection import Selection
from odpipe.features import FEATURE_NAMES
from odpipe.generation.balancing import balance
from odpipe.metrics import cpc
from odpipe.models.inputs.pairs import PairGeometry
from odpipe.settings import load_settings
from odpipe.storage.store import Store
from odpipe.tables.split import Part

# Keywords of `odpipe.generate`.
Options = dict[str, Any]

ORIGIN_TOTALS: Options = {"origin_totals": "sent"}
BOTH_TOTALS: Options = ORIGIN_TOTALS | {"destination_totals": "received"}
COMMUTERS_PER_RESIDENT = 0.36
# Each kind of decay is exp(−strength × cost), with this cost of a trip and a strength within these bounds.
_COSTS: dict[str, Callable[[Floats], Floats]] = {"power": np.log, "exponential": lambda m: m / 10_000}
_STRENGTHS = {"power": (0, 6), "exponential": (0, 2)}
# Added to a decay that may underflow, so that every pair can still take commuters.
TINY = 1e-30


class Case(NamedTuple):
    """`zones` is ordered by `zone`, and has the sums of the (N, N) `truth` as `sent` and `received`."""

    zones: pd.DataFrame
    truth: Floats
    diagonal: bool = True
    counts: Counts | None = None

    @classmethod
    def of(
        cls, zones: pd.DataFrame, truth: Floats, diagonal: bool = True, counts: Counts | None = None
    ) -> Case:
        """Add the sums of `truth` to `zones`."""
        assert zones["zone"].is_monotonic_increasing
        return cls(zones.assign(sent=truth.sum(axis=1), received=truth.sum(axis=0)), truth, diagonal, counts)

    def population_only(self) -> Case:
        """Without any other feature."""
        return self._replace(zones=self.zones.drop(columns=list(FEATURE_NAMES[1:]), errors="ignore"))

    def generate(self, **options: Any) -> dict[str, Floats]:
        """`odpipe.generate`'s columns, each as a matrix."""
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            flows = odpipe.generate(self.zones, diagonal=self.diagonal, counts=self.counts, **options)
        return {name: as_matrix(flows, self.zones["zone"], name) for name in flows.columns[2:]}

    def score(self, **options: Any) -> float:
        """The CPC of `odpipe.generate`."""
        return cpc(self.truth, self.generate(**options)["flow"])

    def covered(self, generated: dict[str, Floats], above: float) -> Floats:
        """For each pair that is predicted `above` this flow, 1 if its interval holds the truth, or else 0."""
        held = (generated["low"] <= self.truth) & (self.truth <= generated["high"])
        return held[generated["flow"] > above].astype(float)


def as_matrix(flows: pd.DataFrame, zones: Sequence[str], column: str = "flow") -> Floats:
    """One column of a table of pairs, as an (N, N) matrix in the order of `zones`. An absent pair is 0."""
    ends = (flows[end].astype("category").cat for end in ("origin", "destination"))
    origin, destination = (pd.Index(zones).get_indexer(end.categories)[end.codes] for end in ends)
    assert min(origin.min(), destination.min()) >= 0
    matrix = np.zeros((len(zones), len(zones)))
    matrix[origin, destination] = flows[column]
    return matrix


@cache
def published() -> Selection:
    """The whole published dataset, which may not be built yet."""
    return Selection(load_settings(dataset="published", states="all"))


@cache
def published_areas(part: Part) -> list[Area]:
    """The counties of one part of the split. The dataset is imported first, if need be."""
    if not published().prepared:
        published().prepare(published().dataset.states)
    return published().areas(part)


def polygons(county: str) -> gpd.GeoDataFrame:
    """The `zone` and `geometry` of a county's tracts."""
    return gpd.read_parquet(Store(published().root).path("zones", county), columns=["zone", "geometry"])


def county_case(area: Area) -> Case:
    """A county as a user would bring it: polygons and features, without the store's land areas."""
    features = pd.DataFrame(area.features, columns=FEATURE_NAMES, dtype=float)
    return Case.of(polygons(area.id).join(features), area.known_flows.astype(float))


def trips_km(area: Area) -> Floats:
    """Straight lines between the zones, and inside each a length that grows with its size."""
    trips = area.distance_m.astype(float) / 1000
    np.fill_diagonal(trips, 0.4 * np.sqrt(area.land_area_m2 / 1e6))
    return trips


def textbook_decay(area: Area) -> Floats:
    """Each pair's decay, by the rule of Lenormand, Bassolas and Ramasco (2016)."""
    return np.exp(-0.3028 * np.mean(area.land_area_m2 / 1e6) ** -0.1665 * trips_km(area)) + TINY


def textbook_gravity(area: Area) -> Floats:
    """Origin-constrained gravity that knows only the zones' residents."""
    people = np.nan_to_num(area.population.astype(float))
    pull = textbook_decay(area) * people
    return pull * (COMMUTERS_PER_RESIDENT * people / pull.sum(axis=1))[:, None]


def doubly_constrained(decay: Floats, truth: Floats, tolerance: float = 1e-6) -> Floats:
    """Gravity with each pair's `decay`, and the row and column sums of `truth`."""
    rows, columns = truth.sum(axis=1, dtype=float), truth.sum(axis=0, dtype=float)
    return balance(decay.copy(), rows, columns, rows.sum(), tolerance=tolerance)


class Decay(NamedTuple):
    """A `power` of distance, or an `exponential` whose `strength` is per 10 km."""

    kind: str
    strength: float

    def score(self, area: Area, truth: Floats, diagonal: bool = True) -> float:
        """The CPC of doubly constrained gravity with this decay."""
        zones = np.arange(len(area))
        cost = _COSTS[self.kind](PairGeometry(area).trip_m(zones[:, None], zones).astype(float))
        decay = np.exp(-self.strength * (cost - cost.min(axis=1, keepdims=True))) + TINY
        if not diagonal:
            np.fill_diagonal(decay, 0)
        return cpc(truth, doubly_constrained(decay, truth))


def tuned_decay(examples: Sequence[tuple[Area, Floats]], diagonal: bool = True) -> Decay:
    """The decay with the best mean CPC on `examples` of an area and its true flows."""

    def error(strength: float, kind: str) -> float:
        return -float(np.mean([Decay(kind, strength).score(*example, diagonal) for example in examples]))

    fits = {
        kind: minimize_scalar(error, bounds=bounds, args=(kind,), options={"xatol": 0.01})
        for kind, bounds in _STRENGTHS.items()
    }
    best = min(fits, key=lambda kind: fits[kind].fun)
    return Decay(best, fits[best].x)


@cache
def trained_decay() -> Decay:
    """Tuned on every eighth training county."""
    return tuned_decay([(area, area.known_flows) for area in published_areas("train")[::8]])
