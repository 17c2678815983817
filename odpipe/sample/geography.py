"""Made-up counties and tracts. They lie in the open Atlantic, so that no map passes them off as real."""

from typing import NamedTuple

import numpy as np
import shapely

from odpipe.area import Floats
from odpipe.geometry import Shapes, locate
from odpipe.sources.tiger import Tracts

_SOUTH_WEST = np.array([-42.0, 36.0])
_COUNTY_DEGREES = np.array([0.42, 0.34])


class Geography(NamedTuple):
    """The state's N tracts.

    `centres_km` (N, 2) has their centroids on a plane, east and north. `urbanity` (N,) runs from 0 in open
    country to 1 in a city's core.
    """

    tracts: Tracts
    centres_km: Floats
    urbanity: Floats


def make_geography(rng: np.random.Generator, state_fips: str, columns: int, rows: int) -> Geography:
    """`columns` by `rows` counties: Voronoi cells of a jittered grid, with tracts crowding their seats."""
    grid = np.indices((columns, rows)).reshape(2, -1).T + rng.uniform(0.25, 0.75, (columns * rows, 2))
    seats = _SOUTH_WEST + grid * _COUNTY_DEGREES
    outline = shapely.box(*_SOUTH_WEST, *_SOUTH_WEST + np.array([columns, rows]) * _COUNTY_DEGREES)
    sizes = np.clip(rng.lognormal(2.1, 0.75, len(seats)), 4, 70).astype(int)
    ids, polygons = [], []
    for number, (county, seat, size) in enumerate(zip(_cells(seats, outline), seats, sizes, strict=True)):
        ids += [f"{state_fips}{2 * number + 1:03d}{tract + 1:04d}00" for tract in range(size)]
        polygons += list(_cells(_crowd(rng, county, seat, size), county))
    shapes = shapely.set_precision(np.array(polygons), 1e-6)
    lon, lat, area_m2 = locate(shapes)
    centres_km = 111.2 * np.column_stack([lon * np.cos(np.radians(lat.mean())), lat])
    urbanity = np.clip(np.log(5e8 / area_m2) / np.log(5e8 / 1e6), 0, 1)
    return Geography(Tracts(ids, shapes, area_m2.round()), centres_km, urbanity)


def _cells(points: Floats, outline: shapely.Polygon) -> Shapes:
    diagram = shapely.voronoi_polygons(shapely.multipoints(points), extend_to=outline, ordered=True)
    cells: Shapes = shapely.intersection(shapely.get_parts(diagram), outline)
    return cells


def _crowd(rng: np.random.Generator, county: shapely.Polygon, seat: Floats, size: int) -> Floats:
    spread = rng.choice([0.06, 0.15, 0.4], size=(20 * size, 1), p=[0.3, 0.3, 0.4]) * _COUNTY_DEGREES
    candidates: Floats = seat + spread * rng.normal(size=(20 * size, 2))
    inside: Floats = candidates[shapely.contains_xy(county, *candidates.T)]
    return inside[:size]
