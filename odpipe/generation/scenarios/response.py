"""How much a pair gains as it gets cheaper: by the power of cost with which the base's flows fall off."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from odpipe.area import Floats
from odpipe.errors import InputError
from odpipe.generation.scenarios.comparison import Comparison, State
from odpipe.generation.scenarios.pivot import margins, solve_margins
from odpipe.generation.skim import MOST_CLOSED, share_of_short

# With a handful of zones the flows cannot show their power, and gravity's usual one counts as this much.
_USUAL_POWER, _USUAL_WEIGHT = 1.2, 1e-3
_LEAST_POWER = 0.2
# Two skims whose costs differ by more than this factor in the median are in different units.
_MOST_MEDIAN_RATIO = 10


@dataclass(frozen=True, eq=False)
class Costs:
    """(N, N) costs of the base and the future, as log(1 + cost / half a trip to the nearest zone).

    So the unit does not matter, and a cost of 0 is no special case. A pair is infinite if it is unreachable,
    and NaN if its cost is unknown or one of its zones is absent.
    """

    before: Floats
    after: Floats

    @classmethod
    def of(cls, comparison: Comparison) -> Self:
        """From the skims, or else from straight lines. Skims that cannot be compared are refused."""
        before, after = (_costs(state) for state in (comparison.base, comparison.future))
        if comparison.base.inputs.given.costs is not None:
            _refuse_closed_base(comparison.base.inputs.given.costs, comparison.base.area.distance_m)
            _refuse_other_unit(before, after)
            _refuse_changes_only(before, after)
        between = (before > 0) & ~np.eye(len(before), dtype=bool)
        nearest = before.min(axis=1, where=between, initial=np.inf)
        short = np.median(nearest[np.isfinite(nearest)]) / 2 if np.isfinite(nearest).any() else 1
        costs = cls(np.log1p(before / short), np.log1p(after / short))
        for matrix in (costs.before, costs.after):
            # Programs write 0 inside a zone where they have not worked the cost out.
            np.fill_diagonal(matrix, np.where(matrix.diagonal() == 0, np.nan, matrix.diagonal()))
        return costs

    @property
    def usable(self) -> Floats:
        """The base's costs, with 0 for a pair that has none."""
        return np.nan_to_num(self.before, posinf=0)

    def changed(self) -> int:
        """The number of pairs whose cost differs between the base and the future."""
        return int(np.count_nonzero(self.after > self.before) + np.count_nonzero(self.after < self.before))

    def factors(self, power: float) -> Floats:
        """Factors on the expected flows. A pair that closes has 0, and one that had no cost keeps 1."""
        known = np.isfinite(self.before) & ~np.isnan(self.after)
        rise = np.subtract(self.after, self.before, out=np.zeros(known.shape), where=known, dtype=np.float64)
        factors: Floats = np.exp(-power * rise)
        return factors

    def power(self, expected: Floats) -> float:
        """Minus the slope of log flow on log cost between zones, given a term for each end."""
        weights = expected.copy()
        np.fill_diagonal(weights, 0)
        size, costs = len(weights), self.usable
        terms = solve_margins(weights, margins(weights * costs), np.ones(2 * size, dtype=bool))
        residual = costs - terms[:size, None] - terms[size:]
        weights *= residual
        usual = _USUAL_WEIGHT * expected.sum() + 1e-30
        slope = np.vdot(weights, np.log(expected + 1e-30)) - usual * _USUAL_POWER
        return max(-float(slope / (np.vdot(weights, residual) + usual)), _LEAST_POWER)


def _costs(state: State) -> Floats:
    costs = state.inputs.given.costs
    return state.spread(state.area.distance_m if costs is None else costs, np.nan)


def _refuse_closed_base(costs: Floats, distance_m: Floats) -> None:
    """A skim that opens only the pairs with commuters hides how their flows fall off with cost."""
    if (closed := share_of_short(np.isinf(costs), costs, distance_m)) > MOST_CLOSED:
        raise InputError(
            f"The costs close {closed:.0%} of the short routes, as if only the pairs with commuters had one. "
            "Give a skim of all pairs."
        )


def _refuse_changes_only(before: Floats, after: Floats) -> None:
    routes = np.isfinite(before) & ~np.isnan(after)
    np.fill_diagonal(routes, False)
    if (closed := np.isinf(after[routes]).sum()) > MOST_CLOSED * routes.sum():
        raise InputError(
            f"The future costs lack {closed:,} of the base's {routes.sum():,} routes, which would close "
            "them. List all pairs, also those that do not change."
        )


def _refuse_other_unit(before: Floats, after: Floats) -> None:
    some = slice(None, None, 1 + len(before) // 200)
    before, after = before[some], after[some]
    both = (before > 0) & (after > 0) & np.isfinite(before + after)
    ratio = float(np.median(after[both] / before[both])) if both.any() else 1
    if max(ratio, 1 / ratio) > _MOST_MEDIAN_RATIO:
        raise InputError(
            f"The future costs are {ratio:.3g} times the base's in the median. Give both in one unit."
        )
