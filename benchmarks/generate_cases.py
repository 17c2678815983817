"""What the benchmarks of `odpipe generate` share: zones with true flows, and the gravity model to beat."""

import warnings
from functools import cache
from typing import NamedTuple

import geopandas as gpd
import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar

import odpipe
from odpipe.benchmark.selection import Selection
from odpipe.features import FEATURE_NAMES
from odpipe.generation.balancing import balance
from odpipe.metrics import cpc
from odpipe.models.inputs.pairs import PairGeometry
from odpipe.settings import load_settings
from odpipe.storage.store import Store

BOTH_TOTALS = {"origin_totals": "sent", "destination_totals": "received"}
DECAYS = {"power": np.log, "exponential": lambda trip_m: trip_m / 10_000}


class Case(NamedTuple):
    """`zones` is ordered by `zone`, and has the sums of `truth` as `sent` and `received`."""

    zones: pd.DataFrame
    truth: np.ndarray
    diagonal: bool = True
    counts: str | None = None

    @classmethod
    def of(cls, zones, truth, diagonal=True, counts=None):
        assert zones["zone"].is_monotonic_increasing
        return cls(zones.assign(sent=truth.sum(axis=1), received=truth.sum(axis=0)), truth, diagonal, counts)

    def population_only(self):
        return self._replace(zones=self.zones.drop(columns=list(FEATURE_NAMES[1:]), errors="ignore"))

    def generate(self, **options):
        """`odpipe.generate`'s columns, each as a matrix."""
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            flows = odpipe.generate(self.zones, diagonal=self.diagonal, counts=self.counts, **options)
        return {name: as_matrix(flows, self.zones["zone"], name) for name in flows.columns[2:]}


def as_matrix(flows, zones, column="flow"):
    matrix = np.zeros((len(zones), len(zones)))
    origin, destination = (pd.Index(zones).get_indexer(flows[end]) for end in ("origin", "destination"))
    assert min(origin.min(), destination.min()) >= 0
    matrix[origin, destination] = flows[column]
    return matrix


@cache
def published():
    return Selection(load_settings(dataset="published"))


def polygons(county):
    return gpd.read_parquet(Store(published().root).path("zones", county), columns=["zone", "geometry"])


def county_case(area):
    """A county as a user would bring it: polygons and features, without the store's land areas."""
    features = pd.DataFrame(area.features, columns=FEATURE_NAMES, dtype=float)
    return Case.of(polygons(area.id).join(features), area.known_flows.astype(float))


def trips_km(area):
    trips = area.distance_m.astype(float) / 1000
    np.fill_diagonal(trips, 0.4 * np.sqrt(area.land_area_m2 / 1e6))
    return trips


def textbook_decay(area):
    """The rule of Lenormand, Bassolas and Ramasco (2016)."""
    return np.exp(-0.3028 * np.mean(area.land_area_m2 / 1e6) ** -0.1665 * trips_km(area)) + 1e-30


def from_population(decay, people):
    pull = decay * people
    return pull * (0.36 * people / pull.sum(axis=1))[:, None]


def gravity(area, truth, decay, strength, diagonal=True):
    """Doubly constrained to the sums of `truth`."""
    zones = np.arange(len(area))
    cost = DECAYS[decay](PairGeometry(area).trip_m(zones[:, None], zones).astype(float))
    seed = np.exp(-strength * (cost - cost.min(axis=1, keepdims=True))) + 1e-30
    if not diagonal:
        np.fill_diagonal(seed, 0)
    rows, columns = truth.sum(axis=1, dtype=float), truth.sum(axis=0, dtype=float)
    return balance(seed, rows, columns, rows.sum(), tolerance=1e-6)


def tune_gravity(pairs, diagonal=True):
    """The decay and strength with the best mean CPC on `pairs` of an area and its truth."""

    def error(strength, decay):
        return -np.mean(
            [cpc(truth, gravity(area, truth, decay, strength, diagonal)) for area, truth in pairs]
        )

    limits = {"power": (0, 6), "exponential": (0, 2)}
    fits = {d: minimize_scalar(error, bounds=limits[d], args=(d,), options={"xatol": 0.01}) for d in DECAYS}
    best = min(fits, key=lambda decay: fits[decay].fun)
    return best, fits[best].x


@cache
def trained_gravity():
    """Tuned on every eighth training county."""
    return tune_gravity([(area, area.known_flows) for area in published().areas("train")[::8]])
