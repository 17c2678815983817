"""Polygons on a flat page."""

import numpy as np
import pyproj
import shapely
from matplotlib.path import Path as Outline

from odpipe.area import Floats
from odpipe.geometry import Shapes


def local_projection(lon: Floats, lat: Floats) -> pyproj.Proj:
    """Equal-area, in km. Its centre is one of the given longitudes, so the antimeridian is no edge."""
    lon_0, lat_0 = (axis[np.abs(axis - (axis.min() + axis.max()) / 2).argmin()] for axis in (lon, lat))
    return pyproj.Proj(f"+proj=laea +lon_0={lon_0:.6f} +lat_0={lat_0:.6f} +ellps=WGS84 +units=km")


def project(shapes: Shapes, projection: pyproj.Proj) -> Shapes:
    """From longitude and latitude into the plane of `projection`."""
    flat: Shapes = shapely.transform(shapes, projection, interleaved=False)
    return flat


def thin(polygons: Shapes, max_points: int) -> Shapes:
    """Simplify valid polygons in proportion to their size, and further until all have `max_points` in all."""
    tolerance = np.maximum(np.sqrt(shapely.area(polygons)), shapely.length(polygons) / 1000) / 150
    while True:
        polygons = shapely.simplify(polygons, tolerance, preserve_topology=False)
        if shapely.get_num_coordinates(polygons).sum() <= max_points:
            return polygons
        tolerance = tolerance * 2


def rings(shapes: Shapes) -> list[list[Floats]]:
    """Each shape's closed rings. Holes run the other way round."""
    parts, shape_of_part = shapely.get_parts(shapely.orient_polygons(shapes), return_index=True)
    lines, part_of_line = shapely.get_rings(parts, return_index=True)
    points = np.split(shapely.get_coordinates(lines), np.cumsum(shapely.get_num_coordinates(lines)))
    found: list[list[Floats]] = [[] for _ in shapes]
    for shape, ring in zip(shape_of_part[part_of_line], points, strict=False):
        found[shape].append(ring)
    return found


def outlines(shapes: Shapes) -> list[Outline]:
    """Each polygon or multipolygon as one Matplotlib path."""
    parts = ([Outline(ring, closed=True) for ring in own] for own in rings(shapes))
    return [own[0] if len(own) == 1 else Outline.make_compound_path(*own) for own in parts]
