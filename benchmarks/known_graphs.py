"""Synthetic data from a known causal graph, for the benchmark and the tests of the graph search."""

import numpy as np

from odpipe.area import Floats


def known_dag(seed: int, size: int = 30, edges: int = 60, rows: int = 2000) -> tuple[Floats, Floats]:
    """A random graph's weights, and rows drawn from it.

    The columns are standardised and have unequal noise, so that variances do not give the ordering away.
    """
    rng = np.random.default_rng(seed)
    weights = np.zeros((size, size))
    chosen = rng.permutation(np.transpose(np.triu_indices(size, 1)))[:edges]
    weights[*chosen.T] = rng.uniform(0.5, 1, edges) * rng.choice([-1, 1], edges)
    shuffle = rng.permutation(size)
    weights = weights[np.ix_(shuffle, shuffle)]
    values = (
        rng.normal(size=(rows, size)) * rng.uniform(0.7, 1.4, size) @ np.linalg.inv(np.eye(size) - weights)
    )
    return weights, (values - values.mean(axis=0)) / values.std(axis=0)
