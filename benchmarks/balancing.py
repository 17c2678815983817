"""Balance synthetic gravity matrices beside AequilibraE's compiled IPF, to the same tolerance.

    python benchmarks/balancing.py

Needs `aequilibrae`, from the `bench` extra. Both use all cores; each time is the best of three.
"""

import os
import time

import numpy as np
from aequilibrae.distribution.cython.ipf_core import ipf_core

from odpipe.generation.balancing import balance

TOLERANCE = 1e-6


def problem(size, decay_km):
    rng = np.random.default_rng(0)
    x, y = rng.uniform(0, 100, (2, size))
    seed = np.exp(-np.hypot(x[:, None] - x, y[:, None] - y) / decay_km)
    rows, columns = rng.lognormal(7, [[0.4], [1.2]], (2, size))
    return seed, rows, columns * rows.sum() / columns.sum()


def ours(matrix, rows, columns):
    balance(matrix, rows, columns, rows.sum(), TOLERANCE)


def theirs(matrix, rows, columns):
    ipf_core(matrix, rows, columns, max_iterations=10_000, tolerance=TOLERANCE, cores=os.cpu_count())


def timed(method, seed, rows, columns):
    matrix = seed.copy()
    start = time.perf_counter()
    method(matrix, rows, columns)
    seconds = time.perf_counter() - start
    assert np.allclose(matrix.sum(axis=1), rows, rtol=10 * TOLERANCE, atol=0)
    assert np.allclose(matrix.sum(axis=0), columns, rtol=10 * TOLERANCE, atol=0)
    return seconds


def main():
    print("| Zones | Decay | odpipe | AequilibraE | Ratio |\n|---|---|---|---|---|")
    for size, decay_km in ((2344, 20), (2344, 5), (5000, 10)):
        inputs = problem(size, decay_km)
        own, peer = (min(timed(method, *inputs) for _ in range(3)) for method in (ours, theirs))
        print(f"| {size:,} | {decay_km} km | {own:.3f} s | {peer:.3f} s | {peer / own:.1f} |", flush=True)


if __name__ == "__main__":
    main()
