"""Zones as sets of Census blocks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import geopandas as gpd

from odpipe.area import Floats, Integers
from odpipe.states import TERRITORIES, State

# What stands in place of a zone for a block that lies in none, and for one that the crosswalk lacks.
OUTSIDE, UNKNOWN = -1, -2
# The crosswalk's points are on NAD83.
POINTS_CRS = "EPSG:4269"

_NAMES_SHOWN = 5


@dataclass(frozen=True, eq=False)
class Zoning:
    """Zones in the order of their ids.

    Attributes:
        states: Those that hold the zones' blocks. LODES has jobs for each.
        place: Gives, for block ids, each one's position in `ids`, or `OUTSIDE` or `UNKNOWN`.
        draw: Gives the zones' shapes and any names. It may fetch boundaries, and add to `warnings`.
        method: A sentence on how blocks were placed.
    """

    ids: Sequence[str]
    lon: Floats
    lat: Floats
    states: Sequence[State]
    place: Callable[[Integers], Integers]
    draw: Callable[[], gpd.GeoDataFrame]
    method: str
    warnings: list[str] = field(default_factory=list)


def some(zones: Sequence[str]) -> str:
    """For a message: how many zones, and the first of them."""
    listed = ", ".join(map(repr, zones[:_NAMES_SHOWN])) + ", ..." * (len(zones) > _NAMES_SHOWN)
    return f"{len(zones):,} zone{'s' * (len(zones) != 1)} ({listed})"


def named(states: Sequence[State]) -> str:
    """For a message: `Maine, Ohio and Utah`."""
    *others, last = (state.name for state in states)
    return f"{', '.join(others)} and {last}" if others else last


def remedy(lacking: Sequence[State]) -> str:
    """What a user can do about states without data."""
    if set(lacking) <= set(TERRITORIES):
        return "It covers no territory in any year, but `odpipe generate` estimates flows anywhere."
    return "Choose another year with --year."
