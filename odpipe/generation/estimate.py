"""An area and what is given about it -> its OD matrix."""

from contextlib import suppress
from typing import Any

import numpy as np

from odpipe.area import Area, Floats, Integers
from odpipe.errors import FitError
from odpipe.generation.balancing import BalanceError, balance
from odpipe.generation.evidence import SLACK, Evidence, Side
from odpipe.models.base import Model
from odpipe.models.inputs.pairs import residents

# No pair is ruled out by the model alone, or some totals could not be met.
_SMALLEST_FLOW = 1e-9


def predict(model: Model[Any], area: Area, given: Evidence) -> Floats:
    """The model's matrix, in float64. A model that takes hints gets the totals, or else the bounds."""
    if hasattr(model, "predict_given"):
        hints = (side.limits for side in (given.origins, given.destinations))
        matrix = model.predict_given(
            area, *(hint if hint is not None and hint.any() else None for hint in hints)
        )
    else:
        matrix = model.predict(area)
    prior = np.array(matrix, dtype=np.float64)
    if prior.shape != (len(area), len(area)) or not np.isfinite(prior.sum()):
        raise FitError(f"{type(model).__name__} did not predict a finite matrix. Choose another --model.")
    return prior


def constrain(prior: Floats, area: Area, given: Evidence) -> Floats:
    """Make `prior`, which is overwritten, agree with all that is given. Raises `BalanceError` if none can."""
    matrix = np.maximum(prior, _SMALLEST_FLOW, out=prior)
    if not given.diagonal:
        np.fill_diagonal(matrix, 0)
    if given.origins.limits is None:
        balance(matrix, rows=residents(area))
    _set_shares(matrix, given)
    if given.observed is None:
        return balance(matrix, given.origins.limits, given.destinations.limits, given.total)
    return _with_observed(matrix, area, given)


def _set_shares(matrix: Floats, given: Evidence) -> None:
    limits = (given.origins.limits, given.destinations.limits)
    sums = [float(side.sum()) for side in limits if side is not None]
    total = min([float(matrix.sum()), *sums]) if given.total is None else given.total
    if total > 0:
        # Shares are a wish, which a zero diagonal can rule out; the limits themselves are enforced later.
        with suppress(BalanceError):
            rows, columns = (None if side is None else side * (total / side.sum()) for side in limits)
            balance(matrix, rows, columns, total)


def _with_observed(matrix: Floats, area: Area, given: Evidence) -> Floats:
    """Observed pairs keep their flows, and the other pairs share what is left of the totals."""
    from odpipe.models.calibration import calibrate

    assert given.observed is not None
    origin, destination, flow = given.observed
    matrix = calibrate(area, matrix, origin, destination, flow)
    matrix[origin, destination] = 0
    rows, columns = _left(given.origins, origin, flow), _left(given.destinations, destination, flow)
    total = None
    if given.total is not None:
        left = given.total - flow.sum()
        total = min(
            [left * (left > SLACK * given.total), *(s.sum() for s in (rows, columns) if s is not None)]
        )
    balance(matrix, rows, columns, total)
    matrix[origin, destination] = flow
    return matrix


def _left(side: Side, zone: Integers, flow: Floats) -> Floats | None:
    if side.limits is None:
        return None
    left = side.limits - np.bincount(zone, flow, len(side.limits))
    return np.where(left > SLACK * side.limits, left, 0)
