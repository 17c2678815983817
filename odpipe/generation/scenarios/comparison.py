"""A base and a future on one list of zones."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from odpipe.area import Area, Floats, Integers
from odpipe.generation.inputs import Inputs
from odpipe.generation.scenarios.mismatches import ELSEWHERE, refuse_other_columns, refuse_other_zones
from odpipe.geometry import wrap
from odpipe.io.ids import match_ids
from odpipe.models.inputs.pairs import spacing_m

_DEGREE_M = 111_000


@dataclass(frozen=True, eq=False)
class State:
    """The base or the future. `places` are the positions of its zones among the `size` zones of both."""

    inputs: Inputs
    places: Integers
    size: int

    @property
    def area(self) -> Area:
        return self.inputs.area

    def spread(self, values: Floats, fill: float = 0) -> Floats:
        """Values for its zones, or for their pairs, with `fill` for the zones that it lacks."""
        if len(self.places) == self.size and (np.diff(self.places) > 0).all():
            return values
        whole: Floats = np.full((self.size,) * values.ndim, fill, dtype=values.dtype)
        whole[np.ix_(*[self.places] * values.ndim)] = values
        return whole

    def own(self, matrix: Floats) -> Floats:
        """The inverse of `spread`, for pairs."""
        part: Floats = matrix[np.ix_(self.places, self.places)]
        return part


@dataclass(frozen=True, eq=False)
class Comparison:
    """`zones` are those of either, sorted, and spelled as in the base."""

    zones: tuple[str, ...]
    base: State
    future: State

    @classmethod
    def of(cls, base: Inputs, future: Inputs) -> Self:
        """Match the zones by their ids, and refuse states that differ in more than the plan."""
        refuse_other_columns(base, future)
        twins = match_ids(future.area.zones, base.area.zones)
        moved = _spacings_moved(base.area, future.area, twins)
        refuse_other_zones(base, future, twins, moved)
        # A zone's centre shifts with its file's source and format, which makes no trip longer.
        stay, distance_m = np.flatnonzero(moved <= ELSEWHERE), future.area.distance_m.copy()
        distance_m[np.ix_(stay, stay)] = base.area.distance_m[np.ix_(twins[stay], twins[stay])]
        future = future._replace(area=replace(future.area, distance_m=distance_m))
        names = [base.area.zones[t] if t >= 0 else z for z, t in zip(future.area.zones, twins, strict=True)]
        zones = tuple(sorted({*base.area.zones, *names}))
        position = {zone: number for number, zone in enumerate(zones)}
        before, after = (np.array([position[zone] for zone in ids]) for ids in (base.area.zones, names))
        return cls(zones, State(base, before, len(zones)), State(future, after, len(zones)))

    def without_diagonal(self) -> Self:
        """For base flows that do not count those who work in their own zone."""
        base, future = (
            replace(state, inputs=state.inputs._replace(given=replace(state.inputs.given, diagonal=False)))
            for state in (self.base, self.future)
        )
        return replace(self, base=base, future=future)

    def coordinates(self) -> tuple[Floats, Floats]:
        """Each zone's longitude and latitude, in the future where it has one."""
        coordinates = np.empty((2, len(self.zones)))
        for state in (self.base, self.future):
            coordinates[:, state.places] = state.area.lon, state.area.lat
        return coordinates[0], coordinates[1]


def _spacings_moved(old: Area, new: Area, twins: Integers) -> Floats:
    """For each zone of `new`, in distances to its nearest neighbour. NaN if it has no twin."""
    east = wrap(new.lon - old.lon[twins]) * np.cos(np.radians(old.lat[twins]))
    moved_m = _DEGREE_M * np.hypot(east, new.lat - old.lat[twins])
    spacings: Floats = np.where(twins >= 0, moved_m / spacing_m(old)[twins], np.nan)
    return spacings
