"""How far apart the zones of an area are, in metres, in rank and in people passed on the way."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from odpipe.area import Area, Floats, Integers
from odpipe.compute.blocks import row_blocks

# Stored fits hold these names, so a name never changes its meaning.
PAIR_INPUTS = (
    "distance",
    "same_zone",
    "adjacent",
    "rank",
    "reverse_rank",
    "rank_share",
    "intervening_population",
    "intervening_share",
    "relative_distance",
    "distance_in_spacings",
)
# These are read only where a config names them.
OTHER_PAIR_INPUTS = ("raw_distance",)

MIN_DISTANCE_M = 50.0
_LONE_ZONE_SPACING_M = 5000.0


def spacing_m(area: Area) -> Floats:
    """(N,): each zone's distance to its nearest neighbour."""
    if len(area) == 1:
        return np.array([_LONE_ZONE_SPACING_M], dtype=np.float32)
    nearest = [np.partition(area.distance_m[rows], 1, axis=1)[:, 1].copy() for rows in row_blocks(len(area))]
    spacing: Floats = np.maximum(np.concatenate(nearest), MIN_DISTANCE_M)
    return spacing


def residents(area: Area) -> Floats:
    """(N,): the population, with the area's median where it is unknown."""
    known = np.isfinite(area.population)
    return np.where(known, area.population, np.median(area.population[known]) if known.any() else 1000.0)


def even_flow(area: Area) -> Floats:
    """The offset (N,): an origin's flow to each zone, if a fifth of its residents spread evenly."""
    return (0.2 * (residents(area) + 20) / len(area)).astype(np.float32)


def rank_input(rank: Floats | Integers) -> Floats:
    """A rank in distance as a model's input: its log, centred near 0."""
    scaled: Floats = np.log1p(rank, dtype=np.float32) - 2
    return scaled


class PairGeometry:
    """The pairs of an area. Methods take positions of origins and destinations that broadcast together."""

    def __init__(self, area: Area) -> None:
        self.area = area
        self.spacing_m = spacing_m(area)
        self._mean_distance_m = float(area.distance_m.mean() + self.spacing_m.mean() / len(area))
        self._residents = residents(area)

    def trip_m(self, origin: Integers, destination: Integers) -> Floats:
        """Distance, where a trip inside a zone goes half way to the nearest neighbour."""
        between = np.maximum(self.area.distance_m[origin, destination], MIN_DISTANCE_M)
        return np.where(origin == destination, self.spacing_m[origin] / 2, between)

    @cached_property
    def nearer(self) -> tuple[Integers, Floats]:
        """(N, N) each: the zones, and their residents, that are strictly nearer to the origin."""
        size = len(self.area)
        zones = np.empty((size, size), dtype=np.min_scalar_type(size))
        people = np.empty((size, size), dtype=np.float32)
        for rows in row_blocks(size):
            order = np.argsort(self.area.distance_m[rows], axis=1)
            ascending = np.take_along_axis(self.area.distance_m[rows], order, axis=1)
            # Ties share the first of their ranks, so that the order of the zones never matters.
            rank = np.maximum.accumulate((np.diff(ascending, prepend=-1) > 0) * np.arange(size), axis=1)
            passed = np.cumsum(self._residents[order], axis=1, dtype=np.float64) - self._residents[order]
            np.put_along_axis(zones[rows], order, rank, axis=1)
            np.put_along_axis(people[rows], order, np.take_along_axis(passed, rank, axis=1), axis=1)
        return zones, people

    def inputs(self, origin: Integers, destination: Integers, names: Sequence[str] = PAIR_INPUTS) -> Floats:
        """The inputs called `names` along a new last axis, each of order 1."""
        zones, people = self.nearer
        log_trip = np.log(self.trip_m(origin, destination), dtype=np.float32)
        rank = zones[origin, destination].astype(np.float32)
        passed = people[origin, destination]
        columns = {
            "distance": log_trip - 9,
            "same_zone": origin == destination,
            "adjacent": self.area.adjacent[origin, destination],
            "rank": rank_input(rank),
            "reverse_rank": rank_input(zones[destination, origin]),
            "rank_share": 2 * rank / len(self.area) - 1,
            "intervening_population": np.log1p(passed / 4000) - 2,
            "intervening_share": 2 * passed / (float(self._residents.sum()) + 1) - 1,
            "relative_distance": log_trip - float(np.log(self._mean_distance_m)),
            "distance_in_spacings": log_trip - np.log(self.spacing_m[origin] + self.spacing_m[destination]),
            "raw_distance": self.area.distance_m[origin, destination] / 50_000 - 1,
        }
        return np.stack([columns[name] for name in names], axis=-1, dtype=np.float32)

    def row_inputs(self, rows: slice = slice(None), names: Sequence[str] = PAIR_INPUTS) -> Floats:
        """`inputs` from the origins `rows` to every zone: (R, N, P)."""
        zones = np.arange(len(self.area))
        return self.inputs(zones[rows, None], zones[None, :], names)
