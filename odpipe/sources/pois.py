"""Points of interest, and their counts by polygon."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely

from odpipe.area import Floats, Integers
from odpipe.features import POI_NAMES
from odpipe.geometry import Shapes

_POINTS_PER_BLOCK = 200_000


class Pois(NamedTuple):
    """A row a node, way or relation. `categories` has the bits of `poi_tags.categories`."""

    lon: Floats
    lat: Floats
    categories: Integers


def at_centroids(shapes: Shapes, categories: Sequence[int]) -> Pois:
    """Each shape as one point. A closed line stands for what it encloses; an empty shape is dropped."""
    shapes = shapes.copy()
    rings = shapely.is_closed(shapes) & (shapely.get_num_points(shapes) > 3)
    corners, ring = shapely.get_coordinates(shapes[rings], return_index=True)
    if rings.any():
        shapes[rings] = shapely.polygons(shapely.linearrings(corners, indices=ring))
    invalid = ~shapely.is_valid(shapes)
    shapes[invalid] = shapely.make_valid(shapes[invalid])
    points, row = shapely.get_coordinates(shapely.centroid(shapes), return_index=True)
    return Pois(points[:, 0], points[:, 1], np.array(categories, dtype=np.int64)[row])


def concatenate(parts: Sequence[Pois]) -> Pois:
    """The POIs of all parts, in their order."""
    return Pois(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def count_pois(pois: Pois, polygons: Shapes) -> Integers:
    """A row a polygon and a column a category. A point on a shared edge goes to the first polygon."""
    nowhere = len(polygons)
    polygon_of = np.full(len(pois.lon), nowhere)
    for start in range(0, len(pois.lon), _POINTS_PER_BLOCK):
        rows = slice(start, start + _POINTS_PER_BLOCK)
        tree = shapely.STRtree(shapely.points(pois.lon[rows], pois.lat[rows]))
        polygon, point = tree.query(polygons, predicate="intersects")
        np.minimum.at(polygon_of[rows], point, polygon)
    members = (polygon_of[(pois.categories >> category) & 1 == 1] for category in range(len(POI_NAMES)))
    return np.column_stack([np.bincount(found, minlength=nowhere + 1)[:nowhere] for found in members])
