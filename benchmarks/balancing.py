"""Balance synthetic gravity matrices beside AequilibraE's compiled IPF, to the same tolerance.

    python benchmarks/balancing.py

Needs `aequilibrae`, from the `bench` extra. Both use all cores; each time is the best of three.
"""

import os
import time
from collections.abc import Callable, Iterator

import numpy as np
from aequilibrae.distribution.cython.ipf_core import ipf_core
from figures import print_table

from odpipe.area import Floats
from odpipe.generation.balancing import balance

TOLERANCE = 1e-6


def problem(size: int, decay_km: float) -> tuple[Floats, Floats, Floats]:
    """A seed matrix, and the totals of its rows and of its columns."""
    rng = np.random.default_rng(0)
    x, y = rng.uniform(0, 100, (2, size))
    seed = np.exp(-np.hypot(x[:, None] - x, y[:, None] - y) / decay_km)
    rows, columns = rng.lognormal(7, [[0.4], [1.2]], (2, size))
    return seed, rows, columns * rows.sum() / columns.sum()


def ours(matrix: Floats, rows: Floats, columns: Floats) -> None:
    balance(matrix, rows, columns, rows.sum(), TOLERANCE)


def theirs(matrix: Floats, rows: Floats, columns: Floats) -> None:
    ipf_core(matrix, rows, columns, max_iterations=10_000, tolerance=TOLERANCE, cores=os.cpu_count())


def timed(method: Callable[..., None], seed: Floats, rows: Floats, columns: Floats) -> float:
    matrix = seed.copy()
    start = time.perf_counter()
    method(matrix, rows, columns)
    seconds = time.perf_counter() - start
    assert np.allclose(matrix.sum(axis=1), rows, rtol=10 * TOLERANCE, atol=0)
    assert np.allclose(matrix.sum(axis=0), columns, rtol=10 * TOLERANCE, atol=0)
    return seconds


def table_rows() -> Iterator[list[str]]:
    for size, decay_km in ((2344, 20), (2344, 5), (5000, 10)):
        inputs = problem(size, decay_km)
        own, peer = (min(timed(method, *inputs) for _ in range(3)) for method in (ours, theirs))
        yield [f"{size:,}", f"{decay_km} km", f"{own:.3f} s", f"{peer:.3f} s", f"{peer / own:.1f}"]


if __name__ == "__main__":
    print_table(
        "both totals", ["Zones", "Decay", "odpipe", "AequilibraE", "Times as fast"], table_rows(), labels=2
    )
