"""A scenario's homes or workplaces: each zone's commuters now and then, and those across the edge."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from odpipe.area import Flags, Floats
from odpipe.generation.attributes import WORKERS_PER_RESIDENT
from odpipe.generation.evidence import Side
from odpipe.generation.scenarios.comparison import Comparison
from odpipe.generation.scenarios.pivot import pivoted
from odpipe.models.inputs.pairs import residents

# Even a closed area must be able to fill new jobs from outside.
_LEAST_OUTSIDE = 1e-3
# A zone's share across the edge is judged as if it had this many more commuters, with the area's share.
_BORROWED = 8


@dataclass(frozen=True, eq=False)
class Ends:
    """One side of the matrix, for N zones and K zones outside.

    Attributes:
        inside, outside: The base's commuters, (N,) within the area and (N, K) across its edge.
        wanted: (N,) the future's sum of both, or NaN where nothing limits it.
        opened: (N,) the zones that have no commuters in the base, and get some.
        closed: Whether `wanted` are exact totals, so that nobody crosses the edge.
    """

    inside: Floats
    outside: Floats
    wanted: Floats
    opened: Flags
    closed: bool = False

    @classmethod
    def counted(cls, inside: Floats, outside: Floats, before: Floats, after: Floats) -> Self:
        """From workers or jobs. Unless the base lists commuters across the edge, they are what is left."""
        if not outside.any():
            outside = outside.copy()
            outside[:, 0] = np.maximum(before - inside, 0)
        size = inside + outside.sum(axis=1)
        wanted = _grown(size, before, after)
        return cls(inside, outside, wanted, (size == 0) & (wanted > 0))

    @property
    def size(self) -> Floats:
        """(N,) all of a zone's commuters in the base, with those across the edge."""
        size: Floats = self.inside + self.outside.sum(axis=1)
        return size

    def expected(self) -> tuple[Floats, Floats, Floats]:
        """The inside and the outside of the base, with a small zone's shares drawn towards the area's.

        The third is the outside of the future before balancing, where a new zone has the area's shares.
        """
        if self.closed:
            return self.inside, self.outside, self.outside
        size = self.size[:, None]
        parts = np.column_stack([self.inside, self.outside])
        shares = parts.sum(axis=0) / parts.sum()
        expected = (parts + _BORROWED * shares) * size / (size + _BORROWED)
        least = _LEAST_OUTSIDE / self.outside.shape[1]
        outside = expected[:, 1:] + least * size
        new = np.nan_to_num(self.wanted * self.opened)[:, None] * (shares[1:] + least)
        return expected[:, 0], outside, outside + new


def shared_growth(origins: Ends, destinations: Ends) -> float:
    """The factor by which both the usual home zone and the usual workplace grow or decline.

    It is 1 for exact totals: they have no edge, and forecast real later flows better by the model's pattern.
    """
    if origins.closed or destinations.closed:
        return 1
    factors = [
        _usual_growth(e.size, e.wanted) for e in (origins, destinations) if not np.isnan(e.wanted).any()
    ]
    return float(np.clip(1, min(factors), max(factors)))


def _usual_growth(before: Floats, after: Floats) -> float:
    """The median over zones, so that it is 1 for a plan that changes only some of them."""
    both = (before > 0) & (after > 0)
    return float(np.median(np.r_[1, after[both] / before[both]]))


def _grown(size: Floats, before: Floats, after: Floats) -> Floats:
    """As `pivoted`, but the growth that is usual among the zones is in proportion."""
    usual = max(_usual_growth(before, after), 1)
    return pivoted(usual * size, usual * before, after)


def homes(comparison: Comparison, inside: Floats, outside: Floats) -> Ends:
    """Without counts of workers, or where they stay as they are, workers follow the residents."""
    people, people_after = _residents(comparison)
    sides = (comparison.base.inputs.given.origins, comparison.future.inputs.given.origins)
    if sides[0].limits is None:
        rate = float((inside.sum() + outside.sum()) / (people.sum() or 1))
        rate = rate if outside.any() else max(rate, WORKERS_PER_RESIDENT)
        ends = Ends.counted(inside, outside, rate * people, rate * people_after)
    elif (follow := workers_follow_residents(comparison)).any():
        workers, after = _limits(comparison, sides)
        rate = float(workers.sum() / (people.sum() or 1))
        after = np.where(follow, _grown(workers, rate * people, rate * people_after), after)
        ends = Ends.counted(inside, outside, workers, after)
    else:
        ends = _given(comparison, sides, inside, outside)
    return _without_removed(comparison, ends)


def workplaces(comparison: Comparison, inside: Floats, outside: Floats) -> Ends:
    """Without counts of jobs, a zone pulls as it did, and a new one as the model says."""
    sides = (comparison.base.inputs.given.destinations, comparison.future.inputs.given.destinations)
    if sides[0].limits is not None:
        return _without_removed(comparison, _given(comparison, sides, inside, outside))
    people, people_after = _residents(comparison)
    # A zone that merely grows stays without workplaces. One whose residents are mostly new is a new town.
    opened = (inside == 0) & (people_after > 2 * _usual_growth(people, people_after) * people)
    return _without_removed(comparison, Ends(inside, outside, np.full(len(inside), np.nan), opened))


def workers_follow_residents(comparison: Comparison) -> Flags:
    """The zones in which a plan changes the residents, but leaves the workers as they were."""
    sides = (comparison.base.inputs.given.origins, comparison.future.inputs.given.origins)
    if sides[0].totals is not None or sides[0].bounds is None:
        return np.zeros(len(comparison.zones), dtype=bool)
    follow: Flags = np.equal(*_limits(comparison, sides)) & np.not_equal(*_residents(comparison))
    return follow


def _residents(comparison: Comparison) -> tuple[Floats, Floats]:
    before, after = (
        s.spread(residents(s.area).astype(np.float64)) for s in (comparison.base, comparison.future)
    )
    return before, after


def _limits(comparison: Comparison, sides: tuple[Side, Side]) -> tuple[Floats, Floats]:
    assert sides[0].limits is not None
    assert sides[1].limits is not None
    return comparison.base.spread(sides[0].limits), comparison.future.spread(sides[1].limits)


def _given(comparison: Comparison, sides: tuple[Side, Side], inside: Floats, outside: Floats) -> Ends:
    before, after = _limits(comparison, sides)
    if sides[1].totals is None:
        return Ends.counted(inside, outside, before, after)
    return Ends(inside, outside, after, (inside == 0) & (after > 0), closed=True)


def _without_removed(comparison: Comparison, ends: Ends) -> Ends:
    ends.wanted[np.setdiff1d(comparison.base.places, comparison.future.places)] = 0
    return ends
