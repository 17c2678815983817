"""What the gaps and the odd values of a user's skim mean."""

import numpy as np

from odpipe.area import Area, Flags, Floats
from odpipe.errors import InputError
from odpipe.io.pairs import Columns
from odpipe.io.skims import Skim, read_skim
from odpipe.io.sources import TableSource

# Whole minutes or kilometres round a trip to 0 only if it is shorter than this.
_LONGEST_FREE_TRIP_M = 2000
# Programs mark a missing route with a number such as 9999, which stands this far above all real costs.
_MARK_FACTOR = 5
# Cutting an area in two closes about half of its pairs.
MOST_CLOSED = 2 / 3
# The share of short routes that a skim may lack although it connects their ends through a third zone. It is
# under 1% if the skim stops at some cost or distance, and 4% to 66% if it has only the pairs with commuters.
_MOST_SKIPPED = 0.02
_SAMPLED_ZONES = 150


def read_costs(source: TableSource, area: Area, columns: Columns) -> Skim:
    """A skim that is infinite where a pair is unreachable, and NaN where a cost inside a zone is unknown.

    If no pair has a cost in both directions, each cost holds both ways. Any other pair without a cost is
    unreachable, but a skim is refused if it leaves out many pairs that must have a route.
    """
    costs, naming = read_skim(source, area.zones, columns=columns)
    inside = costs.diagonal().copy()
    np.fill_diagonal(costs, np.nan)
    listed = ~np.isnan(costs)
    if not (listed & listed.T).any():
        costs = np.fmin(costs, costs.T)
    if (free := (costs == 0) & (area.distance_m > _LONGEST_FREE_TRIP_M)).any():
        origin, destination = np.argwhere(free)[0]
        raise InputError(
            f"The costs are 0 from {area.zones[origin]!r} to {area.zones[destination]!r}, which lie "
            f"{area.distance_m[origin, destination] / 1000:,.1f} km apart ({free.sum():,} such pairs). "
            "Where there is no route, write inf."
        )
    largest = costs.max(where=np.isfinite(costs), initial=0)
    real = costs < largest
    mark = (
        largest
        if real.sum() > len(costs) and largest > _MARK_FACTOR * costs.max(where=real, initial=0)
        else np.inf
    )
    costs[costs >= mark] = np.inf
    _refuse_gaps(costs, area)
    costs[np.isnan(costs)] = np.inf
    if len(costs) > 1 and np.isinf(costs).all():
        raise InputError("The costs have no route between any two of these zones.")
    np.fill_diagonal(costs, np.where(inside < min(mark, _MARK_FACTOR * largest), inside, np.nan))
    return Skim(costs, naming)


def share_of_short(pairs: Flags, costs: Floats, distance_m: Floats) -> float:
    """The share that `pairs` have among all that lie closer together than the skim's median route is long.

    Zones without any route do not count, nor do trips inside a zone.
    """
    routes = np.isfinite(costs) & (distance_m > 0)
    origins, destinations = (np.flatnonzero(routes.any(axis=axis)) for axis in (1, 0))
    sample = np.ix_(origins[:: 1 + len(origins) // _SAMPLED_ZONES], destinations)
    routes, distance_m = routes[sample], distance_m[sample]
    if not routes.any():
        return 0
    short = (distance_m > 0) & (distance_m <= np.median(distance_m[routes]))
    return float(pairs[sample][short].mean())


def _refuse_gaps(costs: Floats, area: Area) -> None:
    """Closing every pair that a list of flows or of changes leaves out would give a plausible wrong matrix.

    Only absent pairs, which are NaN, count. So a user who means a pair to be closed can write inf.
    """
    absent = np.isnan(costs)
    np.fill_diagonal(absent, False)
    if not absent.any():
        return
    advice = (
        "They seem to list only some pairs, such as those with commuters or those that a plan changes, and "
        "an absent pair would be closed. Give a cost for every pair, and inf only where there is no route."
    )
    # A very sparse skim has too few routes to chain, so distance must show its gaps.
    if (lacking := share_of_short(absent, costs, area.distance_m)) > MOST_CLOSED:
        raise InputError(f"The costs lack {lacking:.0%} of the short routes. {advice}")
    zones = np.arange(0, len(costs), 1 + len(costs) // _SAMPLED_ZONES)
    if not np.isfinite(direct := costs[np.ix_(zones, zones)]).any():
        return
    usual, onward = np.median(direct[np.isfinite(direct)]), costs[:, zones]
    via_third_zone = np.array([np.fmin.reduce(costs[origin, :, None] + onward) for origin in zones])
    skipped = absent[np.ix_(zones, zones)] & (via_third_zone <= usual)
    if (lacking := skipped.sum() / (skipped | (direct <= usual)).sum()) > _MOST_SKIPPED:
        origin, destination = (area.zones[zone] for zone in zones[np.argwhere(skipped)[0]])
        raise InputError(
            f"The costs lack {lacking:.0%} of the short routes, such as {origin!r} to {destination!r}, "
            f"which they connect through a third zone. {advice}"
        )
