"""A survey as counts of respondents by pair, and the chance that a commuter had of being among them."""

from typing import NamedTuple, Self

import numpy as np

from odpipe.area import Floats, Integers
from odpipe.generation.evidence import Evidence, Pairs, Side
from odpipe.generation.projection import sums_by

# Weights expand to the whole area if their sum is within this factor of the model's total.
_FURTHEST_TOTAL = 5
# Weights with a smaller mean only balance the sample, and say nothing of the total.
_LEAST_EXPANSION = 1.5
# An origin's usual weight starts from the survey's, as if that were seen this many times.
_PRIOR_RESPONDENTS = 5
# The variance of the sampling rate between zones above which a survey covers only a part of the area.
_MOST_UNEVENNESS = 0.1
# Variances of the factors by which the model misses a zone's sum: without counts, and at most with jobs.
_DOUBT_OF_OUTFLOWS, _DOUBT_OF_JOBS = 0.15, 0.3


class Misfit(NamedTuple):
    """Respondents by zone. `variance` is that of the zones' true factors on `expected`, with its `error`."""

    seen: Floats
    expected: Floats
    variance: float
    error: float

    @classmethod
    def of(cls, zone: Integers, counts: Floats, expected: Floats) -> Self:
        """By moments, in which no zone counts for much more than a typical one."""
        seen, expected = sums_by(zone, counts, len(expected)), expected * (counts.sum() / expected.sum())
        weight = (expected + np.average(expected, weights=expected)) ** -2
        excess = weight * ((seen - expected) ** 2 - seen) / (weight @ expected**2)
        return cls(seen, expected, float(excess.sum()), float(excess.std() * len(excess) ** 0.5))

    def coverage(self, doubt: float) -> tuple[Floats, float]:
        """Factors on the zones' sampling rates, and their variance: the misfit that cannot be the model's.

        So a survey of some zones only, or with a quota for each, does not move commuters to where it asked.
        """
        variance = max(self.variance - 2 * self.error - doubt, 0)
        return (self.seen * variance + 1) / (self.expected * variance + 1), variance


class Sample(NamedTuple):
    """A pair expects its flow times both its zones' rates, times one factor that is not known.

    Attributes:
        counts: Distinct pairs. Unequal weights make them effective counts, which need not be whole.
        total: The commuters that the weights stand for, or None if they do not say.
        even: Whether the respondents are spread over the zones as the commuters are.
        destinations: How far the respondents' workplaces are from the expected ones.
    """

    counts: Pairs
    origin_rate: Floats
    destination_rate: Floats
    total: float | None
    even: bool
    destinations: Misfit

    @classmethod
    def of(cls, expected: Floats, given: Evidence) -> Self:
        """`expected` meets the totals that are `given`."""
        assert given.survey is not None
        size, ((origin, destination, weight), respondents) = len(expected), given.survey
        # One over Kish's effective weight, since strata are mostly places of residence.
        squares, start = weight**2 / respondents, _PRIOR_RESPONDENTS / respondents.sum()
        summed, squared = (
            np.bincount(origin, values, size) + start * values.sum() for values in (weight, squares)
        )
        rate = summed / squared
        cells, members = np.unique(origin.astype(np.int64) * size + destination, return_inverse=True)
        origin, destination = np.divmod(cells, size)
        counts = Pairs(origin, destination, np.bincount(members, weight) * rate[origin])

        origins = Misfit.of(origin, counts.flow, rate * expected.sum(axis=1))
        by_origin, uneven_origins = origins.coverage(_doubt(given.origins, _DOUBT_OF_OUTFLOWS))
        destinations = Misfit.of(destination, counts.flow, rate * by_origin @ expected)
        by_destination, uneven_destinations = destinations.coverage(_doubt(given.destinations, np.inf))
        even = max(uneven_origins, uneven_destinations) <= _MOST_UNEVENNESS
        total = float(weight.sum())
        expands = total > _LEAST_EXPANSION * respondents.sum() and abs(
            np.log(total / expected.sum())
        ) < np.log(_FURTHEST_TOTAL)
        return cls(
            counts, rate * by_origin, by_destination, total if expands and even else None, even, destinations
        )

    def rate(self, origin: Integers, destination: Integers) -> Floats:
        """The pairs' relative sampling rates, for two arrays that broadcast against each other."""
        return self.origin_rate[origin] * self.destination_rate[destination]


def _doubt(side: Side, unknown: float) -> float:
    """The most that the model's own errors add to the variance of these sums."""
    return (
        0 if side.totals is not None else unknown if side.bounds is None else min(unknown / 4, _DOUBT_OF_JOBS)
    )
