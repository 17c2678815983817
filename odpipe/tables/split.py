"""Which counties train, validate and test. Seeds never change this."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Literal

from odpipe.errors import SettingError
from odpipe.states import State

Part = Literal["train", "validation", "test"]
PARTS: tuple[Part, ...] = ("train", "validation", "test")
MIN_ZONES = 4


def part_of(county: str) -> Part:
    """By the hash of a county's FIPS code, or of a group's name: about 80% train, and 10% each the others."""
    digit = int(hashlib.sha256(county.encode()).hexdigest(), 16) % 10
    return "train" if digit < 8 else "validation" if digit == 8 else "test"


def filled_parts(zone_counts: Mapping[str, int]) -> set[Part]:
    """The parts that get at least one of these counties, given with their numbers of zones."""
    return {part_of(county) for county, zones in zone_counts.items() if zones >= MIN_ZONES}


def require_all_parts(filled: set[Part], states: Sequence[State], dataset: str) -> None:
    """Refuse a selection of `states` that leaves a part of the split empty."""
    if not (empty := " or ".join(part for part in PARTS if part not in filled)):
        return
    needs = f"with flows and at least {MIN_ZONES} zones"
    if dataset == "places":
        raise SettingError(f"There is no {empty} place {needs}. Give places their `part` in places.csv.")
    names = ", ".join(state.postal for state in states)
    raise SettingError(
        f"The selected states ({names}) have no {empty} county {needs}. Add states to ODPIPE_STATES."
    )
