"""Measure the shipped weights' errors on the validation counties: `python scripts/intervals.py`.

Writes the curves behind `--intervals`, and the CPCs that warnings quote, beside the weights.
"""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from odpipe.area import Area, Floats
from odpipe.benchmark.selection import Selection
from odpipe.generation.estimate import constrain
from odpipe.generation.evidence import Evidence, Side
from odpipe.generation.extrapolation import Extrapolation
from odpipe.generation.intervals import UNCERTAINTY, kind_of_totals
from odpipe.generation.model_choice import choose_model
from odpipe.generation.shipped import WEIGHTS
from odpipe.metrics import cpc
from odpipe.models.inputs.merging import merge_tracts
from odpipe.settings import load_settings
from odpipe.storage.files import file_digest, write_json

_EDGES = (0, 0.05, 0.15, 0.4, 1, 2, 4, 8, 16, 32, 64, 128, 256, 1000, 4000, np.inf)
_FEWEST_CELLS = 100
_FEWEST_COUNTIES = 10
# A tract's jobs against those held from inside its county, in logs: the deviation in Pennsylvania's counties.
_JOB_NOISE = 0.2
_TRACTS_PER_LARGE_ZONE = (3, 8, 24)


def measure(validation: Sequence[Area]) -> dict[str, Any]:
    bare = [_population_only(area) for area in validation]
    large = [merge_tracts(area, k) for k in _TRACTS_PER_LARGE_ZONE for area in bare if len(area) >= 4 * k]
    model = choose_model(None).model
    figures: dict[str, Any] = {
        "weights": file_digest(WEIGHTS / "state.safetensors"),
        "cpc": {},
        "intervals": {},
    }
    for zones, areas in {"features": validation, "population": bare, "large": large}.items():
        results: dict[str, list[tuple[Floats, Floats]]] = {}
        for area in areas:
            hidden = area.without_flows()
            for given in _ways_to_know(area):
                flows = constrain(Extrapolation.of(hidden).predict(model, hidden, given), hidden, given)
                results.setdefault(kind_of_totals(given), []).append((area.known_flows, flows))
        figures["cpc"][zones] = {
            kind: round(float(np.mean([cpc(*pair) for pair in pairs])), 3) for kind, pairs in results.items()
        }
        figures["intervals"] |= {f"{zones}/{kind}": curve(pairs) for kind, pairs in results.items()}
    return figures


def curve(pairs: Sequence[tuple[Floats, Floats]]) -> dict[str, list[float]]:
    """The 10th and 90th percentiles of the true flow, by predicted flow, from pairs of truth and prediction.

    A county's errors go together, so within a bin it counts as the square root of its cells.
    """
    truth, flow = (np.concatenate([pair[side].ravel() for pair in pairs]) for side in (0, 1))
    county = np.repeat(np.arange(len(pairs)), [pair[0].size for pair in pairs])
    points = []
    for start, stop in itertools.pairwise(_EDGES):
        cells = (start < flow) & (flow <= stop)
        counts = np.bincount(county[cells])
        if cells.sum() >= _FEWEST_CELLS and np.count_nonzero(counts) >= _FEWEST_COUNTIES:
            weights = counts[county[cells]] ** -0.5
            ratios = np.quantile(
                truth[cells] / flow[cells], [0.1, 0.9], weights=weights, method="inverted_cdf"
            )
            points.append(np.median(flow[cells]) * np.r_[1, ratios])
    rising = np.maximum.accumulate(points).T
    return {
        name: [float(f"{x:.4g}") for x in row]
        for name, row in zip(("flow", "low", "high"), rising, strict=True)
    }


def _population_only(area: Area) -> Area:
    features = np.full(area.features.shape, np.nan)
    features[:, 0] = area.population
    return replace(area, features=features)


def _ways_to_know(area: Area) -> list[Evidence]:
    """One `Evidence` of each kind. Job counts are simulated, since the dataset has only the flows."""
    sent, received = (area.known_flows.sum(axis=axis, dtype=np.float64) for axis in (1, 0))
    noise = np.random.default_rng(int(area.id)).lognormal(0, _JOB_NOISE, len(area))
    total, jobs = float(sent.sum()), Side(bounds=2 * received * noise)
    return [
        Evidence(),
        Evidence(total=total),
        Evidence(destinations=jobs),
        Evidence(destinations=jobs, total=total),
        Evidence(destinations=Side(received), total=total),
        Evidence(Side(sent), Side(received), total),
    ]


if __name__ == "__main__":
    selection = Selection(load_settings(dataset="published", states="all"))
    selection.prepare(selection.dataset.states)
    write_json(UNCERTAINTY, measure(selection.areas("validation")))
