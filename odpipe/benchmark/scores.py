"""A fit's scores on the validation counties and on the test counties.

Only validation scores are logged or kept in a receipt, so that nobody tunes a model on the test counties.
"""

import logging
import time
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from odpipe.area import Area, Floats
from odpipe.benchmark import tracks
from odpipe.benchmark.fits import ensure_fit, fit_output
from odpipe.benchmark.selection import Fit, Selection
from odpipe.compute.runtime import claim
from odpipe.errors import FitError
from odpipe.metrics import cpc, score_matrices
from odpipe.models import registry
from odpipe.models.base import Model
from odpipe.storage.outputs import Output, freshness_of
from odpipe.tables.split import Part

log = logging.getLogger(__name__)


def scores_output(selection: Selection, fit: Fit, part: Part = "test") -> Output:
    """Where a fit's scores on `part` are stored, and what they depend on."""
    fitted = fit_output(selection, fit)
    return Output(
        selection.root,
        fitted.name.replace("fits", "scores", 1) + ("" if part == "test" else f"-{part}"),
        code=(f"{__name__}._score", selection.code, registry.find(fit.model).point.module),
        inputs={"fit": fitted.version(), "areas": selection.digest(part)},
    )


def fit_and_scores(selection: Selection, fits: Iterable[Fit]) -> list[Output]:
    """The outputs of `fits`: each fit, followed by its scores on every part that is scored."""
    return [
        output
        for fit in fits
        for output in (
            fit_output(selection, fit),
            *(scores_output(selection, fit, part) for part in selection.scored_parts),
        )
    ]


def outdated_fits(selection: Selection, fits: Iterable[Fit]) -> list[Fit]:
    """Those of `fits` that lack a fresh fit or fresh scores."""
    selection.require_all_parts()
    return [fit for fit in fits if freshness_of(fit_and_scores(selection, [fit])) != "built"]


def ensure_scores(selection: Selection, fit: Fit, *parts: Part) -> None:
    """Fit, unless that is done, and then score on `parts`: by default, all that the selection scores."""
    ensure_fit(selection, fit)
    for part in parts or selection.scored_parts:
        output = scores_output(selection, fit, part)
        output.ensure(partial(_score, selection, fit, part, output.name))


def read_scores(selection: Selection, fit: Fit, part: Part = "test") -> pd.DataFrame:
    """A row for each area and diagonal rule."""
    return pd.read_parquet(selection.root / _file_name(scores_output(selection, fit, part).name))


def score_area(area: Area, prediction: Floats, given_totals: Floats | None = None) -> list[dict[str, Any]]:
    """The benchmark's rule for one area: a row of metrics with the diagonal, and a row without it.

    `cpc_totals` is that of `given_totals`, or else of `prediction`, after IPF to the true totals.
    """
    balanced = tracks.balanced(prediction if given_totals is None else given_totals, area)
    # Where the source hides small flows, a small prediction for an unlisted pair may well be right.
    listed, listed_balanced = (
        np.where((area.known_flows == 0) & (matrix < area.smallest_flow), 0, matrix)
        for matrix in (prediction, balanced)
    )
    return [
        {"area": area.id, "diagonal": diagonal}
        | score_matrices(area.known_flows, listed, diagonal=diagonal)
        | {"zones": len(area), "cpc_totals": _cpc(area.known_flows, listed_balanced, diagonal=diagonal)}
        for diagonal in (True, False)
    ]


def matrix_problem(matrix: Floats, area: Area) -> str:
    """What keeps `matrix` from being a prediction for `area`; empty if nothing does."""
    if matrix.shape != (len(area), len(area)):
        return f"shape {matrix.shape} for {len(area)} zones"
    return "" if np.isfinite(matrix).all() and matrix.min() >= 0 else "negative or non-finite flows"


def _cpc(truth: Floats, prediction: Floats, *, diagonal: bool) -> float:
    counted = diagonal | ~np.eye(len(truth), dtype=bool)
    return cpc(truth[counted], prediction[counted])


def _file_name(output_name: str) -> str:
    return f".{output_name}.parquet"


def _score(selection: Selection, fit: Fit, part: Part, name: str, staging: Path) -> dict[str, Any]:
    entry = registry.find(fit.model)
    model_type = entry.model_type()
    rows: list[dict[str, Any]] = []
    seconds = cpu_seconds = 0.0
    with claim(selection.settings.device, neural=entry.neural) as runtime:
        # Scores come from the saved fit, which is what users will load.
        model = model_type.load(selection.root / fit_output(selection, fit).name, runtime)
        for area in selection.areas_for(fit, part):
            started, cpu_started = time.perf_counter(), time.process_time()
            prediction = _checked(model.predict(tracks.unanswered(area)), fit, area)
            seconds += time.perf_counter() - started
            cpu_seconds += time.process_time() - cpu_started
            scored = score_area(area, prediction, _given_totals(model, fit, area))
            rows += [{"model": fit.model, "seed": fit.seed} | row for row in scored]
    path = staging / _file_name(name)
    path.parent.mkdir(parents=True)
    scores = pd.DataFrame(rows)
    scores.to_parquet(path, index=False)
    details = {"seconds": seconds, "cpu_seconds": cpu_seconds}
    if part == "validation":
        details["cpc"] = float(scores.loc[scores["diagonal"], "cpc"].mean())
        log.info("Scored %s: validation CPC %.3f", fit, details["cpc"])
    return details


def _given_totals(model: Model[Any], fit: Fit, area: Area) -> Floats | None:
    """A second prediction, from a model that can read the totals."""
    if not hasattr(model, "predict_given"):
        return None
    return _checked(model.predict_given(tracks.unanswered(area), *tracks.totals_of(area)), fit, area)


def _checked(predicted: Floats, fit: Fit, area: Area) -> Floats:
    prediction = np.asarray(predicted, dtype=np.float64)
    if problem := matrix_problem(prediction, area):
        raise FitError(f"The model {fit.model} predicted {problem} in {area.id}. Fix its `predict`.")
    return prediction
