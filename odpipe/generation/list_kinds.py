"""Tell how a list of observed pairs was chosen, by comparing it with the model's expected flows.

A complete list has nearly all the pairs that are expected far above its smallest flow, and a random one has
only a share of them. Each kind of complete list is tested against that alternative by a likelihood ratio.
"""

from collections.abc import Iterator

import numpy as np

from odpipe.area import Floats, Integers
from odpipe.compute.blocks import row_blocks
from odpipe.generation.evidence import Evidence, Pairs
from odpipe.generation.list_defects import refuse_sample
from odpipe.generation.listing import RANDOM, WITHIN, Listing, even_kinds, pairs_per_zone

# Fewer flows than this show no pattern, whether in a whole list or in one zone's part of it.
_FEWEST_PAIRS = 5

# The likelihood is taken over these bins of log(expected flow / ceiling).
_BINS = np.arange(-12, 8, 0.2)
# A pair passes its ceiling by a logistic curve. Its shift is the error of the model's total, and its slope
# is the steeper the better the model knows single pairs. Both are found by a grid search.
_SHIFTS, _SLOPES = np.arange(-2, 2.01, 0.1), np.array([1.1, 1.4, 1.8, 2.4, 3.2, 4.5])
# The standard deviation of the Gaussian prior on that shift.
_LEVEL_DEVIATION = 0.4
# No pair is certain to pass or to fail, or a single surprise would decide the test.
_CHANCE_RANGE = (1e-9, 0.999)
# The shares of the passing pairs that a list may hold. The first is that of a complete list.
_SHARES_LISTED = np.r_[1, 0.95, 0.9 * 0.8 ** np.arange(40)]

# A list counts as complete unless a smaller share fits it better by this much, in log-likelihood.
_MARGIN = 4
# The model's own errors add to that margin, by these amounts times the root of the number of pairs. More is
# forgiven where the list's form is a sign itself: no small flows, or equally many pairs for each zone.
_FORGIVEN, _FORGIVEN_WITH_A_FLOOR, _FORGIVEN_WITH_EVEN_LENGTHS = 0.5, 2.5, 12
# In lists longer than this, what the model gets wrong everywhere grows with the pairs, and not their root.
_LONG_LIST = 300
# A list has a floor if as many random pairs would have had more than this number of flows below it.
_FLOWS_BELOW_A_FLOOR = 4
# That number is estimated from at most this many origins, to save time.
_MOST_ORIGINS = 400

# A pair that is expected at this multiple of a list's smallest flow is seldom below it.
_SURELY_LISTED = 2.5
# Up to this share of the zones may be prisons or barracks, whose residents do not commute.
_ODD_ZONES = 0.04


def read_listing(expected: Floats, given: Evidence) -> Listing:
    """The kind that the user named, or else the first that agrees with the (N, N) `expected` flows."""
    observed, size = given.observed, len(expected)
    assert observed is not None
    if given.observed_kind is not None:
        return Listing.of_kind(given.observed_kind, observed, size)
    positive = observed.where(observed.flow > 0)
    refuse_sample(expected, positive)
    count = len(positive.flow)
    model_error = max(count**0.5, count / _LONG_LIST**0.5)
    for kind, forgiven in _candidates(expected, positive):
        listing = Listing.of_kind(kind, observed, size)
        if _misfit(listing, expected, positive) < _MARGIN + forgiven * model_error:
            return listing
    return Listing.of_kind(RANDOM, observed, size)


def _candidates(expected: Floats, listed: Pairs) -> Iterator[tuple[str, float]]:
    """The kinds that the list's form allows, the likeliest first, with the misfit that is forgiven."""
    if len(listed.flow) < _FEWEST_PAIRS:
        return
    size = len(expected)
    yield from ((kind, _FORGIVEN_WITH_EVEN_LENGTHS) for kind in even_kinds(listed, size))
    kind = WITHIN if _leaves_out_zones(expected, listed) else "largest"
    yield kind, _FORGIVEN_WITH_A_FLOOR if _has_floor(expected, listed) else _FORGIVEN
    # Whole rows or columns, for some zones.
    for kind, counts in sorted(pairs_per_zone(listed).items(), key=lambda item: -np.median(item[1])):
        if np.median(counts) >= _FEWEST_PAIRS and len(counts) < size:
            yield kind, _FORGIVEN


def _has_floor(expected: Floats, listed: Pairs) -> bool:
    """Whether a random draw of pairs with commuters would have had several below the smallest listed flow."""
    some = expected[:: -(-len(expected) // _MOST_ORIGINS)]
    has_commuters = -np.expm1(-some) + 1e-30
    share_below = np.average(some < listed.flow.min() - 1, weights=has_commuters)
    return bool(share_below * len(listed.flow) > _FLOWS_BELOW_A_FLOOR)


def _leaves_out_zones(expected: Floats, listed: Pairs) -> bool:
    """Whether the list lacks origins that should be in it, and too many to be prisons or barracks."""
    origin, destination = np.nonzero(expected > _SURELY_LISTED * max(float(listed.flow.min()), _FEWEST_PAIRS))
    if not (listed.origin == listed.destination).any():
        origin = origin[origin != destination]
    return len(np.setdiff1d(origin, listed.origin)) >= max(_FEWEST_PAIRS, _ODD_ZONES * len(expected))


def _binned(listing: Listing, expected: Floats, origin: Integers, destination: Integers) -> Integers:
    """How many of these pairs lie in each of `_BINS`. Half a commuter is the correction for continuity."""
    ceiling, flow = listing.ceiling(origin, destination), expected[origin, destination]
    covered = np.isfinite(ceiling) & (flow > 0)
    excess = np.log(flow[covered] / np.maximum(ceiling[covered] - 0.5, 0.5))
    bins = np.clip((excess - _BINS[0]) / (_BINS[1] - _BINS[0]) + 0.5, 0, len(_BINS) - 1).astype(int)
    return np.bincount(bins, minlength=len(_BINS))


def _misfit(listing: Listing, expected: Floats, listed: Pairs) -> float:
    """The log-likelihood ratio of the best of `_SHARES_LISTED` to a complete list. It is 0 or more."""
    zones = np.arange(len(expected))
    every = sum(_binned(listing, expected, zones[rows, None], zones) for rows in row_blocks(len(zones)))
    present = _binned(listing, expected, listed.origin, listed.destination)
    passes = 1 / (1 + np.exp(-_SLOPES[:, None, None] * (_BINS + _SHIFTS[:, None])))
    chance = _SHARES_LISTED[:, None, None, None] * np.clip(passes, *_CHANCE_RANGE)
    fit = (
        np.log(chance) @ present
        + np.log1p(-chance) @ (every - present)
        - (_SHIFTS / _LEVEL_DEVIATION) ** 2 / 2
    )
    best = fit.max(axis=(1, 2))
    return float(best.max() - best[0])
