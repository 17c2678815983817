"""Signs that the numbers in a list of observed pairs are not true flows.

Zeros may stand for suppressed cells, and flows may be a sample's counts, either raw or expanded by weights.
Kept as they are, both would give a plausible and wrong matrix.
"""

import numpy as np

from odpipe.area import Floats
from odpipe.errors import InputError
from odpipe.generation.evidence import Pairs
from odpipe.generation.listing import KINDS, even_kinds

# Weights are written with few digits, so their multiples may be off by this share of one weight.
_STEP_TOLERANCE = 0.02
# True counts of 1 and 2 are common, so a smallest flow up to this is no sign of a cut or of a weight.
_SMALL_COUNT = 2
# This many flows under twice the smallest, with none below it, show a cut.
_ABRUPT_START = 10

# Fewer flows than this may look like a sample by chance.
_FEWEST_TO_REFUSE = 30
# Raw counts are judged on the pairs that the model expects to be largest: a tenth, and at least this many.
_FEWEST_LARGE_PAIRS = 10
# The model is seldom five times too high on those, whereas a sample has a few percent of the commuters.
_LEAST_SHARE_OF_EXPECTED = 0.2
# All whole numbers are multiples of 1, so only steps above this can be a respondent's weight.
_LEAST_WEIGHT = 1.5
# Agencies round to as much as this. Larger steps are more often a respondent's weight.
_LARGEST_ROUNDING = 10
# Flows count as bunched if their lowest tenth spans this many times the range of the next tenth.
_BUNCHING = 1.3
# A pair counts as nearly empty if one respondent's weight is over this many times its expected flow.
_NEARLY_EMPTY = 6
# An expanded sample has about the expected sum in such pairs, and true flows of that size have next to none.
# Above these shares of it, flows in steps or bunched flows are taken for a sample.
_STRAYS_IF_IN_STEPS, _STRAYS_IF_BUNCHED = 0.4, 0.3


def in_steps(flow: Floats) -> bool:
    """Whether all of these positive flows are multiples of the smallest."""
    steps = flow / flow.min()
    return bool(np.abs(steps - np.round(steps)).max() < _STEP_TOLERANCE)


def zeros_are_suppressed(observed: Pairs) -> bool:
    """Whether a whole matrix has zeros and then a gap, after which flows start too abruptly for chance."""
    origins, destinations = (len(np.unique(end)) for end in (observed.origin, observed.destination))
    positive = observed.flow[observed.flow > 0]
    if len(observed.flow) < origins * (destinations - 1) or len(positive) in (0, len(observed.flow)):
        return False
    least = positive.min()
    abrupt = (positive < 2 * least).sum() >= _ABRUPT_START
    return bool(least > _SMALL_COUNT and abrupt and not in_steps(positive))


def refuse_sample(expected: Floats, listed: Pairs) -> None:
    """Raise if the positive flows that are `listed` look like a sample's, beside the (N, N) `expected`."""
    if len(listed.flow) < _FEWEST_TO_REFUSE:
        return
    if sign := _raw_counts(expected, listed) or _expanded_counts(expected, listed):
        raise InputError(
            f"The observed flows look like {sign}. Give the file to --survey, which allows for sampling "
            "error. If these are true flows, say how the pairs were chosen with --observed-kind "
            f"{'|'.join(KINDS)}."
        )


def _raw_counts(expected: Floats, listed: Pairs) -> str | None:
    """The sign for a message, if the flows are far too small."""
    model = expected[listed.origin, listed.destination]
    large = np.argsort(model)[-max(_FEWEST_LARGE_PAIRS, len(model) // 10) :]
    if (share := listed.flow[large].sum() / model[large].sum()) < _LEAST_SHARE_OF_EXPECTED:
        return f"a sample's raw counts: they are {share:.0%} of what the same pairs should have"
    return None


def _expanded_counts(expected: Floats, listed: Pairs) -> str | None:
    """The sign for a message, if the flows are lumps of a respondent's weight, even between far zones."""
    flow = listed.flow
    # In a sample, most small flows are one respondent, so the 20th percentile is about the usual weight.
    least, tenth, weight = np.quantile(flow, [0, 0.1, 0.2])
    empty = weight / _NEARLY_EMPTY
    in_empty_pairs = flow[expected[listed.origin, listed.destination] < empty].sum()
    # The two added weights keep a single stray respondent from deciding.
    strays = in_empty_pairs / (expected.sum(where=expected < empty) + 2 * weight)
    if (
        least > _LEAST_WEIGHT
        and in_steps(flow)
        and (least > _LARGEST_ROUNDING or strays > _STRAYS_IF_IN_STEPS)
    ):
        return f"an expanded sample: all are multiples of {least:,.6g}"
    # True flows are the more common the smaller they are, whereas weights gather around their mean.
    bunched = tenth - least > _BUNCHING * (weight - tenth) + 1
    too_large = least > _SMALL_COUNT or weight > _LARGEST_ROUNDING
    if bunched and too_large and strays > _STRAYS_IF_BUNCHED and not even_kinds(listed, len(expected)):
        return f"an expanded sample: pairs that should be nearly empty have about {weight:,.0f} each"
    return None
