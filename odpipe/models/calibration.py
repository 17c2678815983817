"""Correct a predicted OD matrix with the flows that are known for a random sample of its pairs.

Known flows are negative binomial counts around the means of `odpipe.models.correction`.
"""

from typing import NamedTuple

import numpy as np

from odpipe.area import Area, Floats, Integers
from odpipe.compute.blocks import row_blocks
from odpipe.models.correction import CalibrationConfig, corrected

_FEWEST_EXPECTED_PAIRS = 2.0
_MOST_LISTED = 0.95


class _KnownPairs(NamedTuple):
    origin: Integers
    destination: Integers
    flow: Floats
    shape: float
    zeros_listed: bool

    def loss(self, log_mean: Floats) -> tuple[float, Floats]:
        loss, gradient = count_loss(log_mean, self.flow, self.shape)
        if not self.zeros_listed:
            # The loss of a count of 0 is the negative log of its chance.
            empty, slope = count_loss(log_mean, 0, self.shape)
            loss += np.log(-np.expm1(-empty))
            gradient += slope * np.exp(-empty) / -np.expm1(-empty)
        return float(loss.sum()), gradient

    def information(self, log_mean: Floats) -> Floats:
        return 1 / (1 / (self.flow + 0.5) + 1 / self.shape)


def calibrate(
    area: Area,
    prior: Floats,
    origin_index: Integers,
    destination_index: Integers,
    flow: Floats,
    config: CalibrationConfig | None = None,
) -> Floats:
    """A new matrix of `prior`'s type, in which the known pairs have their `flow` and the rest follow them.

    If no known flow is below 1, they are taken for a list that leaves out its zeros, and so say less about
    the level than a random sample would. Other zeros of `prior` stay zero.

    Args:
        prior: (N, N) predicted commuters, in the order of the area's zones.
        origin_index, destination_index: (K,) positions of the zones of K distinct pairs.
        flow: (K,) commuters on those pairs.
    """
    flows = np.array(prior, dtype=np.result_type(prior.dtype, np.float32))
    flow = np.asarray(flow, dtype=np.float64)
    usable = flows[origin_index, destination_index] > 0
    if usable.any():
        config = config or CalibrationConfig()
        origin, destination = np.asarray(origin_index)[usable], np.asarray(destination_index)[usable]
        known = _KnownPairs(origin, destination, flow[usable], config.dispersion, bool(flow.min() < 1))
        flows = corrected(area, prior, known, config)
        if not known.zeros_listed:
            discount_unlisted(flows, origin, destination)
    flows[origin_index, destination_index] = flow
    return flows


def discount_unlisted(flows: Floats, origin: Integers, destination: Integers) -> None:
    """Lower (N, N) `flows` in place, given a list of pairs that leaves out its zeros.

    The more of a zone's non-zero pairs the list holds, the likelier it is that its other pairs are zero.
    """
    size = len(flows)
    expected = np.full((2, size), _FEWEST_EXPECTED_PAIRS)
    for rows in row_blocks(size):
        non_zero = -np.expm1(-flows[rows])
        expected[0, rows] += non_zero.sum(axis=1)
        expected[1] += non_zero.sum(axis=0)
    listed = np.minimum(
        [np.bincount(end, minlength=size) for end in (origin, destination)] / expected, _MOST_LISTED
    )
    for rows in row_blocks(size):
        share = np.maximum(listed[0, rows, None], listed[1]).astype(flows.dtype)
        flows[rows] *= (1 - share) / (1 + share * np.expm1(-flows[rows]))


def count_loss(log_mean: Floats, count: Floats | float, shape: float) -> tuple[Floats, Floats]:
    """The negative binomial's negative log-likelihoods, up to a constant, and their slopes in `log_mean`."""
    log_odds = np.clip(log_mean.astype(np.float64), -30, 100) - np.log(shape)
    odds = np.exp(log_odds)
    return (count + shape) * np.log1p(odds) - count * log_odds, (count + shape) * odds / (1 + odds) - count
