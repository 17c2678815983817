"""An area and what is given about it -> its OD matrix."""

from contextlib import suppress
from typing import Any

import numpy as np

from odpipe.area import Area, Flags, Floats, Integers
from odpipe.errors import FitError
from odpipe.generation.balancing import BalanceError, balance
from odpipe.generation.evidence import SLACK, Evidence, Side
from odpipe.models.base import Model
from odpipe.models.inputs.margins import Margin
from odpipe.models.inputs.occupied import occupied
from odpipe.models.inputs.pairs import residents

# No pair is ruled out by the model alone, or some totals could not be met.
_SMALLEST_FLOW = 1e-9


def estimate(model: Model[Any], area: Area, given: Evidence) -> Floats:
    """The model's matrix, made to agree with all that is given. Raises `BalanceError` if none can.

    Zones with no sign of residents or jobs take no part, so they change no other flow.
    """
    kept = taking_part(area, given)
    if kept.all():
        return _constrain(_prior(model, area, given), area, given)
    matrix, index = np.zeros((len(area), len(area))), np.flatnonzero(kept)
    if len(index):
        try:
            matrix[np.ix_(index, index)] = estimate(model, area.take(index), given.take(index))
        except BalanceError as error:
            raise BalanceError(error.side, int(index[error.index])) from None
    elif given.total:
        raise BalanceError("row", 0)
    return matrix


def taking_part(area: Area, given: Evidence) -> Flags:
    seen = (
        [np.bincount(end, given.observed.flow, len(area)) for end in given.observed[:2]]
        if given.observed
        else []
    )
    return occupied(area, given.origins.limits, given.destinations.limits, *seen)


def _prior(model: Model[Any], area: Area, given: Evidence) -> Floats:
    """In float64. A model with an open edge decides how many of the workers and jobs are matched inside."""
    sides = (given.origins, given.destinations)
    if open_edge := hasattr(model, "predict_within"):
        matrix = model.predict_within(area, tuple(Margin(s.limits, s.totals is not None) for s in sides))
    elif hasattr(model, "predict_given"):
        hints = (side.limits if side.limits is not None and side.limits.any() else None for side in sides)
        matrix = model.predict_given(area, *hints)
    else:
        matrix = model.predict(area)
    prior: Floats = np.maximum(matrix, _SMALLEST_FLOW, dtype=np.float64)
    if prior.shape != (len(area), len(area)) or not np.isfinite(prior.sum()):
        raise FitError(f"{type(model).__name__} did not predict a finite matrix. Choose another --model.")
    if not given.diagonal:
        np.fill_diagonal(prior, 0)
    if given.origins.limits is None:
        balance(prior, rows=residents(area))
    if not open_edge:
        _set_shares(prior, given)
    return prior


def _constrain(prior: Floats, area: Area, given: Evidence) -> Floats:
    if given.observed is not None:
        return _with_observed(prior, area, given)
    limits = (given.origins.limits, given.destinations.limits, given.total)
    return prior if all(limit is None for limit in limits) else balance(prior, *limits)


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
