"""The matrix nearest to a given one, in relative entropy, that meets any mix of linear constraints.

It is the given matrix times exp(row + column + district pair + β × cost), with a multiplier for each
constraint (Csiszár 1975; Wilson 1967). They minimise a convex dual, here by Newton's method with conjugate
gradients. A round starts with proportional fitting, which copes better with sums that are far off. Newton's
method still converges where the constraints force cells to 0, which proportional fitting only creeps towards.
"""

from typing import Literal, NamedTuple

import numpy as np

# SciPy loads its submodules on first use, so a run that needs no projection starts sooner.
import scipy

from odpipe.area import Flags, Floats, Integers
from odpipe.compute.blocks import row_blocks

Constraint = Literal["row", "column", "district", "cost"]

# Near enough, where rounding errors in the targets themselves allow no better.
LAST_TOLERANCE = 1e-8
# The search ends after this many rounds that have not cut the error by a fifth.
_PATIENCE = 20
# Fitting the rows and columns once more costs a small part of a round, and these save a round or two.
_MORE_FITS = 4
_LONGEST_STEP = 20.0
_SHORTER_STEPS = 0.3 ** np.arange(12)
_MOST_GRADIENT_STEPS = 300
_CELLS_IN_CACHE = 1 << 16


class DistrictFlows(NamedTuple):
    """`district` numbers each zone's district, and `flows` (K, K) is NaN where unknown."""

    district: Integers
    flows: Floats

    def pair_of(self, origin: Integers, destination: Integers) -> Integers:
        """For pairs of zones, the flat index in `flows` of their districts."""
        return self.district[origin] * len(self.flows) + self.district[destination]


class MeanCost(NamedTuple):
    """`costs` (N, N) are finite. `excess` is the sum of flow × (cost / mean − 1) that other pairs offset."""

    costs: Floats
    mean: float
    excess: float = 0


class Projection(NamedTuple):
    """`error` is the largest relative one, that of the `constraint` at `position`."""

    matrix: Floats
    error: float
    constraint: Constraint
    position: int


def sums_by(group: Integers, values: Floats, count: int = 0) -> Floats:
    """The sum of the values of each of at least `count` groups."""
    return np.bincount(group, values, count).astype(np.float64, copy=False)


def membership(district: Integers, count: int) -> scipy.sparse.csr_array:
    """(K, N), with 1 where a zone lies in a district."""
    zones = np.arange(len(district))
    return scipy.sparse.csr_array((np.ones(len(zones)), (district, zones)), (count, len(zones)))


def project(
    matrix: Floats,
    rows: Floats,
    columns: Floats,
    total: float | None,
    districts: DistrictFlows | None,
    mean_cost: MeanCost | None,
    tolerance: float,
) -> Projection:
    """A new matrix, in which no sum exceeds its limit in `rows` and `columns`, and all else is met."""
    # A failing search overflows on its way; what it ends with is checked.
    with np.errstate(all="ignore"):
        dual = _Dual(matrix, rows, columns, total, districts, mean_cost)
        best, waited = np.inf, 0
        while True:
            dual.fit_proportionally()
            errors = dual.errors()
            error = float(errors.max())
            best, waited = (error, 0) if error < 0.8 * best else (best, waited + 1)
            if not error > (LAST_TOLERANCE if waited > 1 else tolerance) or waited > _PATIENCE:
                return Projection(dual.flows, error, *dual.constraint_at(int(errors.argmax())))
            dual.step(min(error, 1))


class _Dual:
    """Vectors have an entry for each row, each column and each group of district pairs, and one for the cost.

    A known pair of districts is a group of its own. The others form the last group, which holds what they
    leave of the total. The cost's sum is that of cost / mean − 1.
    """

    def __init__(
        self,
        seed: Floats,
        rows: Floats,
        columns: Floats,
        total: float | None,
        districts: DistrictFlows | None,
        mean_cost: MeanCost | None,
    ) -> None:
        self.seed, self.mean_cost = seed, mean_cost
        district, flows = districts or (np.zeros(len(seed), dtype=int), np.full((1, 1), np.nan))
        self.origins = district
        self.destinations = district if districts else np.zeros(seed.shape[1], dtype=int)
        self.from_district = membership(self.origins, len(flows))
        self.to_district = membership(self.destinations, len(flows)).T
        known = np.isfinite(flows)
        self.group = np.where(known, known.cumsum().reshape(known.shape) - 1, known.sum())
        rest = np.inf if total is None else total - flows[known].sum()
        rest = rest if rest >= LAST_TOLERANCE * (total or 0) else 0
        self.targets = np.r_[rows, columns, flows[known], rest, mean_cost.excess if mean_cost else np.inf]
        self.ends = np.cumsum([len(rows), len(columns), known.sum() + 1])
        self.is_limit = np.zeros(len(self.targets), dtype=bool)
        for part, limits in zip(self._split(self.is_limit), (rows, columns), strict=False):
            part[:] = total is None or limits.sum() > total * (1 + 1e-12)
        self.ones = np.ones(seed.shape[1])
        self.is_set = np.isfinite(self.targets)
        self.multipliers = np.r_[np.where(self.targets[:-1] == 0, -np.inf, 0), 0]
        # Proportional fitting empties what has a target of 0.
        self.flows = seed.copy()

    def _split(self, vector: Floats | Flags) -> list[Floats]:
        return np.split(vector, self.ends)

    def constraint_at(self, position: int) -> tuple[Constraint, int]:
        """A pair of districts has its flat index."""
        names: tuple[Constraint, ...] = ("row", "column", "district", "cost")
        part = int(np.searchsorted(self.ends, position, side="right"))
        index = position - int(np.r_[0, self.ends][part])
        return names[part], int(np.argmax(self.group == index)) if part == 2 else index

    def _excess_cost(self, rows: slice) -> Floats:
        assert self.mean_cost is not None
        excess: Floats = np.multiply(self.mean_cost.costs[rows], 1 / self.mean_cost.mean, dtype=np.float64)
        excess -= 1
        return excess

    def _evaluate(self, multipliers: Floats) -> float:
        """Set `flows`, and return their sum."""
        row, column, group, (cost,) = self._split(multipliers)
        by_district, total = group[self.group][:, self.destinations] + column, 0.0
        for rows in row_blocks(len(row), _CELLS_IN_CACHE):
            block = self.flows[rows]
            if self.mean_cost:
                np.multiply(self.mean_cost.costs[rows], cost / self.mean_cost.mean, block, dtype=np.float64)
                block += (row[rows] - cost)[:, None]
            else:
                block[:] = row[rows, None]
            block += by_district[self.origins[rows] if len(by_district) > 1 else 0]
            np.exp(np.minimum(block, 600, out=block), out=block)
            block *= self.seed[rows]
            total += (block @ self.ones).sum()
        return float(total)

    def _rescale(self, part: int, sums: Floats) -> Floats:
        """The factors that bring the `sums` of one part of the vectors to their targets."""
        multipliers, targets, is_limit = (
            self._split(vector)[part] for vector in (self.multipliers, self.targets, self.is_limit)
        )
        change = np.where((sums > 0) & np.isfinite(targets), np.log(targets / sums), 0)
        change = np.where(is_limit, np.minimum(change, -multipliers), change)
        multipliers += change
        factors: Floats = np.exp(change)
        return factors

    def _by_group(self, by_district_pair: Floats) -> Floats:
        return sums_by(self.group.ravel(), by_district_pair.ravel(), self.ends[2] - self.ends[1])

    def fit_proportionally(self) -> None:
        """Fit the groups, the rows and the columns in turn. Then take the sums that Newton's method needs."""
        count, blocks = len(self.group), list(row_blocks(len(self.flows), _CELLS_IN_CACHE))
        if count > 1:
            by_group = self._rescale(2, self._by_group(self.from_district @ self.flows @ self.to_district))
            by_district = by_group[self.group][:, self.destinations]
            for rows in blocks:
                self.flows[rows] *= by_district[self.origins[rows]]
        sent = self.flows @ self.ones
        # One group's factor needs no pass of its own over the matrix.
        common = self._rescale(2, self._by_group(sent.sum(keepdims=True)))[0] if count == 1 else 1
        row_factors = common * self._rescale(0, common * sent)
        received = row_factors @ self.flows
        column_factors = self._rescale(1, received)
        for _ in range(_MORE_FITS):
            row_factors *= self._rescale(0, row_factors * (self.flows @ column_factors))
            received = row_factors @ self.flows
            column_factors *= self._rescale(1, received * column_factors)

        self.sent, cost_sent = np.zeros((2, len(self.flows), count))
        cost_received, squares = np.zeros(len(column_factors)), 0.0
        for rows in blocks:
            block = self.flows[rows]
            block *= row_factors[rows, None]
            block *= column_factors
            self.sent[rows] = self._to_districts(block)
            if self.mean_cost:
                excess = self._excess_cost(rows)
                weighted = block * excess
                cost_sent[rows] = self._to_districts(weighted)
                cost_received += np.ones(len(weighted)) @ weighted
                squares += float(np.vdot(weighted, excess))
        self.received = self.from_district @ self.flows if count > 1 else (received * column_factors)[None]
        self.sums = self._vector(self.sent, self.received.sum(axis=0), cost_received.sum())
        self.cost_sums = self._vector(cost_sent, cost_received, squares)

    def _to_districts(self, block: Floats) -> Floats:
        sums: Floats = block @ (self.ones[:, None] if len(self.group) == 1 else self.to_district)
        return sums

    def _vector(self, sent: Floats, received: Floats, cost: float) -> Floats:
        """`sent` (N, K) is by origin and destination district."""
        vector: Floats = np.r_[sent.sum(axis=1), received, self._by_group(self.from_district @ sent), cost]
        return vector

    def _is_free(self) -> Flags:
        """The multipliers that may move: a limit with room to spare has none."""
        idle = self.is_limit & (self.multipliers >= 0) & (self.sums <= self.targets)
        free: Flags = self.is_set & np.isfinite(self.multipliers) & ~idle
        return free

    def errors(self) -> Floats:
        scale = np.r_[self.targets[:-1], self.sent.sum() or 1]
        errors: Floats = np.where(self._is_free(), np.abs(self.sums - self.targets) / scale, 0)
        return errors

    def _curvature_times(self, vector: Floats) -> Floats:
        """The Hessian's product, from two products with the matrix and the sums that are at hand."""
        row, column, group, (cost,) = self._split(vector)
        by_pair, own = group[self.group], np.r_[self.sums[:-1] * vector[:-1], 0]
        product: Floats = own + cost * self.cost_sums
        row_part, column_part, group_part, cost_part = self._split(product)
        row_part += self.flows @ column + (self.sent * by_pair[self.origins]).sum(axis=1)
        column_part += row @ self.flows + (self.received * by_pair[:, self.destinations]).sum(axis=0)
        group_part += self._by_group(
            self.from_district @ (self.sent * row[:, None]) + (self.received * column) @ self.to_district
        )
        cost_part += self.cost_sums[:-1] @ vector[:-1]
        return product

    def step(self, error: float) -> None:
        """Damping and accuracy follow the `error`. Damping also settles constraints that repeat others."""
        diagonal = np.r_[self.sums[:-1], self.cost_sums[-1]]
        free = self._is_free() & (diagonal > 0)
        unit = np.where(free, diagonal**-0.5, 0)
        gap = np.where(free, self.targets - self.sums, 0)
        curvature = scipy.sparse.linalg.LinearOperator(
            (len(unit), len(unit)),
            lambda vector: unit * self._curvature_times(unit * vector) + 0.01 * error * vector,
            dtype=np.float64,
        )
        accuracy = np.clip(error**0.5, 1e-3, 0.05)
        direction = (
            unit
            * scipy.sparse.linalg.cg(curvature, unit * gap, rtol=accuracy, maxiter=_MOST_GRADIENT_STEPS)[0]
        )
        direction /= max(1, np.abs(direction).max() / _LONGEST_STEP)
        total = self.sent.sum()
        for length in (*_SHORTER_STEPS, 0):
            moved = self.multipliers + length * np.nan_to_num(direction)
            np.minimum(moved, 0, out=moved, where=self.is_limit)
            gain = (moved - self.multipliers)[free] @ self.targets[free]
            if self._evaluate(moved) - gain <= total * (1 + 1e-13):
                break
        self.multipliers = moved
