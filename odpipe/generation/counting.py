"""Whether flows count jobs or people. The two differ most in how many stay in their own zone."""

import numpy as np
import shapely

from odpipe.area import Area, Counts
from odpipe.geometry import wrap
from odpipe.models.inputs.pairs import residents

MEANINGS: dict[Counts, str] = {
    "jobs": "jobs at the employer's address, as in LODES",
    "people": "people at their place of work, as in a census",
}

# The 50 states with their waters, closely enough to tell the two sides of a border town apart.
_UNITED_STATES = """MULTIPOLYGON (((
    -125 48.45, -123.25 48.25, -123.2 48.7, -123 48.8, -123.3 49, -95.15 49, -95.15 49.4, -94.6 48.7,
    -93.4 48.61, -91.5 48.1, -89.5 48.02, -88.3 48.3, -84.8 46.9, -84.35 46.508, -84.1 46.5, -83.5 46.05,
    -82.4 45.3, -82.15 43.6, -82.42 43, -82.52 42.6, -82.92 42.35, -83.06 42.32, -83.11 42.28, -83.14 42.05,
    -82.7 41.7, -81.2 42.2, -78.92 42.85, -78.91 42.93, -79.06 43.08, -79.06 43.27, -78.7 43.63, -76.8 43.63,
    -76.3 44.2, -75.5 44.71, -74.75 45, -71.5 45.01, -70.3 45.9, -69.2 47.45, -68.3 47.36, -67.8 47.07,
    -67.78 45.7, -67.25 45.19, -66.9 44.8, -69 40.5, -75 35, -79.7 27, -80 24.3, -83 24.3, -97.1 25.95,
    -97.45 25.87, -98.25 26.12, -99.1 26.4, -99.52 27.5, -100.5 28.68, -100.95 29.35, -101.5 29.75,
    -102.4 29.75, -103.1 28.97, -104.4 29.55, -104.9 30.6, -106.2 31.47, -106.42 31.75, -106.53 31.78,
    -108.2 31.78, -108.2 31.33, -111.07 31.33, -114.82 32.49, -114.72 32.72, -117.13 32.53, -121 32.5,
    -125.5 40, -125 48.45
)), ((
    -141 71, -141 60.3, -139 60.3, -135.5 59.8, -130 56, -130.5 54.7, -180 50, -180 54, -172 63, -168.9 65.7,
    -165 72, -141 71
)), ((-161 18, -154 18, -154 23, -161 23, -161 18)))"""


def usual_counts(area: Area) -> Counts:
    """Jobs where most residents live in the United States, whose planners have LODES; elsewhere people."""
    inside = shapely.contains_xy(shapely.from_wkt(_UNITED_STATES), wrap(area.lon), area.lat)
    return "jobs" if np.average(inside, weights=residents(area) + 1e-9) > 0.5 else "people"
