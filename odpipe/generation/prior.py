"""The model's matrix for an area, before the evidence about its flows corrects it."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from odpipe.area import Area, Flags, Floats
from odpipe.errors import FitError
from odpipe.generation.balancing import BalanceError, balance
from odpipe.generation.costs import CostScale
from odpipe.generation.evidence import Evidence, Side
from odpipe.models.base import Model
from odpipe.models.inputs.margins import Margin
from odpipe.models.inputs.pairs import residents

# No pair is ruled out by the model alone, or some totals could not be met.
_SMALLEST_FLOW = 1e-9
# A zone that the evidence leaves empty keeps this much of its sums, so that the model gives it a pattern.
_SHARE_KEPT = 1e-3
# The relative error that the second prior's sums may keep.
_ROUGHLY = 1e-3


def prior(model: Model[Any], area: Area, given: Evidence, scale: CostScale | None = None) -> Floats:
    """(N, N) in float64, and 0 just where a pair is unreachable or `given` leaves out the diagonal.

    The model sees the totals, workers, jobs and costs in `given`, but only `estimate` meets the totals.
    `scale` is by default that of these costs; two skims that are to be compared must share one.
    """
    if given.costs is None:
        matrix = _predict(model, area, given)
    else:
        distance_m = (scale or CostScale.of(area, given.costs)).distances_m(given.costs)
        unreachable = np.isinf(distance_m)
        np.copyto(distance_m, area.distance_m, where=unreachable)
        matrix = _predict(model, replace(area, distance_m=distance_m), given)
        _divert(matrix, unreachable)
    if not given.diagonal:
        np.fill_diagonal(matrix, 0)
    if given.origins.limits is None:
        balance(matrix, rows=residents(area))
    if not hasattr(model, "predict_within"):
        _set_shares(matrix, given)
    return matrix


def second_prior(model: Model[Any], area: Area, given: Evidence, first: Floats, flows: Floats) -> Floats:
    """The `first` prior's sums, in the pattern that the model expects once it is told the sums of `flows`.

    A model that knows where the jobs are judges better who goes there. The sums stay the first prior's, so
    that the evidence behind `flows` does not count twice in them.
    """
    rows, columns = first.sum(axis=1), first.sum(axis=0)
    origins, destinations = (
        Side(flows.sum(axis=axis) + _SHARE_KEPT * own) for axis, own in ((1, rows), (0, columns))
    )
    matrix = prior(model, area, replace(given, origins=origins, destinations=destinations))
    return balance(matrix, rows, columns, float(rows.sum()), _ROUGHLY)


def _predict(model: Model[Any], area: Area, given: Evidence) -> Floats:
    """A model with an open edge decides how many of the workers and jobs are matched inside."""
    sides = (given.origins, given.destinations)
    if hasattr(model, "predict_within"):
        predicted = model.predict_within(area, tuple(Margin(s.limits, s.totals is not None) for s in sides))
    elif hasattr(model, "predict_given"):
        hints = (side.limits if side.limits is not None and side.limits.any() else None for side in sides)
        predicted = model.predict_given(area, *hints)
    else:
        predicted = model.predict(area)
    matrix: Floats = np.maximum(predicted, _SMALLEST_FLOW, dtype=np.float64)
    if matrix.shape != (len(area), len(area)) or not np.isfinite(matrix.sum()):
        raise FitError(f"{type(model).__name__} did not predict a finite matrix. Choose another --model.")
    return matrix


def _divert(matrix: Floats, unreachable: Flags) -> None:
    """Those who cannot reach a zone work in the others."""
    sent = matrix.sum(axis=1, keepdims=True)
    matrix[unreachable] = 0
    matrix *= sent / matrix.sum(axis=1, keepdims=True)


def _set_shares(matrix: Floats, given: Evidence) -> None:
    limits = (given.origins.limits, given.destinations.limits)
    sums = [float(side.sum()) for side in limits if side is not None]
    total = min([float(matrix.sum()), *sums]) if given.total is None else given.total
    if total > 0:
        # Shares are a wish, which a zero diagonal can rule out; the limits themselves are enforced later.
        with suppress(BalanceError):
            rows, columns = (None if side is None else side * (total / side.sum()) for side in limits)
            balance(matrix, rows, columns, total)
