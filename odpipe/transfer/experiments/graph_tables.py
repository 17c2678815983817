"""The cities' causal graphs as tables under `transfer/`, and how far they overlap."""

import itertools
import logging
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from odpipe.area import Floats
from odpipe.compute.runtime import claim
from odpipe.features import FEATURE_NAMES
from odpipe.storage.outputs import Output, Receipt
from odpipe.transfer.experiments.scenarios import city_name
from odpipe.transfer.experiments.study import Study
from odpipe.transfer.experiments.trials import GRAPH_OVERLAP
from odpipe.transfer.methods.graphs import skeleton, skeleton_f1, source_graph

log = logging.getLogger(__name__)

_COLUMNS = {
    "causal_graph": ["city", "cause", "effect", "weight"],
    "causal_search": ["city", "step", "mean_bic", "best_bic"],
    GRAPH_OVERLAP: ["first", "second", "shared_edges", "overlap", "chance"],
}


def graphs_output(study: Study) -> Output:
    """The graphs' tables. The receipt's details hold the `edges` by city, and the `overlap` rows."""
    cities = _cities(study)
    return Output(
        study.root,
        "transfer/causal_graph",
        code=(f"{__name__}._write",),
        inputs={county: study.cities[county].digest for counties in cities for county in counties},
        settings={
            "cities": cities,
            "search": asdict(study.config.search),
            "overlap": GRAPH_OVERLAP in study.experiments,
        },
    )


def ensure_graphs(study: Study) -> Receipt:
    """Search the cities' graphs and write their tables, unless those are up to date."""
    return graphs_output(study).ensure(partial(_write, study))


def _cities(study: Study) -> list[tuple[str, ...]]:
    wanted = [scenario.sources for scenario in study.scenarios.values()]
    if GRAPH_OVERLAP in study.experiments:
        # Only to compare: no method sees a target's graph.
        wanted += [(scenario.target,) for scenario in study.scenarios.values()]
    return [counties for counties in dict.fromkeys(wanted) if not study.lacks_features(counties)]


def _write(study: Study, staging: Path) -> dict[str, Any]:
    rows: dict[str, list[Any]] = {"causal_graph": [], "causal_search": []}
    graphs = {}
    for counties in _cities(study):
        name, source = city_name(counties), study.source(counties)
        log.info("The causal graph of %s: %d features, %d zones", name, *source.values.shape[::-1])
        with claim(study.settings.device, neural=False):
            graph = source_graph(source, study.config.search, study.cache)
        graphs[name] = weights = np.zeros((len(FEATURE_NAMES),) * 2)
        weights[np.ix_(source.usable, source.usable)] = graph.weights
        rows["causal_graph"] += [
            (name, FEATURE_NAMES[cause], FEATURE_NAMES[effect], weights[cause, effect])
            for cause, effect in np.argwhere(weights)
        ]
        rows["causal_search"] += [(name, step, *bics) for step, bics in enumerate(graph.history, 1)]
    if GRAPH_OVERLAP in study.experiments:
        rows[GRAPH_OVERLAP] = [
            (*names, *_overlap(*(graphs[name] for name in names)))
            for names in itertools.combinations(graphs, 2)
        ]
    (staging / "transfer").mkdir()
    for table, content in rows.items():
        frame = pd.DataFrame(content, columns=_COLUMNS[table]).assign(**study.labels)
        frame.to_csv(staging / "transfer" / f"{table}.csv", index=False)
    return {
        "edges": {name: int(np.count_nonzero(weights)) for name, weights in graphs.items()},
        "overlap": [
            dict(zip(_COLUMNS[GRAPH_OVERLAP], row, strict=True)) for row in rows.get(GRAPH_OVERLAP, [])
        ],
    }


def _overlap(first: Floats, second: Floats) -> tuple[int, float, float]:
    """Shared edges, their F1, and the F1 to expect from random graphs with as many edges."""
    one, other = skeleton(first), skeleton(second)
    joined = int((one | other).any(axis=0).sum())
    by_chance = one.sum() * other.sum() / max(joined * (joined - 1), 1)
    chance = 2 * by_chance / max(int(one.sum() + other.sum()), 1)
    return int((one & other).sum()) // 2, skeleton_f1(first, second), float(chance)
