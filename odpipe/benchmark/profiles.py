"""What kind of area a county is: its size, its structure and its trips. No model sees any of this."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from odpipe.area import Area, Floats, Integers

LARGE_ABOVE_ZONES = 100
SIZE_EDGES = (0, 5, 10, 20, 50, LARGE_ABOVE_ZONES, np.inf)
SIZES = ("4-5", "6-10", "11-20", "21-50", "51-100", "over 100")
STRUCTURES = ("monocentric", "polycentric", "even")
STRUCTURE_RULE = (
    "A job centre is a group of touching zones that each receive at least twice the area's mean inflow. "
    "An area is even if its centres hold less than a third of its jobs. Otherwise it is monocentric if the "
    "largest centre holds at least two thirds of the centres' jobs, and polycentric if not."
)


def central_zones(area: Area) -> Integers:
    """The positions of the zones that form job centres."""
    jobs = area.known_flows.sum(axis=0, dtype=np.float64)
    return np.flatnonzero(jobs * len(area) >= 2 * jobs.sum())


def centre_jobs(area: Area) -> Floats:
    """The jobs of each centre, the largest first, and then two zeros for counties with fewer than two."""
    # Every run loads this module, and SciPy would add a quarter of a second.
    from scipy.sparse.csgraph import connected_components

    central = central_zones(area)
    _, centre = connected_components(area.adjacent[np.ix_(central, central)], directed=False)
    jobs = area.known_flows[:, central].sum(axis=0, dtype=np.float64)
    return np.array([*sorted(np.bincount(centre, jobs), reverse=True), 0.0, 0.0])


def structure_of(area: Area) -> str:
    """`STRUCTURE_RULE`, applied to the true flows."""
    centres = centre_jobs(area)
    if 3 * centres.sum() < area.known_flows.sum(dtype=np.float64):
        return "even"
    return "monocentric" if 3 * centres[0] >= 2 * centres.sum() else "polycentric"


def profile(areas: Iterable[Area]) -> pd.DataFrame:
    """A row an area, indexed by its id. A trip inside a zone has length 0."""
    table = pd.DataFrame(map(_row, areas)).set_index("area")
    return table.assign(size=pd.cut(table["zones"], SIZE_EDGES, labels=SIZES))


def _row(area: Area) -> dict[str, object]:
    flows = area.known_flows.astype(np.float64)
    return {
        "area": area.id,
        "zones": len(area),
        "jobs": flows.sum(),
        "structure": structure_of(area),
        "mean_trip_km": (flows * area.distance_m).sum() / flows.sum() / 1000,
        "inflow_variance": flows.sum(axis=0).var(),
        "outflow_variance": flows.sum(axis=1).var(),
    }
