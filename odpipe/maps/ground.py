"""Where the zones of a map lie."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import shapely
from matplotlib.path import Path as Outline

from odpipe.area import Flags, Floats, Integers
from odpipe.geometry import WGS84, Shapes, locate, valid_polygons
from odpipe.maps.discs import discs, spread
from odpipe.maps.mercator import middle_longitude, to_plane, turns
from odpipe.maps.shapes import local_projection, outlines, thin

_MAX_POINTS = 400_000
# Up to this width, lengths in a local projection are within 0.1% of those on the ellipsoid.
_FLAT_UP_TO_KM = 500


@dataclass(frozen=True)
class Ground:
    """Zones in the plane of `mercator`. A zone that is only a point gets a disc.

    Attributes:
        shapes: Each zone's simplified polygon or its disc, in km of the plane.
        centres: Where lines end and labels stand, as (zones, 2).
        is_disc: Which zones have no polygon of their own.
        lon, lat: The true centroids, between which trips are measured.
    """

    shapes: Shapes
    centres: Floats
    is_disc: Flags
    lon: Floats
    lat: Floats

    @classmethod
    def of(cls, shapes: Shapes) -> Self:
        """`shapes` are in longitude and latitude."""
        lon, lat, _ = locate(shapes)
        middle = middle_longitude(lon)
        centres = to_plane(lon + turns(lon, middle), lat)
        flat = thin(_flat_polygons(shapes, middle), _MAX_POINTS)
        if (bare := shapely.area(flat) == 0).any():
            centres[bare] = spread(centres[bare])
            flat[bare] = discs(centres[bare], centres)
        return cls(flat, centres, bare, lon, lat)

    @property
    def middle_lon(self) -> float:
        """The longitude in the middle of the plane."""
        return middle_longitude(self.lon)

    @cached_property
    def outlines(self) -> list[Outline]:
        """The shapes as Matplotlib's paths."""
        return outlines(self.shapes)

    @cached_property
    def bounds(self) -> Floats:
        """West, south, east and north, in km of the plane."""
        return np.asarray(shapely.total_bounds(self.shapes))

    @cached_property
    def sizes(self) -> Floats:
        """The side of a square as large as each zone, in km of the plane."""
        return np.asarray(np.sqrt(shapely.area(self.shapes)))

    @cached_property
    def drawing_order(self) -> Integers:
        """The largest first, so that a zone within another stays in sight."""
        return np.argsort(-self.sizes, kind="stable")

    def lengths_km(self, origin: Integers, destination: Integers) -> Floats:
        """The distance on the ground between the centroids of each pair of zones, given by position."""
        lon, lat = self.lon, self.lat
        flat = np.array(local_projection(lon, lat)(lon.tolist(), lat.tolist()), np.float32)
        if np.ptp(flat, axis=1).max() <= _FLAT_UP_TO_KM:
            return np.asarray(np.hypot(*(axis[origin] - axis[destination] for axis in flat)))
        return np.asarray(WGS84.inv(lon[origin], lat[origin], lon[destination], lat[destination])[2] / 1000)


def _flat_polygons(shapes: Shapes, middle: float) -> Shapes:
    """Valid polygons, and empty ones in place of points and lines, which no simplifying would thin."""
    polygons = np.where(shapely.get_dimensions(shapes) == 2, shapes, np.array(shapely.Polygon()))
    mixed = shapely.get_type_id(polygons) == shapely.GeometryType.GEOMETRYCOLLECTION
    polygons[mixed] = shapely.buffer(polygons[mixed], 0)
    # Each part moves as a whole, so that none is torn across the plane.
    parts = shapely.get_parts(polygons)
    shifts = turns(shapely.bounds(parts)[:, ::2].mean(axis=1), middle)
    lon, lat = shapely.get_coordinates(polygons).T
    corners = to_plane(lon + shifts.repeat(shapely.get_num_coordinates(parts)), lat)
    return valid_polygons(shapely.set_coordinates(polygons, corners))
