"""Compare ways to calibrate the shipped model on known flows, on the largest validation counties.

    python benchmarks/calibration.py

Scores are on the pairs that were not given.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from typing import NamedTuple

import lightgbm
import numpy as np
import pandas as pd
from cells import number
from figures import print_table
from generate_cases import published_areas

from odpipe.area import Area, Floats, Integers
from odpipe.generation.shipped import load_shipped
from odpipe.metrics import cpc
from odpipe.models.calibration import calibrate
from odpipe.models.correction import CalibrationConfig
from odpipe.models.inputs.pairs import PairGeometry

COUNTIES = ("48113", "39035", "48029", "25017", "36059", "36119")
DRAWS = 2
# How many pairs are known, and whether they are drawn only from those with commuters.
COLUMNS = {
    "100": (100, False),
    "1,000": (1000, False),
    "10,000": (10_000, False),
    "100 non-zero": (100, True),
    "10,000 non-zero": (10_000, True),
}
ZONE_FACTORS = CalibrationConfig(places=0, kinds=0, decay=(0, 0), inside=0)


def uncalibrated(area: Area, prior: Floats, origin: Integers, destination: Integers, flow: Floats) -> Floats:
    return prior


def one_factor(area: Area, prior: Floats, origin: Integers, destination: Integers, flow: Floats) -> Floats:
    return prior * flow.sum() / prior[origin, destination].sum()


def trees_on_top(area: Area, prior: Floats, origin: Integers, destination: Integers, flow: Floats) -> Floats:
    """Boosted trees on what the zone factors leave over."""
    cells = origin * len(area) + destination
    base = np.zeros(prior.shape)
    # Each known pair's starting point comes from a fit that did not see it.
    folds = np.arange(len(flow)) % 3
    start = np.zeros(len(flow))
    for fold in range(3):
        rest = folds != fold
        fitted = calibrate(area, prior, origin[rest], destination[rest], flow[rest], ZONE_FACTORS)
        start[~rest] = fitted.flat[cells[~rest]]
        base += fitted / 3
    base.flat[cells] = start
    home, work = np.divmod(np.arange(prior.size), len(area))
    zones = np.c_[area.lon, area.lat, prior.sum(axis=0), area.features[:, 60:70]]
    inputs = np.c_[zones[home], zones[work], PairGeometry(area).inputs(home, work), base.ravel()]
    data = lightgbm.Dataset(inputs[cells], flow, init_score=np.log(start + 1e-3))
    options = {"objective": "poisson", "learning_rate": 0.03, "num_leaves": 15, "verbosity": -1}
    return base * lightgbm.train(options, data, 100).predict(inputs).reshape(prior.shape)


METHODS: dict[str, Callable[[Area, Floats, Integers, Integers, Floats], Floats]] = {
    "No calibration": uncalibrated,
    "One factor": one_factor,
    "Zone factors, hardly shrunk": partial(calibrate, config=replace(ZONE_FACTORS, level=(2, 2))),
    "Zone factors": partial(calibrate, config=ZONE_FACTORS),
    "Zone factors, then boosted trees": trees_on_top,
    "The default": calibrate,
}


class Result(NamedTuple):
    """`total_error` is the predicted total over the true one, less 1."""

    method: str
    column: str
    cpc: float
    total_error: float


def measure(area: Area, prior: Floats, column: str, seed: int) -> Iterator[Result]:
    truth, (count, nonzero) = area.known_flows.ravel(), COLUMNS[column]
    eligible = np.flatnonzero(truth) if nonzero else np.arange(truth.size)
    given = np.random.default_rng(seed).choice(eligible, count, replace=False)
    rest = np.delete(truth, given)
    for name, method in METHODS.items():
        flows = method(area.without_flows(), prior, *np.divmod(given, len(area)), truth[given])
        flows = np.delete(flows, given)
        yield Result(name, column, cpc(rest, flows), flows.sum() / rest.sum() - 1)


def main() -> None:
    model, results = load_shipped(), list[Result]()
    for area in (area for area in published_areas("validation") if area.id in COUNTIES):
        prior = model.predict(area.without_flows())
        for column, seed in product(COLUMNS, range(DRAWS)):
            results += measure(area, prior, column, seed)
    means = pd.DataFrame(results).groupby(["method", "column"]).mean()
    rows = [[name, *(number(means["cpc"][name, column]) for column in COLUMNS)] for name in METHODS]
    errors = (number(means["total_error"]["The default", column], "+.0%") for column in COLUMNS)
    print_table("calibration", ["Known pairs", *COLUMNS], [*rows, ["Error of the default's total", *errors]])


if __name__ == "__main__":
    main()
