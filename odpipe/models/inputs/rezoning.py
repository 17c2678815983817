"""The same place cut into other zones: a part of it, merged, split, on a grid, or coarse in the distance.

Merging keeps true flows. Splitting has to invent where in a zone people live and work, but keeps the true
flows between the original zones.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from odpipe.area import Area, Counts, Flags, Floats, Integers
from odpipe.features import FEATURES, IS_COUNT
from odpipe.geometry import MEAN_RADIUS_M
from odpipe.models.inputs.kinds import IS_POI
from odpipe.models.inputs.pairs import residents

_SECTORS, _RINGS = 6, 5
FEWEST_ZONES = 4
# Between the pieces of two zones, trips fall off with this power of distance, but hardly within a walk.
_DECAY_POWER = {"jobs": 0.9, "people": 1.9}
_WALK_KM = {"jobs": 0.5, "people": 1.5}


@dataclass(frozen=True, eq=False)
class Zoning:
    """An area on a plane, with sparse matrices, so that rezoning a whole country takes milliseconds.

    Attributes:
        xy_km: (N, 2) centroids.
        features: (N, 131), or (N, 1) if the population is all that is known.
        margins: (N, 2) workers and jobs, with those that cross the edge.
        pieces: (N,) how many of the source's zones each one holds.
    """

    xy_km: Floats
    land_km2: Floats
    features: Floats
    margins: Floats
    pieces: Floats
    flows: csr_array
    adjacent: csr_array
    counts: Counts

    @classmethod
    def of(cls, area: Area, margins: Floats) -> Self:
        """Put an area with flows on a plane. `margins` (N, 2) are its workers and its jobs."""
        described = np.isfinite(area.features[:, 1:]).any()
        features = np.column_stack([residents(area), area.features[:, 1 : None if described else 1]])
        xy_km, land_km2 = _plane_km(area.lon, area.lat), area.land_area_m2 / 1e6
        flows, adjacent = csr_array(area.known_flows), csr_array(area.adjacent).astype(np.float32)
        return cls(xy_km, land_km2, features, margins, np.ones(len(area)), flows, adjacent, area.counts)

    def __len__(self) -> int:
        return len(self.xy_km)

    @property
    def people(self) -> Floats:
        """(N,) residents."""
        return self.features[:, 0]

    def area(self) -> Area:
        """These zones as an `Area`, with distances but with no ids and no place on Earth."""
        features = np.full((len(self), len(FEATURES)), np.nan, dtype=np.float32)
        features[:, : self.features.shape[1]] = self.features
        nowhere = np.zeros(len(self))
        return Area(
            id="",
            zones=("",) * len(self),
            lon=nowhere,
            lat=nowhere,
            land_area_m2=self.land_km2 * 1e6,
            features=features,
            distance_m=(1000 * cdist(self.xy_km, self.xy_km)).astype(np.float32),
            adjacent=(self.adjacent.toarray() > 0) & ~np.eye(len(self), dtype=bool),
            flows=self.flows.toarray().astype(np.float32),
            workers=self.margins[:, 0],
            jobs=self.margins[:, 1],
            counts=self.counts,
        )

    def nearest(self, centre: int) -> Integers:
        """The positions of all zones, by their distance from the zone `centre`."""
        return np.argsort(np.linalg.norm(self.xy_km - self.xy_km[centre], axis=1), kind="stable")

    def take(self, index: Integers) -> Self:
        """The zones at `index`. Commuters to and from the others now cross the edge."""
        by_zone = {
            name: getattr(self, name)[index]
            for name in ("xy_km", "land_km2", "features", "margins", "pieces")
        }
        return replace(
            self, **by_zone, flows=self.flows[index][:, index], adjacent=self.adjacent[index][:, index]
        )

    def merge(self, labels: Integers) -> Self:
        """A zone for each label, in their order. Counts add up; other features are means over residents."""
        group = np.unique(labels, return_inverse=True)[1]
        member = csr_array((np.ones(len(self), dtype=np.float32), (group, np.arange(len(self)))))
        known, values = np.isfinite(self.features), np.nan_to_num(self.features)
        people, ground = self.people[:, None] + 1, np.nan_to_num(self.land_km2[:, None]) + 1e-6
        means = member @ (people * values) / (member @ (people * known) + 1e-9)
        features = np.where(IS_COUNT[: values.shape[1]], member @ values, means)
        return replace(
            self,
            xy_km=member @ (ground * self.xy_km) / (member @ ground),
            land_km2=member @ self.land_km2,
            features=np.where(member @ known > 0, features, np.nan),
            margins=member @ self.margins,
            pieces=member @ self.pieces,
            flows=member @ self.flows @ member.T,
            adjacent=member @ self.adjacent @ member.T,
        )


def _plane_km(lon: Floats, lat: Floats) -> Floats:
    """An azimuthal equidistant projection around the median zone."""
    # Across the antimeridian, longitudes run on past 180°, so that their median lies among them.
    lon = np.where(lon.max() - lon > 180, lon + 360, lon)
    east, north, centre = np.radians(lon - np.median(lon)), np.radians(lat), np.radians(np.median(lat))
    x = np.cos(north) * np.sin(east)
    y = np.cos(centre) * np.sin(north) - np.sin(centre) * np.cos(north) * np.cos(east)
    sine = np.clip(np.hypot(x, y), 1e-12, 1)
    plane: Floats = np.column_stack([x, y]) * (MEAN_RADIUS_M / 1000 * np.arcsin(sine) / sine)[:, None]
    return plane


def merged(zoning: Zoning, count: int, rng: np.random.Generator) -> Zoning:
    """About `count` zones around random seeds. Their populations are alike, or very unequal."""
    chance = (zoning.people + 1) ** rng.uniform(-0.3, 1)
    seeds = rng.choice(len(zoning), count, replace=False, p=chance / chance.sum())
    reach = rng.lognormal(0, rng.uniform(0, 0.5), count)
    return zoning.merge((cdist(zoning.xy_km, zoning.xy_km[seeds]) / reach).argmin(axis=1))


def coarser_copies(areas: Sequence[Area], rng: np.random.Generator) -> Iterator[Area]:
    """The areas with a half to nine tenths as many zones, less those that would have too few."""
    for area in areas:
        if (count := int(len(area) * rng.uniform(0.5, 0.9))) >= FEWEST_ZONES:
            copy = merged(Zoning.of(area, np.zeros((len(area), 2))), count, rng).area()
            if len(copy) >= FEWEST_ZONES:
                yield copy


def focused(zoning: Zoning, centre: int, kept: int) -> tuple[Zoning, Floats]:
    """The `kept` zones nearest to `centre`, in that order, and then all others merged into rings of sectors.

    That is how a country looks from one of its towns, at a fraction of the cost. Also gives how many zones
    each new one stands for: its residents over those of the zone that its typical resident lives in.
    """
    order = zoning.nearest(centre)
    east, north = (zoning.xy_km[order[kept:]] - zoning.xy_km[centre]).T
    ring = np.log(np.arange(kept, len(zoning)) / kept) // max(np.log(len(zoning) / kept) / _RINGS, 0.4)
    sector = (np.arctan2(north, east) / (2 * np.pi) * _SECTORS + ring / 2) // 1 % _SECTORS
    labels = np.empty(len(zoning), dtype=np.int64)
    labels[order] = np.r_[np.arange(kept), kept + ring * _SECTORS + sector]
    group, people = np.unique(labels, return_inverse=True)[1], zoning.people + 1.0
    total = np.bincount(group, people)
    return zoning.merge(labels), total / np.exp(np.bincount(group, people * np.log(people)) / total)


def gridded(zoning: Zoning, cells: int, rng: np.random.Generator) -> Zoning:
    """The place on a grid of about `cells` squares, less empty ones. People spread evenly or in clumps."""
    side = np.sqrt(zoning.land_km2.sum() / cells)
    variance = zoning.land_km2 / (4 * np.pi) + side**2 / 30
    xy_km = zoning.xy_km + rng.uniform(0, side, 2)
    samples = (
        xy_km[:, None]
        + rng.normal(0, 0.8, (len(zoning), 1 + 8 * cells // len(zoning), 2))
        * np.sqrt(variance)[:, None, None]
    )
    squares = np.unique(np.round(samples.reshape(-1, 2) / side) @ [1, 1j])
    centres = side * np.column_stack([squares.real, squares.imag])
    exponent = -(cdist(centres, xy_km, "sqeuclidean") / (2 * variance))
    cover = np.exp(np.maximum(exponent - exponent.max(axis=0), -9)) - np.exp(-9)
    clumps = rng.lognormal(0, rng.uniform(0.1, 1.5), (len(centres), 1))
    work = cover * clumps**1.3 * rng.lognormal(0, 0.8, (len(centres), 1))
    adjacent = cdist(centres, centres) < 1.5 * side
    return _spread(zoning, centres, np.full(len(centres), side**2), adjacent, cover * clumps, work, rng)


def split(zoning: Zoning, count: int, rng: np.random.Generator) -> Zoning:
    """About `count` pieces of like population. A zone's centre is its densest part, and has most jobs."""
    parts = 1 + rng.poisson((count - len(zoning)) * (zoning.people + 1) / (zoning.people + 1).sum())
    parent = np.repeat(np.arange(len(zoning)), parts)
    rank = np.arange(len(parent)) - np.repeat(np.cumsum(parts) - parts, parts)
    member = parent[:, None] == np.arange(len(zoning))
    # The pieces lie on a sunflower spiral, and grow outwards.
    steepness = rng.uniform(1, 3)
    inner, outer = ((rank + end) / parts[parent] for end in (0, 1))
    land_km2 = zoning.land_km2[parent] * (outer**steepness - inner**steepness)
    away = np.sqrt(zoning.land_km2[parent] / np.pi * ((inner + outer) / 2) ** steepness) * (parts[parent] > 1)
    angle = 2.4 * rank + rng.uniform(0, 2 * np.pi, len(zoning))[parent]
    xy_km = zoning.xy_km[parent] + away[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
    homes = rng.lognormal(0, rng.uniform(0.2, 0.9), len(parent))
    work = homes**0.3 * outer**-0.6 * rng.lognormal(0, rng.uniform(0.7, 1.2), len(parent))
    radius = np.sqrt(land_km2 / np.pi)
    adjacent = cdist(xy_km, xy_km) < 1.25 * (radius[:, None] + radius)
    return _spread(zoning, xy_km, land_km2, adjacent, member * homes[:, None], member * work[:, None], rng)


def _spread(
    zoning: Zoning,
    xy_km: Floats,
    land_km2: Floats,
    adjacent: Flags,
    homes: Floats,
    work: Floats,
    rng: np.random.Generator,
) -> Zoning:
    """New zones, which get the old ones' homes and workplaces in proportion to (new, old) weights."""
    homes, work = ((weights / weights.sum(axis=0)).astype(np.float32) for weights in (homes, work))
    spread = land_km2 / (4 * np.pi)
    decay = (
        cdist(xy_km, xy_km, "sqeuclidean") + spread[:, None] + spread + _WALK_KM[zoning.counts] ** 2
    ).astype(np.float32)
    decay **= -_DECAY_POWER[zoning.counts] / 2
    expected = decay * (homes @ (zoning.flows.toarray() / (homes.T @ decay @ work)) @ work.T)
    flows = np.floor(expected + rng.random(expected.shape, dtype=np.float32))
    outside = zoning.margins - np.column_stack([zoning.flows.sum(axis=1), zoning.flows.sum(axis=0)])
    margins = [flows.sum(axis=1) + homes @ outside[:, 0], flows.sum(axis=0) + work @ outside[:, 1]]

    width, people = zoning.features.shape[1], homes * (zoning.people + 1e-3)
    features = np.where(
        IS_COUNT[:width],
        homes @ zoning.features,
        people @ zoning.features / (people.sum(axis=1, keepdims=True) + 1e-12),
    )
    pois = (0.7 * work + 0.3 * homes) @ zoning.features[:, IS_POI[:width]]
    features[:, IS_POI[:width]] = np.floor(pois + rng.random(pois.shape))
    features[:, 0] = features[:, 0].round()
    pieces = (homes @ zoning.pieces).astype(np.float64)
    new = Zoning(
        xy_km,
        land_km2,
        features,
        np.column_stack(margins).clip(0),
        pieces,
        csr_array(flows),
        csr_array(adjacent.astype(np.float32)),
        zoning.counts,
    )
    return new.take(np.flatnonzero(new.people > 0))
