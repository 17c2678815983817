"""Pivot-point forecasting (Daly, Fox and Tuinenga 2005), balanced to the future's workers and jobs.

Each pair has an observed base flow, an expected base flow and an expected future flow. The last is scaled by
a factor for each origin and each destination until the pivoted flows have the wanted sums. A pair's flow
never falls as its factors rise, which is why more jobs or a lower cost can never take commuters away from it.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from odpipe.area import Flags, Floats
from odpipe.compute.blocks import row_blocks
from odpipe.generation.balancing import BalanceError

_TOLERANCE = 1e-10
_NEWTON_STEPS = 100
_CELLS_PER_BLOCK = 1 << 15


def pivoted(base: Floats, before: Floats, after: Floats) -> Floats:
    """`base`, moved as its driver moves from `before` to `after`.

    Growth is added, so that what is empty can grow. Decline is in proportion, so that nothing turns negative.
    """
    # Where `before` is 0, all is kept. A division with `where` is slower.
    with np.errstate(all="ignore"):
        kept = np.fmin(after / before, 1)
    moved: Floats = base * kept + np.maximum(after - before, 0)
    return moved


class Pivot(NamedTuple):
    """Three (N, N) matrices, as in `pivoted`."""

    base: Floats
    before: Floats
    after: Floats

    def balanced(self, rows: Floats, columns: Floats) -> Floats:
        """The flows with these sums. A sum that is NaN is free, and its factor stays 1.

        The gaps are the gradient of a convex function of the log factors, so Newton's method closes them.
        """
        wanted = np.r_[rows, columns]
        active = wanted > 0
        logs = np.where(wanted == 0, -np.inf, 0)
        flows, slopes = np.empty_like(self.base), np.empty_like(self.base)
        gaps = self._gaps(logs, wanted, flows, slopes)
        for _ in range(_NEWTON_STEPS):
            if (np.abs(gaps[active]) <= _TOLERANCE * wanted[active]).all():
                return flows
            # The damping keeps a step short while a sum is far from its goal.
            step = solve_margins(slopes, gaps, active, damping=np.abs(gaps))
            descent = gaps @ step
            while (gaps := self._gaps(logs + step, wanted, flows, slopes)) @ step < -descent / 2:
                step, descent = step / 4, descent / 4
            logs += step
        side, zone = divmod(int(np.argmax(np.abs(gaps))), len(rows))
        raise BalanceError("column" if side else "row", zone)

    def _gaps(self, logs: Floats, wanted: Floats, flows: Floats, slopes: Floats) -> Floats:
        """What each sum lacks. Fills `flows`, and `slopes` with their derivatives in either log factor."""
        origin, destination = np.split(np.exp(logs), 2)
        for rows in row_blocks(len(flows), _CELLS_PER_BLOCK):
            after = self.after[rows] * origin[rows, None] * destination
            flows[rows] = pivoted(self.base[rows], self.before[rows], after)
            slopes[rows] = np.where(after < self.before[rows], flows[rows], after)
        return np.nan_to_num(wanted - margins(flows))


def margins(matrix: Floats) -> Floats:
    """The row sums, and then the column sums."""
    return np.concatenate([matrix.sum(axis=1), matrix.sum(axis=0)])


def solve_margins(weights: Floats, sums: Floats, active: Flags, damping: Floats | float = 0) -> Floats:
    """Row terms u and column terms v such that weights × (u + v) has the margins `sums`.

    Terms that are not `active` are 0. `damping` is added to the diagonal of the linear system.
    """
    size, own = len(weights), margins(weights) + damping
    scale = np.divide(1, np.sqrt(own), out=np.zeros(len(own)), where=active & (own > 0))

    def product(scaled: Floats) -> Floats:
        terms = scaled * scale
        result: Floats = scaled + scale * np.r_[weights @ terms[size:], terms[:size] @ weights]
        return result

    system = LinearOperator((len(own), len(own)), product, dtype=np.float64)
    terms: Floats = scale * cg(system, scale * sums, rtol=1e-4, maxiter=500)[0]
    return terms
