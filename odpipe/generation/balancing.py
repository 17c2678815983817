"""Scale the rows and columns of a matrix to totals, or under limits (Deming and Stephan 1940; Furness 1965).

The result is the matrix nearest to the given one, in relative entropy, that keeps them. Only the two vectors
of factors change from round to round, so a round reads the matrix twice and writes nothing, and Anderson
(1965) acceleration cuts the rounds from thousands to dozens where most trips are short. What that
cannot meet, or cannot meet soon, goes to the slower and surer `projection`.
"""

import numpy as np

from odpipe.area import Floats
from odpipe.compute.blocks import row_blocks
from odpipe.errors import OdpipeError
from odpipe.generation.projection import LAST_TOLERANCE, Constraint, DistrictFlows, MeanCost, project

TOLERANCE = 1e-12
_ROUNDS = 300
# Anderson acceleration mixes this many earlier rounds, and changes a log factor by at most this much more.
_MEMORY = 12
_FULL_REACH = 3.0


class BalanceError(OdpipeError, ValueError):
    """No matrix with these zero cells has these sums. The `side` at `index` is furthest from its own."""

    def __init__(self, side: Constraint, index: int) -> None:
        super().__init__(f"The total of {side} {index} cannot be met together with the others.")
        self.side, self.index = side, index


def balance(
    matrix: Floats,
    rows: Floats | None = None,
    columns: Floats | None = None,
    total: float | None = None,
    tolerance: float = TOLERANCE,
    *,
    districts: DistrictFlows | None = None,
    mean_cost: MeanCost | None = None,
) -> Floats:
    """Scale a float64 `matrix` in place, so that it sums to `total` and no row or column exceeds its limit.

    Limits that add up to `total` are thereby met exactly. Without `total`, flows are only scaled down.
    `districts` and `mean_cost` are met exactly too. A `BalanceError` leaves the matrix as it was.
    """
    row_limits, column_limits = (
        np.full(size, np.inf) if limits is None else np.asarray(limits, dtype=np.float64)
        for limits, size in zip((rows, columns), matrix.shape, strict=True)
    )
    factors = None
    if districts is None and mean_cost is None:
        # A failing search overflows on its way; what it ends with is checked.
        with np.errstate(all="ignore"):
            factors = _search(matrix, row_limits, column_limits, total, tolerance)
    if factors is None:
        nearest = project(matrix, row_limits, column_limits, total, districts, mean_cost, tolerance)
        if not nearest.error <= max(tolerance, LAST_TOLERANCE):
            raise BalanceError(nearest.constraint, nearest.position)
        matrix[:] = nearest.matrix
        return matrix
    row_factors, column_factors = factors
    for block in row_blocks(len(matrix), 1 << 16):
        matrix[block] *= row_factors[block, None]
        matrix[block] *= column_factors
    return matrix


def _search(
    matrix: Floats, rows: Floats, columns: Floats, total: float | None, tolerance: float
) -> tuple[Floats, Floats] | None:
    """The factors of the rows and of the columns, or None if the rounds do not find them."""
    row_sums = matrix @ (columns > 0).astype(np.float64)
    _require_room("row", row_sums, rows, total)
    row_factors = _factors(row_sums, rows, total)
    column_sums = row_factors @ matrix
    _require_room("column", column_sums, columns, total)
    live = (columns > 0) & (column_sums > 0)
    column_factors = live.astype(np.float64)
    if not live.any():
        return row_factors, column_factors
    mixer = _Anderson()
    for _ in range(_ROUNDS):
        now = np.log(column_factors[live])
        step = np.log(_factors(column_sums, columns, total)[live]) - now
        error = np.abs(step).max()
        if error <= tolerance:
            return row_factors, column_factors
        if not np.isfinite(error):
            break
        column_factors = np.zeros(len(columns))
        column_factors[live] = np.exp(mixer.advance(now, step))
        row_factors = _factors(matrix @ column_factors, rows, total)
        column_sums = row_factors @ matrix
    return None


def _require_room(side: Constraint, sums: Floats, limits: Floats, total: float | None) -> None:
    if total and limits[sums > 0].sum() < total * (1 - LAST_TOLERANCE):
        raise BalanceError(side, int(np.argmax(np.where(sums > 0, 0, limits))))


def _factors(sums: Floats, limits: Floats, total: float | None) -> Floats:
    """One common factor, less where a limit binds, such that the scaled `sums` add up to `total`."""
    most = np.where(sums > 0, (limits if total is None else np.minimum(limits, total)) / sums, 0)
    if not total:
        return np.minimum(most, 1)
    if np.where(sums > 0, limits, 0).sum() <= total * (1 + TOLERANCE):
        return most
    order = np.argsort(most)
    levels, ascending = most[order], sums[order]
    at_limit = np.r_[0, np.cumsum(levels * ascending)[:-1]]
    free = np.cumsum(ascending[::-1])[::-1]
    # Whichever sums are taken to be at their limits, the common factor is at least what the rest then need.
    factors: Floats = np.minimum(most, ((total - at_limit) / free).max())
    return factors


class _Anderson:
    """Combines the last few steps of a fixed-point iteration into the one that leaves the least to do."""

    def __init__(self) -> None:
        self.targets: list[Floats] = []
        self.steps: list[Floats] = []
        self.reach = _FULL_REACH

    def advance(self, now: Floats, step: Floats) -> Floats:
        if self.steps and np.linalg.norm(step) > 2 * np.linalg.norm(self.steps[-1]):
            # The last leap overshot: go back, and leap less far.
            plain = self.targets[-1]
            self.targets, self.steps, self.reach = [], [], 0.8 * self.reach
            return plain
        self.reach = min(1.03 * self.reach, _FULL_REACH)
        self.targets, self.steps = [*self.targets[-_MEMORY:], now + step], [*self.steps[-_MEMORY:], step]
        weights = np.linalg.lstsq(np.diff(self.steps, axis=0).T, step, rcond=1e-10)[0]
        leap = -weights @ np.diff(self.targets, axis=0)
        # Where a limit starts or stops binding, the history can point backwards.
        if (step + leap) @ step < 0:
            leap = -leap
        mixed: Floats = now + step + leap / max(1, np.abs(leap).max() / self.reach)
        return mixed
