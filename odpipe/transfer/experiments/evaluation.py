"""Predicted flows against those that a mask kept from the methods."""

import logging
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial

import numpy as np

from odpipe.area import Arrays, Floats
from odpipe.errors import FitError
from odpipe.generation.shipped import WITHHELD
from odpipe.metrics import cpc
from odpipe.states import SAMPLE_STATE
from odpipe.tables.split import part_of
from odpipe.transfer.cities import City, Known
from odpipe.transfer.experiments.trials import CELLS, FLOW_METRICS, TARGET_ONLY, Rows
from odpipe.transfer.methods.context import MethodContext
from odpipe.transfer.methods.registry import predict

log = logging.getLogger(__name__)


def flow_scores(context: MethodContext, truth: City, methods: Sequence[str], weights: str = "") -> Rows:
    """A row for each method and each of `CELLS`. `weights` is a digest of the shipped model."""
    task, rows = context.task, []
    cities = [city.digest for city in (*task.source.parts, task.target, truth)]
    for method in methods:
        if why := _obstacle(task.target, method):
            rows += [{"model": method, "cells": cells, "status": f"not run: {why}"} for cells in CELLS]
            continue
        shipped = method == "odnet_calibrated" and weights
        recipe = [method, cities, asdict(context.config), context.seed, shipped]
        scores = context.cache.get(__name__, recipe, partial(_score, context, truth, method))
        log.info("Scored %s on %s, mask %d: CPC %.3f", method, truth.area.id, context.seed, scores["all"][-1])
        rows += [
            {"model": method, "cells": cells, "status": "ok"}
            | dict(zip(FLOW_METRICS, scores[cells].tolist(), strict=True))
            for cells in CELLS
        ]
    return rows


def smape(truth: Floats, prediction: Floats) -> float:
    """Equation 19 with the absolute value that it lacks: from 0 to 2, and 0 where both flows are 0."""
    middle = (truth + prediction) / 2
    return float(np.mean(np.abs(truth - prediction) / np.where(middle > 0, middle, 1)))


def score_flows(truth: Floats, prediction: Floats, given: Known) -> Arrays:
    """For each of `CELLS`, the `FLOW_METRICS` on the pairs that were not given."""
    unknown = np.ones(truth.shape, dtype=bool)
    unknown[given.origin, given.destination] = False
    scores = {name: np.full(len(FLOW_METRICS), np.nan) for name in CELLS}
    for name, cells in zip(CELLS, (unknown, unknown & (truth > 0)), strict=True):
        if cells.any():
            true, predicted = truth[cells].astype(np.float64), prediction[cells]
            rmse = np.sqrt(np.mean((true - predicted) ** 2))
            scores[name][:] = rmse, smape(true, predicted), cpc(true, predicted)
    return scores


def _obstacle(target: City, method: str) -> str | None:
    county = target.area.id
    seen = county[:2] != SAMPLE_STATE.fips and part_of(county) == "train" and county not in WITHHELD
    if method == "odnet_calibrated" and seen:
        return f"the shipped weights were trained on {county}"
    return "no flow is known" if method in TARGET_ONLY and not target.known.size else None


def _score(context: MethodContext, truth: City, method: str) -> Arrays:
    prediction = predict(context, method)
    if not np.isfinite(prediction).all():
        raise FitError(f"{method} predicted non-finite flows in {truth.area.id}. Give it more known flows.")
    return score_flows(truth.known.flow.reshape(prediction.shape), prediction, context.task.target.known)
