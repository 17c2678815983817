"""Fit the classical models beside scikit-learn's own learners and PySAL's spint, on one thread.

    python benchmarks/learners.py

Needs the `bench` extra, and the published dataset under ODPIPE_DATA. scikit-learn gets the same
pair features, rows and sizes of ensemble, and both times include building those features.
"""

import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from figures import print_table
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.svm import SVR
from spint.gravity import Production
from threadpoolctl import threadpool_limits

from odpipe import load_area
from odpipe.area import Area, Floats
from odpipe.benchmark.selection import Selection
from odpipe.metrics import cpc
from odpipe.models import registry
from odpipe.models.gravity import GravityConfig, PowerGravity
from odpipe.models.inputs.pair_tables import level_for, predict_pairs, sample_table
from odpipe.models.inputs.pairs import PairGeometry
from odpipe.models.inputs.zones import Preprocessor
from odpipe.settings import load_settings

TRAINING_COUNTIES = (20, 300)
SCIKIT_LEARN = {"svr": "SVR", "rf": "RandomForestRegressor", "gbrt": "HistGradientBoostingRegressor"}
Predict = Callable[[Area], Floats]


def ours(name: str, train: list[Area], validation: list[Area]) -> Predict:
    model = registry.find(name).model_type()()
    model.fit(train, validation)
    return model.predict


def scikit_learn(name: str, train: list[Area], validation: list[Area]) -> Predict:
    config, describe = registry.find(name).config({}), Preprocessor.fit(train)
    table, held_out = (sample_table(areas, describe, config, 0) for areas in (train, validation))
    if name == "gbrt":
        trees = HistGradientBoostingRegressor(
            "poisson",
            learning_rate=config.shrinkage,
            max_iter=config.trees,
            max_leaf_nodes=config.leaves,
            min_samples_leaf=config.min_pairs_per_leaf,
            max_features=config.feature_share,
            max_bins=63,
            early_stopping=True,
            n_iter_no_change=50,
        )
        trees.fit(*table, X_val=held_out.inputs, y_val=held_out.ratio, sample_weight_val=held_out.weight)
        return lambda area: predict_pairs(area, describe(area), trees.predict)
    if name == "rf":
        learner = RandomForestRegressor(
            config.trees,
            max_leaf_nodes=config.leaves,
            min_samples_leaf=config.min_pairs_per_leaf,
            max_features=config.feature_share,
            max_samples=config.row_share,
        )
    else:
        learner = SVR(gamma=config.gamma, C=config.c, epsilon=config.epsilon)
    learner.fit(table.inputs, np.sqrt(table.ratio), sample_weight=table.weight)
    level = level_for(held_out, learner.predict(held_out.inputs) ** 2)
    return lambda area: predict_pairs(area, describe(area), lambda rows: level * learner.predict(rows) ** 2)


def our_gravity(area: Area) -> Predict:
    model = PowerGravity(GravityConfig(origins_per_area=len(area)))
    model.fit([area], [])
    return model.predict


def spint_gravity(area: Area) -> Predict:
    """It fits a constant for every origin, so it cannot predict another area."""
    origin, destination = np.indices(area.distance_m.shape).reshape(2, -1)
    cost = PairGeometry(area).trip_m(origin, destination).astype(float)
    fit = Production(
        area.known_flows.astype(int).ravel(), origin, area.population[destination] + 1, cost, "pow"
    )
    return lambda _: fit.yhat.reshape(area.distance_m.shape)


def row(label: str, peer: str, fits: list[Callable[[], Predict]], scored: list[Area]) -> list[str]:
    seconds, scores = [], []
    for fit in fits:
        with threadpool_limits(1):
            started = time.perf_counter()
            predict = fit()
            seconds.append(time.perf_counter() - started)
        scores.append(np.mean([cpc(area.known_flows, predict(area.without_flows())) for area in scored]))
    cells = [f"{time_s:.2f} s, CPC {score:.3f}" for time_s, score in zip(seconds, scores, strict=True)]
    return [label, peer, *cells, f"{seconds[1] / seconds[0]:.1f}"]


def rows() -> Iterator[list[str]]:
    selection = Selection(load_settings(dataset="published", states="all"))
    train = selection.areas("train")
    validation = [area for area in selection.areas("validation") if len(area) <= 30][::3]
    # Imports stay out of the timings.
    for name in SCIKIT_LEARN:
        registry.find(name).model_type()
    for area in (load_area(county, dataset="published") for county in ("01001", "53033")):
        fits = [partial(our_gravity, area), partial(spint_gravity, area)]
        yield row(f"`gm_p`, {len(area)} zones", "spint's `Production`", fits, [area])
    for name, peer in SCIKIT_LEARN.items():
        for count in TRAINING_COUNTIES:
            some = train[:: len(train) // count][:count]
            fits = [partial(method, name, some, validation) for method in (ours, scikit_learn)]
            yield row(f"`{name}`, {count} counties", f"`{peer}`", fits, validation)


if __name__ == "__main__":
    print_table("fits", ["Fit", "Peer", "odpipe", "The peer", "Times as fast"], rows(), labels=2)
