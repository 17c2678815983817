"""Whole numbers for zones, by which transport models match a matrix to their centroids."""

import re
from collections.abc import Sequence

import numpy as np

from odpipe.area import Integers
from odpipe.io.ends import EXTERNAL

# Transport models keep zone numbers in 32 bits.
_NUMBER = re.compile(r"\+?0*([0-9]{1,9})(?:[.,]0+)?")


def is_external(zone: str) -> bool:
    """Whether this is `external` or `external:<FIPS>`, a zone for what lies outside an area."""
    return zone.partition(":")[0] == EXTERNAL


def own_number(zone: str) -> int | None:
    """The number that an id such as `7`, `007` or `7.0` spells."""
    return int(match[1]) if (match := _NUMBER.fullmatch(zone)) else None


def zone_numbers(ids: Sequence[str]) -> Integers:
    """Numbered zones keep their numbers. The others follow in natural order, and external ones last.

    Of two ids that spell one number, the shorter keeps it.
    """
    holders = {own_number(zone): zone for zone in sorted(ids, key=len, reverse=True)}
    numbers = {zone: number for number, zone in holders.items() if number is not None}
    others = sorted((zone for zone in ids if zone not in numbers), key=_natural_order)
    numbers |= {zone: number for number, zone in enumerate(others, max(numbers.values(), default=0) + 1)}
    return np.array([numbers[zone] for zone in ids], dtype=np.int32)


def _natural_order(zone: str) -> tuple[bool, list[str | int]]:
    """Z2 comes before Z10."""
    parts = re.split("([0-9]{1,30})", zone)
    return is_external(zone), [int(part) if position % 2 else part for position, part in enumerate(parts)]
