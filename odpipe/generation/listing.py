"""How the pairs of a table of observed flows were chosen, which says what its absent pairs are.

A list of the largest flows, or a table whose small cells are suppressed, leaves out only what is below its
smallest flow. A list of random pairs says nothing of the others. The model tells them apart: the first kind
has nearly all the pairs that it expects to be far above that flow.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from odpipe.area import Floats, Integers
from odpipe.compute.blocks import row_blocks
from odpipe.errors import InputError
from odpipe.generation.evidence import Evidence, Pairs

RANDOM, WITHIN = "random", "within"
KINDS = {
    "largest": "all flows of {least} or more, so absent pairs are smaller",
    WITHIN: "all flows of {least} or more between the zones that it has, so the other zones are unknown",
    "by-origin": "the largest flows from each origin that it has, so their other pairs are smaller",
    "by-destination": "the largest flows to each destination that it has, so their other pairs are smaller",
    RANDOM: "some pairs among many, so absent pairs are unknown",
}

_FEWEST_PAIRS = 5
# Bins of log(expected flow / smallest listed flow), and the curves of being listed that are tried on them.
_BINS = np.arange(-12, 8, 0.2)
_SHIFTS, _SLOPES = np.arange(-2, 2.01, 0.1), np.array([1.1, 1.4, 1.8, 2.4, 3.2, 4.5])
_SHARES_LISTED = np.r_[1, 0.95, 0.9 * 0.8 ** np.arange(40)]
# How far the log of the model's total may be off, as a standard deviation.
_LEVEL_DEVIATION = 0.4
# How much better, in log-likelihood, a part of the large flows may explain a list than all of them do. The
# model's own errors add to that with the root of the pairs; more is forgiven where the list's form is a sign.
_MARGIN, _PLAIN, _WITH_A_FLOOR, _WITH_EVEN_LENGTHS = 4, 0.5, 2.5, 12
# In lists longer than this, what the model gets wrong everywhere grows with the pairs, and not their root.
_LONG_LIST = 300
_MOST_ORIGINS = 400
# A pair that is expected at this multiple of a list's smallest flow is seldom below it.
_SURELY_LISTED = 2.5
# Up to this share of the zones may be prisons or barracks, whose residents do not commute.
_ODD_ZONES = 0.04

# This many flows just above the smallest, with none below it, show a cut.
_ABRUPT_START = 10
_FEWEST_TO_REFUSE = 30
_LEAST_SHARE_OF_EXPECTED = 0.2
# Agencies round to as much as this. Larger steps are more often a respondent's weight.
_LARGEST_ROUNDING = 10


@dataclass(frozen=True, eq=False)
class Listing:
    """An absent pair is below its origin's and its destination's ceiling. `WITHIN` needs both to be finite.

    Attributes:
        least: The smallest flow that is listed and not 0.
        diagonal: Whether the ceilings hold inside zones, which many lists leave out.
    """

    kind: str
    least: float
    from_origin: Floats
    to_destination: Floats
    diagonal: bool

    @classmethod
    def of_kind(cls, kind: str, observed: Pairs, size: int) -> Self:
        origin, destination, flow = observed
        positive = np.where(flow > 0, flow, np.inf)
        from_origin, to_destination = np.full((2, size), np.inf)
        if kind == "largest":
            from_origin[:] = positive.min()
        elif kind == WITHIN:
            from_origin[origin] = to_destination[origin] = to_destination[destination] = positive.min()
        elif kind == "by-origin":
            np.minimum.at(from_origin, origin, positive)
        elif kind == "by-destination":
            np.minimum.at(to_destination, destination, positive)
        return cls(
            kind, float(positive.min()), from_origin, to_destination, bool((origin == destination).any())
        )

    def among(self, index: Integers, size: int) -> Self:
        """For an area of `size` zones, in which these stand at `index`."""
        ceilings = np.full((2, size), np.inf)
        ceilings[:, index] = self.from_origin, self.to_destination
        return replace(self, from_origin=ceilings[0], to_destination=ceilings[1])

    @property
    def meaning(self) -> str:
        if self.kind == "largest" and self.least <= 1:
            return "all flows, so absent pairs are 0"
        return KINDS[self.kind].format(least=f"{self.least:,.6g}")

    def ceiling(self, origin: Integers, destination: Integers) -> Floats:
        """For the pairs of two arrays that broadcast against each other."""
        combine = np.maximum if self.kind == WITHIN else np.minimum
        ceiling = combine(self.from_origin[origin], self.to_destination[destination])
        return ceiling if self.diagonal else np.where(origin == destination, np.inf, ceiling)


def read_listing(expected: Floats, given: Evidence) -> Listing:
    """The kind that the user named, or else the first that agrees with the `expected` flows."""
    observed, size = given.observed, len(expected)
    assert observed is not None
    if given.observed_kind is not None:
        return Listing.of_kind(given.observed_kind, observed, size)
    positive = observed.where(observed.flow > 0)
    if len(positive.flow) >= _FEWEST_TO_REFUSE:
        _refuse_sample(expected, positive)
    for kind, forgiven in _candidates(expected, positive):
        listing = Listing.of_kind(kind, observed, size)
        count = len(positive.flow)
        if _misfit(listing, expected, positive) < _MARGIN + forgiven * max(
            count**0.5, count / _LONG_LIST**0.5
        ):
            return listing
    return Listing.of_kind(RANDOM, observed, size)


def _lengths(listed: Pairs) -> dict[str, Integers]:
    """How many pairs each origin and each destination of the list has."""
    ends = {"by-origin": listed.origin, "by-destination": listed.destination}
    return {kind: np.unique(end, return_counts=True)[1] for kind, end in ends.items()}


def _even_kinds(listed: Pairs, size: int) -> list[str]:
    """Those by which nearly every zone has the same few pairs, but for ties."""
    lengths = _lengths(listed)
    usual = {kind: np.median(counts) for kind, counts in lengths.items()}
    alike = {kind: np.abs(counts - usual[kind]) <= (usual[kind] > 2) for kind, counts in lengths.items()}
    return [kind for kind in lengths if alike[kind].sum() > 0.75 * size and max(usual.values()) < size / 2]


def _candidates(expected: Floats, listed: Pairs) -> Iterator[tuple[str, float]]:
    """The kinds that the list's form allows, the likeliest first, with the misfit that is forgiven."""
    if len(listed.flow) < _FEWEST_PAIRS:
        return
    size = len(expected)
    yield from ((kind, _WITH_EVEN_LENGTHS) for kind in _even_kinds(listed, size))
    # The floor is a sign if random pairs would have had several flows below it.
    some = expected[:: -(-size // _MOST_ORIGINS)]
    below = np.average(some < listed.flow.min() - 1, weights=-np.expm1(-some) + 1e-30) * len(listed.flow)
    kind = WITHIN if _leaves_out_zones(expected, listed) else "largest"
    yield kind, _WITH_A_FLOOR if below > _MARGIN else _PLAIN
    # Whole rows or columns, for some zones.
    for kind, counts in sorted(_lengths(listed).items(), key=lambda item: -np.median(item[1])):
        if np.median(counts) >= _FEWEST_PAIRS and len(counts) < size:
            yield kind, _PLAIN


def _leaves_out_zones(expected: Floats, listed: Pairs) -> bool:
    """Whether the list lacks origins that should be in it, and too many to be prisons or barracks."""
    origin, destination = np.nonzero(expected > _SURELY_LISTED * max(listed.flow.min(), _FEWEST_PAIRS))
    if not (listed.origin == listed.destination).any():
        origin = origin[origin != destination]
    return len(np.setdiff1d(origin, listed.origin)) >= max(_FEWEST_PAIRS, _ODD_ZONES * len(expected))


def _binned(listing: Listing, expected: Floats, origin: Integers, destination: Integers) -> Integers:
    ceiling, flow = listing.ceiling(origin, destination), expected[origin, destination]
    covered = np.isfinite(ceiling) & (flow > 0)
    excess = np.log(flow[covered] / np.maximum(ceiling[covered] - 0.5, 0.5))
    bins = np.clip((excess - _BINS[0]) / (_BINS[1] - _BINS[0]) + 0.5, 0, len(_BINS) - 1).astype(int)
    return np.bincount(bins, minlength=len(_BINS))


def _misfit(listing: Listing, expected: Floats, listed: Pairs) -> float:
    """A likelihood ratio. A pair passes its ceiling by a logistic curve, and is then listed by chance."""
    zones = np.arange(len(expected))
    every = sum(_binned(listing, expected, zones[rows, None], zones) for rows in row_blocks(len(zones)))
    present = _binned(listing, expected, listed.origin, listed.destination)
    passes = 1 / (1 + np.exp(-_SLOPES[:, None, None] * (_BINS + _SHIFTS[:, None])))
    chance = _SHARES_LISTED[:, None, None, None] * np.clip(passes, 1e-9, 0.999)
    fit = (
        np.log(chance) @ present
        + np.log1p(-chance) @ (every - present)
        - (_SHIFTS / _LEVEL_DEVIATION) ** 2 / 2
    )
    best = fit.max(axis=(1, 2))
    return float(best.max() - best[0])


def in_steps(flow: Floats) -> bool:
    """Whether all of these positive flows are multiples of the smallest."""
    steps = flow / flow.min()
    return bool(np.abs(steps - np.round(steps)).max() < 0.02)


def zeros_are_suppressed(observed: Pairs) -> bool:
    """Whether a whole matrix has zeros and then a gap, after which flows start too abruptly for chance."""
    origins, destinations = (len(np.unique(end)) for end in (observed.origin, observed.destination))
    positive = observed.flow[observed.flow > 0]
    if len(observed.flow) < origins * (destinations - 1) or len(positive) in (0, len(observed.flow)):
        return False
    least = positive.min()
    return bool(least > 2 and (positive < 2 * least).sum() >= _ABRUPT_START and not in_steps(positive))


def _refuse_sample(expected: Floats, listed: Pairs) -> None:
    """A sample's counts are far too small. Expanded, they are lumps of one weight, even far away."""
    flow, model = listed.flow, expected[listed.origin, listed.destination]
    large = np.argsort(model)[-max(10, len(model) // 10) :]
    least, tenth, fifth = np.quantile(flow, [0, 0.1, 0.2])
    # Real flows are the more common the smaller they are, whereas weights gather around their mean.
    bunched = tenth - least > 1.3 * (fifth - tenth) + 1 and (least > 2 or fifth > _LARGEST_ROUNDING)
    # In pairs that expect a small part of one lump, a sample still has about the expected sum.
    lumps = flow[model < fifth / 6].sum() / (expected.sum(where=expected < fifth / 6) + 2 * fifth)
    if (share := flow[large].sum() / model[large].sum()) < _LEAST_SHARE_OF_EXPECTED:
        sign = f"a sample's raw counts: they are {share:.0%} of what the same pairs should have"
    elif least > 1.5 and in_steps(flow) and (least > _LARGEST_ROUNDING or lumps > 0.4):
        sign = f"an expanded sample: all are multiples of {least:,.6g}"
    elif bunched and lumps > 0.3 and not _even_kinds(listed, len(expected)):
        sign = f"an expanded sample: pairs that should be nearly empty have about {fifth:,.0f} each"
    else:
        return
    raise InputError(
        f"The observed flows look like {sign}. Give the file to --survey, which allows for sampling error. "
        f"If these are true flows, say how the pairs were chosen with --observed-kind {'|'.join(KINDS)}."
    )
