"""Merge a county's tracts into larger zones, whose true flows are then known too."""

import numpy as np

from odpipe.area import Area, Floats, Integers
from odpipe.features import IS_COUNT
from odpipe.geometry import distances_m

_ROUNDS = 10


def merge_tracts(area: Area, tracts_per_zone: int) -> Area:
    """Counts add up, and other features are averaged over residents."""
    group = np.unique(_clusters(area, len(area) // tracts_per_zone), return_inverse=True)[1]
    member = (group == np.arange(group.max() + 1)[:, None]).astype(np.float64)

    def mean(values: Floats, weights: Floats) -> Floats:
        averaged: Floats = (member * weights / (member @ weights)[:, None]) @ values
        return averaged

    known = np.isfinite(area.features)
    values, people = np.nan_to_num(area.features), np.nan_to_num(area.population) + 1.0
    features = np.where(IS_COUNT, member @ values, mean(values, people) / (mean(1.0 * known, people) + 1e-12))
    lon, lat = (mean(degrees, area.land_area_m2 + 1) for degrees in (area.lon, area.lat))
    return Area(
        id=area.id,
        zones=tuple(f"{number:04d}" for number in range(len(member))),
        lon=lon,
        lat=lat,
        land_area_m2=member @ area.land_area_m2,
        features=np.where(member @ known > 0, features, np.nan),
        distance_m=distances_m(lon, lat),
        adjacent=(member @ area.adjacent @ member.T > 0) & ~np.eye(len(member), dtype=bool),
        flows=member @ area.known_flows @ member.T,
    )


def _clusters(area: Area, count: int) -> Integers:
    """Compact groups, by k-medoids."""
    centres = np.random.default_rng(0).permutation(len(area))[:count]
    for _ in range(_ROUNDS):
        group: Integers = area.distance_m[centres].argmin(axis=0)
        member = group == np.arange(count)[:, None]
        centres = np.where(member, member @ area.distance_m**2, np.inf).argmin(axis=1)
    return group
