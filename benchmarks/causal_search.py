"""The graph search on known 30-node graphs, beside as many random orderings, and its time on New York.

    python benchmarks/causal_search.py

The second part needs the published dataset, built.
"""

import time

import numpy as np
from figures import print_table
from known_graphs import known_dag

from odpipe import load_area
from odpipe.area import Floats
from odpipe.settings import load_settings
from odpipe.transfer.cities import City, Source
from odpipe.transfer.config import SearchConfig
from odpipe.transfer.experiments.scenarios import select_scenarios
from odpipe.transfer.methods.bic import Bic
from odpipe.transfer.methods.graphs import skeleton_f1
from odpipe.transfer.methods.search import search_graph

CONFIG = SearchConfig()


def random_search(values: Floats) -> tuple[Floats, float]:
    """The best graph and BIC among as many orderings as the policy tries."""
    bic, rng = Bic(values, CONFIG.most_parents), np.random.default_rng(0)
    batch = np.tile(np.arange(bic.size), (CONFIG.orderings_per_step, 1))
    scores = [bic(rng.permuted(batch, axis=1)) for _ in range(CONFIG.steps)]
    totals = np.concatenate([one.bic.sum(axis=1) for one in scores])
    return bic.weights(np.concatenate([one.parents for one in scores])[totals.argmin()]), totals.min()


def on_known_graphs() -> list[str]:
    scores = [
        [skeleton_f1(truth, weights) for weights, _ in (search_graph(values, CONFIG), random_search(values))]
        for truth, values in map(known_dag, range(10))
    ]
    cells = (f"{f1.mean():.3f} ({f1.min():.3f} to {f1.max():.3f})" for f1 in np.transpose(scores))
    return ["Skeleton F1 on ten synthetic graphs of 30 nodes and 60 edges", *cells]


def on_new_york() -> list[str]:
    counties = select_scenarios(load_settings())[0].sources
    values = Source([City.of(load_area(county, dataset="published")) for county in counties]).values
    started = time.perf_counter()
    _, history = search_graph(values, CONFIG)
    seconds = time.perf_counter() - started
    cells = f"{history[-1, 1]:,.0f}, in {seconds:.0f} s", f"{random_search(values)[1]:,.0f}"
    label = f"BIC on New York's {values.shape[1]} features; lower is better"
    return [label, *(cell.replace("-", "−") for cell in cells)]


if __name__ == "__main__":
    print_table("search", ["", "Learned policy", "Random orderings"], [on_known_graphs(), on_new_york()])
