"""Centroids, areas, distances and adjacency, valid anywhere on Earth."""

from typing import NamedTuple

import numpy as np
import pyproj
import shapely
from numpy.typing import NDArray

from odpipe.area import Flags, Floats

Shapes = NDArray[np.object_]

WGS84 = pyproj.Geod(ellps="WGS84")
MEAN_RADIUS_M = 6_371_008.8
_CELLS_PER_BLOCK = 1 << 20
# An azimuthal projection bends shapes ever more away from its centre, and has no place for the antipode.
_WIDEST_ANGLE_DEGREES = 60
# A tile of this size lies within that angle of any of its points.
_TILE_DEGREES = 30


class Places(NamedTuple):
    """(N,) each: the centroids in degrees on WGS 84, and the areas, which are 0 for points and lines."""

    lon: Floats
    lat: Floats
    area_m2: Floats


def locate(shapes: Shapes) -> Places:
    """Area centroids and areas of shapes in longitude and latitude, in a local equal-area projection.

    Shapes that lie too far apart for one projection are split into groups that each get their own.
    """
    corners = _earth_centred_m(*shapely.get_coordinates(shapes).T)
    # The mean is taken in three dimensions, where the antimeridian is no edge.
    x, y, z = mean = corners.mean(axis=0)
    centre = np.degrees([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))])
    (towards,) = _earth_centred_m(*centre)
    if (corners @ towards).min() >= np.cos(np.radians(_WIDEST_ANGLE_DEGREES)) * (towards @ towards):
        return _locate_around(shapes, *centre)
    if len(shapes) > 1:
        return _locate_in_halves(shapes)
    return _locate_in_tiles(shapes) if shapely.area(shapes[0]) > 0 else _place_above(mean, 0)


def _locate_around(shapes: Shapes, centre_lon: float, centre_lat: float) -> Places:
    projection = pyproj.Transformer.from_pipeline(
        f"+proj=laea +lon_0={centre_lon:.6f} +lat_0={centre_lat:.6f} +ellps=WGS84"
    )
    flat = shapely.transform(shapes, projection.transform, interleaved=False)
    invalid = ~shapely.is_valid(flat)
    flat[invalid] = shapely.make_valid(flat[invalid])
    east, north = shapely.get_coordinates(shapely.centroid(flat)).T
    lon, lat = projection.transform(east.tolist(), north.tolist(), direction="INVERSE")
    return Places(np.array(lon), np.array(lat), shapely.area(flat))


def _locate_in_halves(shapes: Shapes) -> Places:
    """Cut the shapes into two groups, across the axis along which they are most spread out."""
    points = _earth_centred_m(*shapely.bounds(shapes).T[:2])
    found = np.empty((3, len(shapes)))
    for half in np.array_split(np.argsort(points[:, np.ptp(points, axis=0).argmax()]), 2):
        found[:, half] = locate(shapes[half])
    return Places(*found)


def _locate_in_tiles(shape: Shapes) -> Places:
    """One polygon that spans much of the globe, such as a country with its overseas parts, by its pieces."""
    west, south, east, north = shapely.total_bounds(shape)
    left, bottom = np.meshgrid(np.arange(west, east, _TILE_DEGREES), np.arange(south, north, _TILE_DEGREES))
    tiles = shapely.box(left, bottom, left + _TILE_DEGREES, bottom + _TILE_DEGREES).ravel()
    pieces = shapely.intersection(valid_polygons(shape), tiles)
    # A corner at every degree keeps the pieces' edges together, whichever projection each one gets.
    lon, lat, area_m2 = locate(shapely.segmentize(pieces[shapely.area(pieces) > 0], 1))
    return _place_above(area_m2 @ _earth_centred_m(lon, lat), float(area_m2.sum()))


def _place_above(point: Floats, area_m2: float) -> Places:
    """The one place where the ray from the Earth's centre through `point` meets the ellipsoid."""
    x, y, z = point[:, None]
    lat = np.arctan2(z, (1 - WGS84.es) * np.hypot(x, y))
    return Places(np.degrees(np.arctan2(y, x)), np.degrees(lat), np.array([area_m2], dtype=np.float64))


def distances_m(lon: Floats, lat: Floats) -> Floats:
    """The (N, N) distances between points in degrees, as float32.

    The chord through the ellipsoid, bent over a sphere, takes a fiftieth of the time of the geodesic. It is
    within 0.001% of it up to 1,000 km, 0.2% up to 10,000 km, and 5% between antipodes.
    """
    points = _earth_centred_m(lon, lat)
    distances = np.empty((len(points), len(points)), dtype=np.float32)
    block = max(1, _CELLS_PER_BLOCK // len(points))
    for start in range(0, len(points), block):
        rows = slice(start, start + block)
        chord = np.sqrt(sum(np.square(axis[rows, None] - axis) for axis in points.T))
        distances[rows] = 2 * MEAN_RADIUS_M * np.arcsin(np.minimum(chord / (2 * MEAN_RADIUS_M), 1))
    return distances


def wrap(lon: Floats) -> Floats:
    """Longitudes, or differences between them, from −180° to 180°."""
    return (lon + 180) % 360 - 180


def valid_polygons(shapes: Shapes) -> Shapes:
    """A copy in which invalid polygons are mended.

    A ring that crosses itself, or parts that overlap, would count some of their inside as outside.
    """
    invalid, shapes = ~shapely.is_valid(shapes), shapes.copy()
    shapes[invalid] = shapely.make_valid(shapes[invalid], method="structure", keep_collapsed=False)
    return shapes


def adjacency(shapes: Shapes) -> Flags:
    """(N, N): which shapes touch, be it at one corner. No shape is adjacent to itself."""
    first, second = shapely.STRtree(shapes).query(shapes)
    first, second = first[first < second], second[first < second]
    shapely.prepare(shapes)
    touching = shapely.intersects(shapes[first], shapes[second])
    adjacent = np.zeros((len(shapes), len(shapes)), dtype=bool)
    adjacent[first[touching], second[touching]] = adjacent[second[touching], first[touching]] = True
    return adjacent


def _earth_centred_m(lon: Floats, lat: Floats) -> Floats:
    lon, lat = np.radians(lon, dtype=np.float64), np.radians(lat, dtype=np.float64)
    normal = WGS84.a / np.sqrt(1 - WGS84.es * np.sin(lat) ** 2)
    from_axis = normal * np.cos(lat)
    return np.column_stack(
        [from_axis * np.cos(lon), from_axis * np.sin(lon), normal * (1 - WGS84.es) * np.sin(lat)]
    )
