"""Make a matrix meet all that is known exactly: totals, bounds, districts, a mean trip and observed pairs."""

from contextlib import suppress
from typing import NamedTuple, Self

import numpy as np

from odpipe.area import Area, Floats, Integers
from odpipe.compute.blocks import row_blocks
from odpipe.generation.balancing import TOLERANCE, BalanceError, balance
from odpipe.generation.costs import mean_of, trip_costs
from odpipe.generation.evidence import SLACK, Evidence, Pairs
from odpipe.generation.listing import Listing
from odpipe.generation.projection import DistrictFlows, MeanCost

_CAPPING_ROUNDS = 6
# Where the totals push a pair past its ceiling, it is still more likely a little below than at it.
_SHARE_OF_CEILING = 0.9
# A mean that is given to three digits, when the other constraints leave nothing to adjust.
_ROUNDED_MEAN = 5e-3


class Constraints(NamedTuple):
    """The arguments of `balance`."""

    rows: Floats | None
    columns: Floats | None
    total: float | None
    districts: DistrictFlows | None
    mean_cost: MeanCost | None

    @classmethod
    def of(cls, area: Area, given: Evidence) -> Self:
        """Those that the evidence sets. Without a skim, the mean trip is over straight lines in km."""
        mean = None if given.mean_cost is None else MeanCost(trip_costs(area, given.costs), given.mean_cost)
        return cls(given.origins.limits, given.destinations.limits, given.total, given.districts, mean)

    def less(self, pairs: Pairs) -> Constraints:
        """What is left for the other pairs."""
        origin, destination, flow = pairs
        rows, columns = _left(self.rows, origin, flow), _left(self.columns, destination, flow)
        total, districts, mean = self.total, self.districts, self.mean_cost
        if total is not None:
            left = total - float(flow.sum())
            if left < -SLACK * total:
                raise BalanceError("row", 0)
            left *= left > SLACK * total
            # Only to close the gaps that `SLACK` allows.
            sums = [float(s.sum()) for s in (rows, columns) if s is not None]
            total = min([left, *(room for room in sums if room > left - SLACK * total)])
        if districts:
            flows = _left(districts.flows.ravel(), districts.pair_of(origin, destination), flow)
            assert flows is not None
            districts = districts._replace(flows=flows.reshape(districts.flows.shape))
        if mean:
            excess = mean.costs[origin, destination].astype(np.float64) / mean.mean - 1
            mean = mean._replace(excess=mean.excess - float(flow @ excess))
        return Constraints(rows, columns, total, districts, mean)

    def meet(self, matrix: Floats, fixed: Pairs | None = None, tolerance: float = TOLERANCE) -> Floats:
        """Balance `matrix` in place. The `fixed` pairs get their flows, and the others share what is left."""
        try:
            return self._meet_around(matrix, fixed, tolerance)
        except BalanceError:
            if self.mean_cost is None:
                raise
            self._replace(mean_cost=None)._meet_around(matrix, fixed, tolerance)
            if abs(mean_of(self.mean_cost.costs, matrix) / self.mean_cost.mean - 1) > _ROUNDED_MEAN:
                raise
            return matrix

    def _meet_around(self, matrix: Floats, fixed: Pairs | None, tolerance: float) -> Floats:
        if fixed is None:
            return self._meet(matrix, tolerance)
        matrix[fixed.origin, fixed.destination] = 0
        self.less(fixed)._meet(matrix, tolerance)
        matrix[fixed.origin, fixed.destination] = fixed.flow
        return matrix

    def _meet(self, matrix: Floats, tolerance: float) -> Floats:
        rows, columns, total, districts, mean = self
        exact_rows = rows is not None and total is not None and rows.sum() <= total * (1 + SLACK)
        if mean is None or not exact_rows:
            if any(known is not None for known in (rows, columns, total, districts)):
                balance(matrix, rows, columns, total, tolerance, districts=districts)
            if mean is None:
                return matrix
            # A mean trip tells where people work, and not how many do, so zones keep their sums if they can.
            with suppress(BalanceError):
                sent = matrix.sum(axis=1)
                return balance(
                    matrix, sent, columns, float(sent.sum()), tolerance, districts=districts, mean_cost=mean
                )
        return balance(matrix, rows, columns, total, tolerance, districts=districts, mean_cost=mean)

    def meet_under(self, matrix: Floats, observed: Pairs, listing: Listing) -> Floats:
        """As `meet`, and absent pairs stay below their ceilings as far as the constraints allow."""
        matrix, fixed = self.meet(matrix, observed), observed
        with suppress(BalanceError):
            for _ in range(_CAPPING_ROUNDS):
                if not len((over := _over_ceiling(matrix, observed, listing)).flow):
                    break
                fixed = Pairs(*(np.r_[ends] for ends in zip(fixed, over, strict=True)))
                matrix = self.meet(matrix.copy(), fixed)
        return matrix


def _left(limits: Floats | None, index: Integers, flow: Floats) -> Floats | None:
    """What the flows leave of each limit. `index` gives each flow's limit, and an unknown one stays NaN."""
    if limits is None:
        return None
    left = limits - np.bincount(index, flow, len(limits))
    if (left < -SLACK * limits).any():
        raise BalanceError("row", 0)
    return np.where(left <= SLACK * limits, 0, left)


def _over_ceiling(matrix: Floats, observed: Pairs, listing: Listing) -> Pairs:
    """The absent pairs that exceed their ceilings, with the flows that they get instead."""
    zones, over = np.arange(len(matrix)), np.empty(matrix.shape, dtype=bool)
    for rows in row_blocks(len(matrix)):
        over[rows] = matrix[rows] > listing.ceiling(zones[rows, None], zones)
    over[observed.origin, observed.destination] = False
    origin, destination = np.nonzero(over)
    return Pairs(origin, destination, _SHARE_OF_CEILING * listing.ceiling(origin, destination))
