"""Polygons on their way between coordinate reference systems (CRS)."""

from typing import NamedTuple, Self

import numpy as np
import pyproj
import shapely

from odpipe.geometry import MEAN_RADIUS_M, Shapes, locate, valid_polygons
from odpipe.io.antimeridian import cut_at_antimeridian

DEGREES = pyproj.CRS("EPSG:4326")
# An edge of this length that is straight in one CRS strays a few centimetres from straight in another.
_LONGEST_EDGE_M = 1000


class Outlines(NamedTuple):
    """Valid shapes, with x to the east."""

    shapes: Shapes
    crs: pyproj.CRS

    @classmethod
    def traced(cls, shapes: Shapes, crs: pyproj.CRS) -> Self:
        """A user's shapes, mended, and with enough corners to cover the same ground in any CRS."""
        longest = _LONGEST_EDGE_M / unit_m(crs)
        return cls(shapely.segmentize(_mended(shapely.force_2d(shapes)), longest), crs)

    def to(self, crs: pyproj.CRS) -> Shapes:
        """The shapes in another CRS, valid there too."""
        if crs == self.crs:
            return self.shapes
        return _mended(reprojected(self.shapes, self.crs, crs))

    def in_degrees(self) -> Shapes:
        """On WGS 84, between −180° and 180°. A shape that crosses the antimeridian is cut in two there."""
        return _mended(cut_at_antimeridian(reprojected(self.shapes, self.crs, DEGREES)))

    def local_crs(self) -> pyproj.CRS:
        """An equal-area projection in metres, centred on the shapes."""
        corners = shapely.multipoints(shapely.get_coordinates(shapely.envelope(self.shapes)))
        (lon,), (lat,), _ = locate(reprojected(np.array([corners]), self.crs, DEGREES))
        return pyproj.CRS(f"+proj=laea +lon_0={lon:.4f} +lat_0={lat:.4f} +datum=WGS84")


def unit_m(crs: pyproj.CRS) -> float:
    """The length of a step of 1 along an axis; for degrees, on a great circle."""
    return crs.axis_info[0].unit_conversion_factor * (MEAN_RADIUS_M if crs.is_geographic else 1)


def reprojected(shapes: Shapes, source: pyproj.CRS, target: pyproj.CRS) -> Shapes:
    """The shapes with their corners moved to `target`. Edges stay straight; see `Outlines.traced`."""
    transformer = pyproj.Transformer.from_crs(source, target, always_xy=True)
    return np.asarray(shapely.transform(shapes, transformer.transform, interleaved=False))


def polygonal(shapes: Shapes) -> Shapes:
    """Without the stray lines and points that an intersection leaves where two shapes only touch."""
    shapes = shapes.copy()
    mixed = shapely.get_type_id(shapes) == shapely.GeometryType.GEOMETRYCOLLECTION
    shapes[mixed] = shapely.buffer(shapes[mixed], 0)
    return shapes


def _mended(shapes: Shapes) -> Shapes:
    return polygonal(valid_polygons(shapes))
