"""Training on one kind of county and testing on another: `cross_training/<model>.csv`.

The split stays the benchmark's. An experiment narrows the training and validation counties to one kind. It is
compared, on the same test counties, with the benchmark's own fit on every kind.
"""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from odpipe.area import Area
from odpipe.benchmark.comparison import by_area, paired_difference
from odpipe.benchmark.divisions import division_of, find_division
from odpipe.benchmark.profiles import LARGE_ABOVE_ZONES, profile
from odpipe.benchmark.scores import ensure_scores, fit_and_scores, outdated_fits, read_scores, scores_output
from odpipe.benchmark.selection import Fit, Selection
from odpipe.storage.outputs import Output, Receipt, read_receipt
from odpipe.tables.split import PARTS, Part, part_of

log = logging.getLogger(__name__)

FOLDER = "cross_training"
_NUMBERS = ["cpc", "cpc_all", "difference", "low", "high"]


@dataclass(frozen=True, eq=False)
class Subset(Selection):
    """Some of a selection's counties. Its fits lie apart, so that none is taken for the benchmark's."""

    scored_parts = ("test",)

    whole: Selection
    name: str
    kept: frozenset[str]

    @cached_property
    def root(self) -> Path:
        return self.whole.root / FOLDER / self.name

    @cached_property
    def counties(self) -> dict[str, dict[str, Any]]:
        return {county: facts for county, facts in self.whole.counties.items() if county in self.kept}

    def areas(self, part: Part) -> list[Area]:
        return [area for area in self.whole.areas(part) if area.id in self.kept]


class Experiment(NamedTuple):
    """`subset` has the training and validation counties of one kind, and the test counties of the other."""

    trained_on: str
    tested_on: str
    subset: Subset

    @property
    def test_ids(self) -> list[str]:
        """The counties that the experiment is scored on."""
        return self.subset.ids("test")

    @property
    def obstacle(self) -> str:
        """Why it cannot run; empty if it can."""
        for part in ("train", "validation"):
            if not self.subset.ids(part):
                return f"no {part} county is {self.trained_on}"
        return "" if self.test_ids else f"no test county is {self.tested_on}"


# Profiling every county takes seconds, and each model has the same experiments.
@lru_cache(maxsize=1)
def experiments(selection: Selection) -> list[Experiment]:
    """The five crossings, by structure, by size and by census division, whether or not they can run."""
    selection.require_all_parts()
    counties = profile(area for part in PARTS for area in selection.areas(part))
    tested = counties.index.map(part_of) == "test"
    division = _held_out(selection)
    large = counties["zones"] > LARGE_ABOVE_ZONES
    inside = counties.index.map(division_of) == division
    kinds = {
        "monocentric": counties["structure"] == "monocentric",
        "polycentric": counties["structure"] == "polycentric",
        "small": ~large,
        "large": large,
        f"outside {division}": ~inside,
        f"in {division}": inside,
    }

    def subset(train: str, test: str) -> Subset:
        kept = np.where(tested, kinds[test], kinds[train])
        return Subset(
            selection.settings, selection, train.lower().replace(" ", "-"), frozenset(counties.index[kept])
        )

    crossings = [
        ("monocentric", "polycentric"),
        ("polycentric", "monocentric"),
        ("small", "large"),
        ("large", "small"),
        (f"outside {division}", f"in {division}"),
    ]
    return [Experiment(train, test, subset(train, test)) for train, test in crossings]


def _held_out(selection: Selection) -> str:
    if selection.settings.division:
        return find_division(selection.settings.division)
    divisions = pd.Series(selection.ids("test")).map(division_of).mode()
    return str(divisions.iloc[0]) if len(divisions) else "a census division"


def outdated_experiments(selection: Selection, fits: Sequence[Fit]) -> list[tuple[str, Fit]]:
    """The fits still to make, each with the kind of county that it trains on."""
    runnable = (one for one in experiments(selection) if not one.obstacle)
    return [(one.trained_on, fit) for one in runnable for fit in outdated_fits(one.subset, fits)]


def ensure_experiment(selection: Selection, trained_on: str, fit: Fit) -> None:
    """Make and score one fit on the kind of county `trained_on`, unless that is done."""
    (subset,) = (one.subset for one in experiments(selection) if one.trained_on == trained_on)
    log.info("Cross-training %s, on counties that are %s", fit, trained_on)
    ensure_scores(subset, fit)


def cross_training_outputs(selection: Selection, model: str) -> list[Output]:
    """The fits and scores behind the model's table, and last the table."""
    planned, fits = experiments(selection), selection.fits_of(model)
    scopes = [selection, *(one.subset for one in planned if not one.obstacle)]
    versions = {
        f"{n}: {fit}": scores_output(one, fit).version() for n, one in enumerate(scopes) for fit in fits
    }
    settings = {"tested_on": [one.tested_on for one in planned]}
    table = Output(selection.root, f"{FOLDER}/{model}", (f"{__name__}._write",), versions, settings)
    return [*(output for scope in scopes for output in fit_and_scores(scope, fits)), table]


def ensure_cross_training(selection: Selection, model: str) -> Receipt:
    """Fit and score what is missing, then write the table."""
    fits = selection.fits_of(model)
    for scope in [selection, *(one.subset for one in experiments(selection) if not one.obstacle)]:
        for fit in fits:
            ensure_scores(scope, fit)
    return cross_training_outputs(selection, model)[-1].ensure(partial(_write, selection, fits))


def is_current(selection: Selection, model: str) -> bool:
    """Whether the model has a table, and one that compares with the benchmark's present fit."""
    receipt, fit = read_receipt(selection.root, f"{FOLDER}/{model}"), Fit(model, 0)
    if receipt is None or not table_path(selection.root, model).exists():
        return False
    return bool(receipt.recipe["inputs"].get(f"0: {fit}") == scores_output(selection, fit).version())


def table_path(root: Path, model: str) -> Path:
    """Where the model's table lies in the dataset's folder `root`."""
    return root / FOLDER / f"{model}.csv"


def read_cross_training(selection: Selection, model: str) -> pd.DataFrame:
    """The model's table, with a row for each experiment."""
    return pd.read_csv(table_path(selection.root, model))


def _write(selection: Selection, fits: list[Fit], staging: Path) -> dict[str, Any]:
    table = pd.DataFrame(_rows(selection, fits))
    table = table.assign(seeds=len(fits), synthetic=str(selection.settings.synthetic).lower())
    path = table_path(staging, fits[0].model)
    path.parent.mkdir()
    table.to_csv(path, index=False)
    return {}


def _rows(selection: Selection, fits: list[Fit]) -> Iterator[dict[str, Any]]:
    reference = _cpc(selection, fits)
    for one in experiments(selection):
        numbers = {}
        if not one.obstacle:
            cpc, cpc_all = _cpc(one.subset, fits)[one.test_ids], reference[one.test_ids]
            numbers = {"cpc": cpc.mean(), "cpc_all": cpc_all.mean()} | paired_difference(cpc, cpc_all)
        yield {
            "model": fits[0].model,
            "trained_on": one.trained_on,
            "tested_on": one.tested_on,
            "train_areas": len(one.subset.ids("train")),
            "test_areas": len(one.test_ids),
            **{name: numbers.get(name) for name in _NUMBERS},
            "not_run": one.obstacle,
        }


def _cpc(selection: Selection, fits: list[Fit]) -> pd.Series:
    return by_area(pd.concat(read_scores(selection, fit) for fit in fits))[fits[0].model]
