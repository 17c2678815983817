"""Large places, cut into compact tiles that a model which holds all pairs in memory can train on."""

from collections.abc import Iterator

import numpy as np

from odpipe.area import Area, Integers

# About the largest counties that these models were tuned on.
MAX_TILE_ZONES = 400


def tiles(area: Area) -> list[Area]:
    """The area in tiles of up to `MAX_TILE_ZONES` zones. As in a county, flows that leave one are dropped."""
    if len(area) <= MAX_TILE_ZONES:
        return [area]
    cut = (area.take(np.sort(zones)) for zones in _halves(area, np.arange(len(area))))
    return [tile for tile in cut if tile.known_flows.any()]


def _halves(area: Area, zones: Integers) -> Iterator[Integers]:
    if len(zones) <= MAX_TILE_ZONES:
        yield zones
        return
    # Along the line between two zones that lie far apart.
    first = zones[area.distance_m[zones[0], zones].argmax()]
    second = zones[area.distance_m[first, zones].argmax()]
    along = area.distance_m[first, zones] ** 2 - area.distance_m[second, zones] ** 2
    for half in np.array_split(zones[np.argsort(along, kind="stable")], 2):
        yield from _halves(area, half)
