"""The Bayesian information criterion of the linear Gaussian graphs that orderings of the variables allow.

With free variances every complete graph scores the same, so each variable takes only the predecessors that
lower its score. All of it is computed from one correlation matrix, for many orderings at once.
"""

from typing import NamedTuple

import numpy as np

from odpipe.area import Floats, Integers

# Census columns add up to each other, and an exact fit would have a score of minus infinity.
_RIDGE = 1e-4


class Scores(NamedTuple):
    """For B orderings, by variable: `bic` is (B, D), and `parents` (B, D, most), padded with -1."""

    bic: Floats
    parents: Integers


class Bic:
    """Scores orderings of the variables of one table. A lower score is better."""

    def __init__(self, values: Floats, most_parents: int) -> None:
        """`values` has a row a zone, and no constant column."""
        self.rows, self.size = values.shape
        self.most_parents = most_parents
        self.penalty = float(np.log(self.rows))
        self.correlation = np.atleast_2d(np.corrcoef(values, rowvar=False)) + _RIDGE * np.eye(self.size)

    def __call__(self, orders: Integers) -> Scores:
        """Forward selection of every variable's parents, as a Cholesky factor that grows a row at a time."""
        correlation, position = self.correlation.astype(np.float32), np.argsort(orders, axis=1)
        allowed = (position[:, None, :] < position[:, :, None]).reshape(-1, self.size)
        children = np.tile(np.arange(self.size), len(orders))
        rows = np.arange(len(children))
        # What the parents so far leave unexplained: of each child, of each candidate, and between the two.
        left, between = correlation[children, children], correlation[children] * allowed
        candidate_left = np.tile(correlation.diagonal(), (len(rows), 1))
        factor = np.empty((len(rows), self.most_parents, self.size), dtype=np.float32)
        parents = np.full((len(rows), self.most_parents), -1)
        for count in range(self.most_parents):
            gain = between**2 / np.maximum(candidate_left, _RIDGE)
            best = gain.argmax(axis=1)
            after = np.maximum(left - gain[rows, best], _RIDGE)
            taken = self.rows * np.log(left / after) > self.penalty
            parents[taken, count], left = best[taken], np.where(taken, after, left)
            weight = taken / np.sqrt(np.maximum(candidate_left[rows, best], _RIDGE))
            explained = np.einsum("rp,rpv->rv", factor[rows, :count, best], factor[:, :count])
            factor[:, count] = new = (correlation[best] - explained) * weight[:, None]
            between -= new * (between[rows, best] * weight)[:, None] * allowed
            candidate_left -= new**2
        bic = self.rows * np.log(left, dtype=np.float64) + self.penalty * (parents >= 0).sum(axis=1)
        return Scores(bic.reshape(orders.shape), parents.reshape(*orders.shape, -1))

    def unpruned(self, orders: Integers) -> Floats:
        """By position, the fit to all predecessors. Its sum is the same for every ordering."""
        factor = np.linalg.cholesky(self.correlation[orders[:, :, None], orders[:, None, :]])
        fit: Floats = 2 * self.rows * np.log(np.diagonal(factor, axis1=1, axis2=2))
        return fit

    def weights(self, parents: Integers) -> Floats:
        """(D, D) regression coefficients, row = cause, less the parents that later ones made needless."""
        weights = np.zeros((self.size, self.size))
        for child, row in enumerate(parents):
            causes = row[row >= 0]
            while len(causes):
                inverse = np.linalg.inv(self.correlation[np.ix_(causes, causes)])
                slopes = inverse @ self.correlation[causes, child]
                left = self.correlation[child, child] - slopes @ self.correlation[causes, child]
                worth = self.rows * np.log1p(slopes**2 / inverse.diagonal() / left)
                if worth.min() > self.penalty:
                    weights[causes, child] = slopes
                    break
                causes = np.delete(causes, worth.argmin())
        return weights
