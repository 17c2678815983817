"""A fit's scores on the test counties."""

import logging
import time
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from odpipe.area import Area, Floats
from odpipe.benchmark.fits import ensure_fit, fit_output
from odpipe.benchmark.selection import Fit, Selection
from odpipe.compute.runtime import claim
from odpipe.errors import FitError
from odpipe.metrics import score_matrices
from odpipe.models import registry
from odpipe.models.base import Model
from odpipe.storage.outputs import Output, Receipt, freshness_of

log = logging.getLogger(__name__)


def scores_output(selection: Selection, fit: Fit) -> Output:
    fitted = fit_output(selection, fit)
    return Output(
        selection.root,
        fitted.name.replace("fits/", "scores/", 1),
        code=(f"{__name__}._score", selection.code, registry.find(fit.model).point.module),
        inputs={"fit": fitted.version(), "areas": selection.digest("test")},
    )


def fit_and_scores(selection: Selection, fits: Iterable[Fit]) -> list[Output]:
    return [output(selection, fit) for fit in fits for output in (fit_output, scores_output)]


def outdated_fits(selection: Selection, fits: Iterable[Fit]) -> list[Fit]:
    """Those of `fits` that lack a fresh fit or fresh scores."""
    selection.require_all_parts()
    return [fit for fit in fits if freshness_of(fit_and_scores(selection, [fit])) != "built"]


def ensure_scores(selection: Selection, fit: Fit) -> Receipt:
    """Fit, unless that is done, and then score."""
    ensure_fit(selection, fit)
    output = scores_output(selection, fit)
    return output.ensure(partial(_score, selection, fit, output.name))


def read_scores(selection: Selection, fit: Fit) -> pa.Table:
    return pq.read_table(selection.root / _file_name(scores_output(selection, fit).name))


def _file_name(output_name: str) -> str:
    return f".{output_name}.parquet"


def _score(selection: Selection, fit: Fit, name: str, staging: Path) -> dict[str, Any]:
    entry = registry.find(fit.model)
    model_type = entry.model_type()
    rows: list[dict[str, Any]] = []
    seconds = 0.0
    with claim(selection.settings.device, neural=entry.neural) as runtime:
        # Scores come from the saved fit, which is what users will load.
        model = model_type.load(selection.root / fit_output(selection, fit).name, runtime)
        for area in selection.areas("test"):
            started = time.perf_counter()
            # Counts of workers and jobs are often the flows' own sums.
            prediction = _predict(model, fit, replace(area, flows=None, workers=None, jobs=None))
            seconds += time.perf_counter() - started
            # Where the source hides small flows, a small prediction for an unlisted pair may well be right.
            prediction[(area.known_flows == 0) & (prediction < area.smallest_flow)] = 0
            rows += [
                {"model": fit.model, "seed": fit.seed, "area": area.id, "diagonal": diagonal}
                | score_matrices(area.known_flows, prediction, diagonal=diagonal)
                | {"zones": len(area)}
                for diagonal in (True, False)
            ]
    path = staging / _file_name(name)
    path.parent.mkdir(parents=True)
    pq.write_table(pa.Table.from_pylist(rows), path)
    mean_cpc = float(np.mean([row["cpc"] for row in rows if row["diagonal"]]))
    log.info("Scored %s: CPC %.3f", fit, mean_cpc)
    return {"seconds": seconds, "cpc": mean_cpc}


def _predict(model: Model[Any], fit: Fit, area: Area) -> Floats:
    prediction = np.array(model.predict(area), dtype=np.float64)
    if prediction.shape != (len(area), len(area)):
        problem = f"shape {prediction.shape} for {len(area)} zones"
    elif not (np.isfinite(prediction).all() and prediction.min() >= 0):
        problem = "negative or non-finite flows"
    else:
        return prediction
    raise FitError(f"The model {fit.model} predicted {problem} in {area.id}. Fix its `predict`.")
