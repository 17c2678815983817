"""The graph search on known 30-node graphs, beside as many random orderings, and its time on New York.

    ODPIPE_DATASET=published python benchmarks/causal_search.py

The second part needs the published dataset, built.
"""

import time

import numpy as np

from odpipe import load_area
from odpipe.settings import load_settings
from odpipe.transfer.cities import City, Source
from odpipe.transfer.config import SearchConfig
from odpipe.transfer.experiments.scenarios import select_scenarios
from odpipe.transfer.methods.bic import Bic
from odpipe.transfer.methods.graphs import skeleton_f1
from odpipe.transfer.methods.search import search_graph
from tests.transfer.test_search import known_dag

CONFIG = SearchConfig()


def random_search(values):
    """The best graph and BIC among as many orderings as the policy tries."""
    bic, rng = Bic(values, CONFIG.most_parents), np.random.default_rng(0)
    batch = np.tile(np.arange(bic.size), (CONFIG.orderings_per_step, 1))
    scores = [bic(rng.permuted(batch, axis=1)) for _ in range(CONFIG.steps)]
    totals = np.concatenate([one.bic.sum(axis=1) for one in scores])
    return bic.weights(np.concatenate([one.parents for one in scores])[totals.argmin()]), totals.min()


def main():
    rows = []
    for seed in range(10):
        truth, values = known_dag(seed)
        (weights, history), (by_chance, chance_bic) = search_graph(values, CONFIG), random_search(values)
        rows.append([skeleton_f1(truth, weights), skeleton_f1(truth, by_chance), chance_bic - history[-1, 1]])
    for name, column in zip(
        ("policy's F1", "random F1", "policy's gain in BIC"), np.transpose(rows), strict=True
    ):
        print(f"{name}: mean {column.mean():.3f}, from {column.min():.3f} to {column.max():.3f}")

    counties = select_scenarios(load_settings())[0].sources
    values = Source([City.of(load_area(county)) for county in counties]).values
    wall, cpu = time.perf_counter(), time.process_time()
    weights, history = search_graph(values, CONFIG)
    print(
        f"{values.shape[1]} features, {len(values)} zones: {time.perf_counter() - wall:.0f} s, "
        f"{time.process_time() - cpu:.0f} s of CPU, {np.count_nonzero(weights)} edges, "
        f"BIC {history[-1, 1]:.0f} against {random_search(values)[1]:.0f} at random"
    )


if __name__ == "__main__":
    main()
