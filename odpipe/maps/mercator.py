"""Web Mercator, in km at the equator. It is the plane of every base map, and no antipode breaks it."""

import numpy as np

from odpipe.area import Floats
from odpipe.geometry import WGS84, wrap

_RADIUS_KM = WGS84.a / 1000
_MAX_LATITUDE = 85


def to_plane(lon: Floats, lat: Floats) -> Floats:
    """Points as rows of x and y. Longitudes may run past 180°."""
    north = np.arcsinh(np.tan(np.radians(np.clip(lat, -_MAX_LATITUDE, _MAX_LATITUDE))))
    return np.asarray(_RADIUS_KM * np.column_stack([np.radians(lon), north]))


def stretch(y: Floats) -> Floats:
    """How many km of the plane make one km on the ground."""
    return np.asarray(np.cosh(y / _RADIUS_KM))


def latitude(y: float) -> float:
    """The latitude, in degrees, of a point `y` km north of the equator in the plane."""
    return float(np.degrees(np.arctan(np.sinh(y / _RADIUS_KM))))


def middle_longitude(lon: Floats) -> float:
    """The meridian opposite the widest gap, so that the edge of the plane cuts through no area."""
    ordered = np.sort(wrap(lon))
    gaps = np.diff(ordered, append=ordered[0] + 360)
    return float(wrap(ordered + gaps / 2 + 180)[gaps.argmax()])


def turns(lon: Floats, middle: float) -> Floats:
    """The whole turns, in degrees, that bring each longitude within 180° of `middle`."""
    return 360 * np.round((middle - lon) / 360)
