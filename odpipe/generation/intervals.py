"""80% intervals: where the true flow lay, on unseen places of the same kind, at such a prediction."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from odpipe.area import Floats, Integers
from odpipe.generation.evidence import Evidence
from odpipe.generation.listing import Listing
from odpipe.generation.projection import DistrictFlows


def _ends(curve: Floats, expected: Floats) -> tuple[Floats, Floats]:
    """`curve` has the rows flow, low and high. Past the largest flows, it keeps its relative width."""
    curve = np.column_stack([np.zeros(3), curve, curve[:, -1] * 1e9])
    low, high = (np.interp(expected, curve[0], end) for end in curve[1:])
    return low, high


@dataclass(frozen=True, eq=False)
class Intervals:
    """Called with arrays of origins and destinations, it gives `low` and `high` of those pairs.

    Attributes:
        expected: The (N, N) flows. With an `external_curve`, a last row and column hold the outside.
        most_from, most_to: What no flow from a zone, and none to it, can exceed.
    """

    expected: Floats
    curve: Floats
    external_curve: Floats | None
    most_from: Floats
    most_to: Floats
    total: float | None
    listing: Listing | None
    districts: DistrictFlows | None

    @classmethod
    def around(
        cls,
        expected: Floats,
        curve: Floats,
        external_curve: Floats | None,
        given: Evidence,
        listing: Listing | None = None,
    ) -> Self:
        """Intervals from curves as `Measured.curve` gives them, cut to what the evidence leaves possible."""
        everything = np.full(len(expected), np.inf if given.total is None else given.total)
        if external_curve is not None:
            return cls(
                expected,
                curve,
                external_curve,
                expected.sum(axis=1),
                expected.sum(axis=0),
                None,
                listing,
                given.districts,
            )
        most_from, most_to = (
            everything if side.limits is None else np.minimum(side.limits, everything)
            for side in (given.origins, given.destinations)
        )
        return cls(expected, curve, None, most_from, most_to, given.total, listing, given.districts)

    def _under_ceilings(self, high: Floats, origin: Integers, destination: Integers) -> Floats:
        """No pair exceeds its districts' flow or, if it is absent from a list, its ceiling."""
        last = len(self.expected) - 1 - (self.external_curve is not None)
        inside = (origin <= last) & (destination <= last)
        origin, destination = np.minimum(origin, last), np.minimum(destination, last)
        if self.listing:
            high = np.where(inside, np.minimum(high, self.listing.ceiling(origin, destination)), high)
        if self.districts:
            district, flows = self.districts
            high = np.where(inside, np.fmin(high, flows[district[origin], district[destination]]), high)
        return high

    def __call__(self, origin: Integers, destination: Integers) -> tuple[Floats, Floats]:
        expected = self.expected[origin, destination]
        low, high = _ends(self.curve, expected)
        most_from, most_to = self.most_from[origin], self.most_to[destination]
        if self.external_curve is not None:
            outside = len(self.expected) - 1
            low, high = np.where(
                (origin == outside) | (destination == outside),
                _ends(self.external_curve, expected),
                (low, high),
            )
            # The outside has room for any number.
            most_from, most_to = (
                np.where(origin == outside, most_to, most_from),
                np.where(destination == outside, most_from, most_to),
            )
        if self.total is not None:
            # What the other rows and columns have no room for must be in this cell.
            elsewhere = (self.most_from.sum() - most_from) + (self.most_to.sum() - most_to)
            low = np.clip(self.total - elsewhere, low, np.maximum(expected, low))
        if self.listing or self.districts:
            high = self._under_ceilings(high, origin, destination)
        return low, np.minimum(high, np.minimum(most_from, most_to))
