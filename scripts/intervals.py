"""Measure errors on places that a fit never saw: `python -m scripts.intervals`, after `scripts.weights`.

The shipped weights are tried on the validation counties, and each blind fit on the countries that it left
out: on the places as they are, on parts of them, and on other zones. The errors and the curves behind
`--intervals` go beside the shipped weights. Beside a blind fit go those that its own countries had no part
in.
"""

import itertools
import multiprocessing
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch

from odpipe.area import Area, Floats
from odpipe.compute.threads import cores
from odpipe.generation.estimate import estimate
from odpipe.generation.evidence import Evidence, Side
from odpipe.generation.external import with_external
from odpipe.generation.measured import UNCERTAINTY_FILE, Profile, setting_of
from odpipe.generation.shipped import WEIGHTS
from odpipe.io.flows import EXTERNAL
from odpipe.metrics import cpc
from odpipe.models.base import Model
from odpipe.models.inputs import rezoning
from odpipe.models.inputs.rezoning import Zoning
from odpipe.models.registry import load_fit
from odpipe.models.worldnet.examples import workers_and_jobs
from odpipe.storage.files import file_digest, write_json
from scripts.weights import FOLDS, allowed_places, blind_folder, published

_EDGES = (0.02, 0.15, 0.4, 1, 2, 4, 8, 16, 32, 64, 128, 256, 1000, 4000, 16_000, np.inf)
_FEWEST_CELLS, _MOST_CELLS = 50, 1000
_FEWEST_TRIALS = 4
_MOST_ZONES = 2200
_COUNTY_SIZES = {"up to 10": 0, "11 to 100": 11, "over 100": 101}


class Case(NamedTuple):
    """An area with its workers and jobs. Cases of one `name` are quoted together; None is never quoted."""

    area: Area
    group: str
    name: str | None


class Trial(NamedTuple):
    """One case in one setting. `cells` has a sample of true and predicted flows for each bin."""

    group: str
    name: str | None
    profile: Profile
    setting: str
    cpc: float
    total: float
    cells: list[Floats]


def county_cases(counties: Sequence[Area], rng: np.random.Generator) -> Iterator[Case]:
    """Each county with all features, with population only, and with merged tracts if it has enough."""
    for county in counties:
        zoning = Zoning.of(county, workers_and_jobs(county, rng))
        size = [name for name, least in _COUNTY_SIZES.items() if len(county) >= least][-1]
        yield Case(zoning.area(), "", f"US counties of {size} tracts, with all features")
        bare = replace(zoning, features=zoning.features[:, :1])
        yield Case(bare.area(), "", f"US counties of {size} tracts")
        if len(county) >= 24:
            merged = rezoning.merged(bare, max(4, len(county) // int(rng.choice([4, 8, 24]))), rng)
            yield Case(merged.area(), "", "US counties, their tracts merged")


def place_cases(area: Area, rng: np.random.Generator) -> Iterator[Case]:
    """A place as it is, parts of it around random residents, and a copy with merged zones."""
    zoning, name = Zoning.of(area, workers_and_jobs(area, rng)), area.id

    def around_a_resident(size: int) -> Zoning:
        return zoning.take(
            zoning.nearest(rng.choice(len(zoning), p=zoning.people / zoning.people.sum()))[:size]
        )

    def case(part: Zoning, name: str | None = None) -> Case:
        return Case(replace(part.area(), smallest_flow=area.smallest_flow), area.group, name)

    yield (
        case(zoning, name)
        if len(zoning) <= _MOST_ZONES
        else case(around_a_resident(_MOST_ZONES), f"part of {name}")
    )
    for size in (30, 30, 100, 300):
        if 2 * size < len(zoning):
            yield case(around_a_resident(size))
    # Merging would hide which cells are missing.
    if len(zoning) > 100 and not area.smallest_flow:
        yield case(rezoning.merged(zoning, min(len(zoning) // 10, 200), rng))


def trials(model: Model[Any], cases: Iterable[Case], rng: np.random.Generator) -> Iterator[Trial]:
    """Estimate each case in every setting, and compare the result with its true flows."""
    for area, group, name in cases:
        truth, hidden, profile = area.known_flows.astype(np.float64), area.without_flows(), Profile.of(area)
        for given in _ways_to_know(area):
            flows, setting = estimate(model, hidden, given), setting_of(given)
            # Near the smallest flow that a source lists, the truth is not known.
            cells = binned(truth, flows, 2 * area.smallest_flow, rng)
            trial = Trial(group, name, profile, setting, cpc(truth, flows), flows.sum() / truth.sum(), cells)
            yield trial
            if setting == "workers_and_jobs":
                whole = (with_external(matrix, given) for matrix in (truth, flows))
                true_edge, edge = (np.r_[matrix[-1], matrix[:, -1]] for matrix in whole)
                # A source that lists no commuters across its edge says nothing about them.
                if true_edge.any():
                    yield trial._replace(name=None, setting=EXTERNAL, cells=binned(true_edge, edge, 0, rng))


def binned(truth: Floats, flows: Floats, least: float, rng: np.random.Generator) -> list[Floats]:
    """For each bin of predicted flows above `least`, a sample (2, cells) of true and predicted flows."""
    listed = flows > max(least, _EDGES[0])
    cells = np.stack([truth[listed], flows[listed]])
    bins = (cells[:, (start < cells[1]) & (cells[1] <= stop)] for start, stop in itertools.pairwise(_EDGES))
    return [found[:, rng.permutation(found.shape[1])[:_MOST_CELLS]] for found in bins]


def curve(samples: Sequence[list[Floats]]) -> dict[str, list[float]]:
    """The 10th and 90th percentiles of the true flow, by predicted flow, from the `cells` of trials.

    The errors of one place go together, so within a bin it counts as the square root of its cells.
    """
    points = []
    for in_bin in zip(*samples, strict=True):
        sizes = np.array([cells.shape[1] for cells in in_bin])
        if sizes.sum() >= _FEWEST_CELLS and np.count_nonzero(sizes) >= _FEWEST_TRIALS:
            truth, flow = np.hstack(in_bin)
            weights = np.repeat(sizes, sizes) ** -0.5
            ratios = np.quantile(truth / flow, [0.1, 0.9], weights=weights, method="inverted_cdf")
            points.append(np.median(flow) * np.r_[1, ratios])
    rising = np.maximum.accumulate(points).T if points else np.empty((3, 0))
    return {
        name: [float(f"{x:.4g}") for x in row]
        for name, row in zip(("flow", "low", "high"), rising, strict=True)
    }


def summarise(found: Sequence[Trial]) -> dict[str, Any]:
    """The errors by place and the curves by kind, in the form of `odpipe.generation.measured.Measured`."""
    by_name: dict[str, dict[str, list[Trial]]] = defaultdict(lambda: defaultdict(list))
    by_kind: dict[str, list[list[Floats]]] = defaultdict(list)
    for trial in found:
        by_kind[f"{trial.profile.kind}/{trial.setting}"].append(trial.cells)
        if trial.name:
            by_name[trial.name][trial.setting].append(trial)
    curves = {kind: curve(samples) for kind, samples in sorted(by_kind.items())}
    return {
        "places": [_place(name, by_setting) for name, by_setting in sorted(by_name.items())],
        "intervals": {kind: points for kind, points in curves.items() if points["flow"]},
    }


def _place(name: str, by_setting: dict[str, list[Trial]]) -> dict[str, Any]:
    """Of several cases, the mean CPC and the median error of the total, whichever its sign."""
    profiles = [trial.profile for trial in by_setting["none"]]
    traits = np.median([profile.traits for profile in profiles], axis=0).round(2).tolist()
    return {
        "name": name,
        "profile": [*profiles[0][:2], traits],
        "cpc": {s: round(float(np.mean([t.cpc for t in each])), 3) for s, each in by_setting.items()},
        "total_error": {
            s: round(float(np.median([abs(t.total - 1) for t in each])), 2) for s, each in by_setting.items()
        },
    }


def _ways_to_know(area: Area) -> list[Evidence]:
    """One `Evidence` of each setting."""
    sent, received = (area.known_flows.sum(axis=axis, dtype=np.float64) for axis in (1, 0))
    assert area.workers is not None
    assert area.jobs is not None
    total, jobs = float(sent.sum()), Side(bounds=np.maximum(area.jobs, received))
    return [
        Evidence(),
        Evidence(total=total),
        Evidence(destinations=jobs),
        Evidence(destinations=jobs, total=total),
        Evidence(Side(bounds=np.maximum(area.workers, sent)), jobs),
        Evidence(destinations=Side(received), total=total),
        Evidence(Side(sent), Side(received), total),
    ]


def measure(left_out: Sequence[str]) -> list[Trial]:
    """The trials of one fit: on the groups `left_out`, or on the validation counties if there are none."""
    torch.set_num_threads(1)
    rng = np.random.default_rng(0)
    if not left_out:
        return list(trials(load_fit(WEIGHTS), county_cases(published().areas("validation"), rng), rng))
    places = (area for area in allowed_places().areas("train") if area.group in left_out)
    cases = (case for area in places for case in place_cases(area, rng) if case.area.known_flows.any())
    return list(trials(load_fit(blind_folder(left_out)), cases, rng))


def main() -> None:
    fits: list[tuple[str, ...]] = [(), *FOLDS]
    with ProcessPoolExecutor(min(cores(), len(fits)), multiprocessing.get_context("spawn")) as pool:
        found = list(itertools.chain(*pool.map(measure, fits)))
    for left_out in fits:
        folder = blind_folder(left_out) if left_out else WEIGHTS
        figures = summarise([trial for trial in found if trial.group not in left_out])
        write_json(
            folder / UNCERTAINTY_FILE, {"weights": file_digest(folder / "state.safetensors"), **figures}
        )


if __name__ == "__main__":
    main()
