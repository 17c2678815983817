from dataclasses import replace

import pytest

from odpipe.benchmark import cross_training
from odpipe.benchmark.profiles import structure_of
from odpipe.benchmark.scores import ensure_scores, read_scores
from odpipe.benchmark.selection import Fit, Selection
from odpipe.models.gravity import Gravity
from odpipe.settings import load_settings
from odpipe.tables.split import PARTS, part_of
from tests.support import make_area, write_archive

MODEL = "gm_p"


def counties():
    """In Vermont and in Oregon, each part has two small counties, and in Oregon a large one too."""
    for state, sizes in (("50", (6, 7)), ("41", (8, 9, 101))):
        for part in PARTS:
            codes = (code for number in range(1, 999) if part_of(code := f"{state}{number:03d}") == part)
            yield from (make_area(size, int(code), code) for size, code in zip(sizes, codes, strict=False))


@pytest.fixture(scope="module")
def selection(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cross")
    write_archive(folder / "mirror", list(counties()))
    chosen = {"dataset": "published", "states": "VT,OR", "models": MODEL, "division": "new england"}
    selection = Selection(
        load_settings(seeds=1, data=folder / "data", mirror=str(folder / "mirror"), **chosen)
    )
    selection.prepare(selection.dataset.states)
    return selection


@pytest.fixture(scope="module")
def table(selection):
    cross_training.ensure_cross_training(selection, MODEL)
    return cross_training.read_cross_training(selection, MODEL).set_index("trained_on")


def test_a_fit_sees_only_its_kind_and_no_test_county(selection, table, monkeypatch):
    kinds = {
        "monocentric": lambda area: structure_of(area) == "monocentric",
        "polycentric": lambda area: structure_of(area) == "polycentric",
        "small": lambda area: len(area) <= 100,
        "large": lambda area: len(area) > 100,
        "outside New England": lambda area: area.id.startswith("41"),
    }
    seen, fit = [], Gravity.fit
    monkeypatch.setattr(Gravity, "fit", lambda self, *parts: (seen.append(parts), fit(self, *parts)))
    ran = table.index[table["cpc"].notna()]
    assert {"small", "large", "outside New England"} < set(ran)
    for seed, kind in enumerate(ran, 1):
        cross_training.ensure_experiment(selection, kind, Fit(MODEL, seed))
        for part, areas in zip(("train", "validation"), seen.pop(), strict=True):
            assert [area.id for area in areas] == [
                one.id for one in selection.areas(part) if kinds[kind](one)
            ]


def test_the_reference_is_the_benchmarks_fit_on_the_same_test_counties(selection, table):
    scores = read_scores(selection, Fit(MODEL, 0)).query("diagonal")
    held_out, small = table.loc["outside New England"], table.loc["small"]
    assert list(held_out[["train_areas", "test_areas"]]) == [3, 2]
    assert held_out["cpc_all"] == pytest.approx(scores.loc[scores["area"].str[:2] == "50", "cpc"].mean())
    assert small["cpc_all"] == pytest.approx(scores.loc[scores["zones"] > 100, "cpc"].item())
    assert small["difference"] == pytest.approx(small["cpc"] - small["cpc_all"])
    assert small["difference"] != 0


def test_its_fits_lie_apart_from_the_benchmarks_and_are_made_once(selection, table):
    assert len(list(selection.root.glob(f"fits/{MODEL}/*"))) == 1
    assert cross_training.outdated_experiments(selection, selection.fits) == []
    assert cross_training.is_current(selection, MODEL)


def test_an_experiment_without_counties_says_why(selection):
    vermont = Selection(selection.settings.model_copy(update={"states": ("VT",), "division": ""}))
    obstacles = {one.trained_on: one.obstacle for one in cross_training.experiments(vermont)}
    assert obstacles["small"] == "no test county is large"
    assert obstacles["outside New England"] == "no train county is outside New England"


def test_a_table_of_other_counties_is_not_current(selection, table):
    oregon = replace(selection, settings=selection.settings.model_copy(update={"states": ("OR",)}))
    ensure_scores(oregon, Fit(MODEL, 0))
    assert not cross_training.is_current(oregon, MODEL)
