"""Shapes for the zones that are only points, such that none hides another."""

import numpy as np
import shapely

from odpipe.area import Floats
from odpipe.geometry import Shapes, valid_polygons

_SAME_PLACE_DECIMALS = 3


def spread(points: Floats) -> Floats:
    """Move the points that share a place, to the metre, onto a small ring around it. Units are km."""
    places, place, counts = np.unique(
        points.round(_SAME_PLACE_DECIMALS), axis=0, return_inverse=True, return_counts=True
    )
    if len(places) == len(points):
        return points
    gaps = _gaps(places)
    radius = np.where(counts > 1, np.minimum(gaps, np.median(gaps)) / 4, 0)[place]
    # Those of one place have consecutive ranks, and so evenly spaced angles.
    angle = 2 * np.pi * np.argsort(np.argsort(place, kind="stable")) / counts[place]
    return np.asarray(points + radius[:, None] * np.c_[np.cos(angle), np.sin(angle)])


def discs(points: Floats, all_centres: Floats) -> Shapes:
    """Discs of one size around distinct points. Where they overlap, each keeps its Voronoi cell."""
    places = np.unique(all_centres.round(_SAME_PLACE_DECIMALS), axis=0)
    radius = max(0.4 * np.median(_gaps(places)), np.ptp(places, axis=0).max() / 150)
    whole: Shapes = shapely.buffer(shapely.points(points), radius, quad_segs=5)
    if len(points) == 1 or _gaps(points).min() >= 2 * radius:
        return whole
    frame = shapely.box(*shapely.total_bounds(whole))
    cells = shapely.voronoi_polygons(shapely.multipoints(points), extend_to=frame, ordered=True)
    return np.asarray(shapely.intersection(whole, valid_polygons(shapely.get_parts(cells))))


def _gaps(points: Floats) -> Floats:
    """From each point to the nearest other one; 1 km for a lone point."""
    from scipy.spatial import KDTree

    return np.asarray(np.nan_to_num(KDTree(points).query(points, k=2)[0][:, 1], posinf=1))
