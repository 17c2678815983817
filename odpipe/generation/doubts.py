"""How far off the model's prior is expected to be, which decides how far evidence may move it.

The deviations and shapes were chosen on the validation counties and on places abroad; see docs/evidence.md.
"""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from odpipe.area import Floats
from odpipe.compute.blocks import row_blocks
from odpipe.generation.evidence import Evidence, Side
from odpipe.generation.sampling import Misfit, Sample
from odpipe.models.correction import CalibrationConfig


class _BySide(NamedTuple):
    """A setting for a side of which nothing is known, one with workers or jobs, and one with totals."""

    unknown: float
    bounded: float
    exact: float

    def of(self, side: Side) -> float:
        if side.totals is not None:
            return self.exact
        return self.unknown if side.bounds is None else self.bounded


# Standard deviations of the log of a zone's true sum from the model's. Residents foretell a zone's outflow
# closely, but its inflow only loosely, unless its jobs are given.
_OUTFLOW, _INFLOW = _BySide(0.08, 0.05, 0), _BySide(1.05, 0.15, 0)
# The same for the total: the model's own, and one that is given or that a large survey's weights show.
_TOTAL, _KNOWN_TOTAL = 0.1, 0.02
# The negative binomial's shape for a pair under a ceiling. A smaller shape allows more scatter around the
# model, and is needed since most zones' inflows stay uncertain under a high ceiling.
_CEILING_SHAPE = _BySide(4.5, 10, 16)
# Its shape for a pair in a survey. The prior then weighs as much as this many respondents in that pair.
SURVEY_SHAPE = 20
# The most steps that the optimiser takes for a survey alone. With observed pairs it takes its usual number.
_SURVEY_ITERATIONS = 30
# A survey's estimate of the inflows' variance counts for half if it has this standard error.
_ERROR_OF_VARIANCE = 0.5
# Deviations shrink with the share of commuters who leave their zone, down to this share, so that evidence
# can still move the matrix of towns in which nearly everyone stays.
_LEAST_LEAVING = 0.2
# True flows are overdispersed: they stray from the model in lumps of commuters. A lump is this share of the
# flow that the typical commuter is in.
_LUMP = 0.1


class Doubts(NamedTuple):
    """The uncertainty of the prior, given all that is known, as standard deviations of logs.

    Attributes:
        correction: The deviations of the smooth correction.
        total: The deviation of the log of the total.
        ceiling_shape: The negative binomial's shape, for a list that is complete above a ceiling.
    """

    correction: CalibrationConfig
    total: float
    ceiling_shape: float

    @classmethod
    def of(cls, prior: Floats, given: Evidence, sample: Sample | None) -> Self:
        """Residents foretell those who stay in their zone, so errors grow with the share that leaves."""
        leaving = max(1 - float(prior.trace() / (prior.sum() or 1)), _LEAST_LEAVING)
        outflow, inflow = _OUTFLOW.of(given.origins), leaving * _INFLOW.of(given.destinations)
        if sample and given.destinations.limits is None:
            inflow = _shown_by(sample.destinations, inflow)
        # A survey sees the large flows best, so it cannot carry the errors of small ones over to them.
        usual = CalibrationConfig() if sample else _narrowed(CalibrationConfig(), leaving)
        correction = replace(
            usual,
            level=(outflow, inflow),
            shared_level=(
                usual.shared_level[0] * outflow / _OUTFLOW.unknown,
                usual.shared_level[1] * inflow / _INFLOW.unknown,
            ),
            total=_TOTAL,
            iterations=_SURVEY_ITERATIONS if given.observed is None else usual.iterations,
        )
        total = _TOTAL if given.total is None else _KNOWN_TOTAL
        if sample and sample.total and given.total is None:
            total = max(float(sample.counts.flow.sum()) ** -0.5, _KNOWN_TOTAL)
        return cls(correction, total, _CEILING_SHAPE.of(given.destinations) / leaving**2)


def _shown_by(misfit: Misfit, deviation: float) -> float:
    """A survey itself shows how far off the inflows are, if it is large enough."""
    trust = 1 / (1 + (misfit.error / _ERROR_OF_VARIANCE) ** 2)
    shown = np.log1p(max(misfit.variance, 0) + misfit.error)
    return float(np.sqrt(trust * shown + (1 - trust) * deviation**2))


def _narrowed(config: CalibrationConfig, factor: float) -> CalibrationConfig:
    """With every deviation of the pattern scaled by `factor`. Those of the zones' sums are set apart."""
    return replace(
        config,
        decay=(factor * config.decay[0], factor * config.decay[1]),
        affinity=(factor * config.affinity[0], factor * config.affinity[1]),
        inside=factor * config.inside,
        shared_decay=factor * config.shared_decay,
        shared_affinity=factor * config.shared_affinity,
        overall=factor * config.overall,
    )


def relevance(prior: Floats, expected: Floats, shape: float) -> Floats:
    """Quasi-likelihood weights, up to 1, for pairs with these `expected` flows.

    Between the towns of a country, nearly all pairs are far apart and nearly empty. As Poisson counts they
    would outvote the few that hold the commuters, of whose errors they say little.
    """
    logs = sum(float(np.vdot(prior[rows], np.log1p(prior[rows]))) for rows in row_blocks(len(prior)))
    lump = 1 + _LUMP * np.expm1(logs / prior.sum())
    weights: Floats = (shape + expected) / (shape * lump + expected)
    return weights
