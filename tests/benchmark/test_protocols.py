"""The validation table, the tracks, the schedules and the paper's protocol."""

import logging

import numpy as np
import pandas as pd
import pytest

from odpipe.benchmark.fits import fit_output
from odpipe.benchmark.scores import score_area
from odpipe.benchmark.selection import Fit
from odpipe.benchmark.summary import PAPER
from odpipe.benchmark.table import ensure_table, latest_selection
from odpipe.errors import SettingError
from odpipe.generation.model_choice import choose_model
from odpipe.metrics import cpc
from odpipe.models import registry
from odpipe.models.radiation import Radiation
from odpipe.pipeline.catalog import check_settings
from odpipe.pipeline.model_products import BenchmarkTable, TrainedModel
from tests.support import make_area


def tabled(selection, name="benchmark/table.csv"):
    selection.prepare(selection.dataset.states)
    ensure_table(selection)
    return pd.read_csv(selection.root / name).set_index(["model", "diagonal"])


def mean_cpc(selection, fit, part):
    model = registry.load_fit(selection.root / fit_output(selection, fit).name)
    return np.mean([cpc(area.flows, model.predict(area)) for area in selection.areas_for(fit, part)])


def test_only_the_final_table_shows_test_scores(select, caplog):
    caplog.set_level(logging.INFO)
    selection = select(models="gm_p")
    test, validation = tabled(selection), tabled(selection, "benchmark/validation.csv")
    assert list(validation.columns) == list(test.columns)
    scores = {part: mean_cpc(selection, Fit("gm_p", 0), part) for part in ("validation", "test")}
    assert [table.loc[("gm_p", True), "cpc"] for table in (validation, test)] == pytest.approx(
        [*scores.values()]
    )
    product = TrainedModel(selection, "gm_p")
    for shown in (caplog.text, product.announcement(), product.facts()["fits"]):
        assert f"{scores['validation']:.3f}" in shown
        assert f"{scores['test']:.3f}" not in shown
    assert product.details()["cpc"] == pytest.approx(scores["validation"])


def test_with_both_totals_any_prediction_meets_them():
    area = make_area(6)
    rows, columns = area.flows.sum(1), area.flows.sum(0)
    expected = cpc(area.flows, np.outer(rows, columns) / rows.sum())
    # Neither the level nor a row of zeros survives the balancing.
    for prediction in (np.ones((6, 6)), np.zeros((6, 6)), np.outer(np.arange(6), np.ones(6))):
        assert score_area(area, prediction)[0]["cpc_totals"] == pytest.approx(expected)


def test_a_model_that_reads_totals_gets_them_in_that_track_alone(select, monkeypatch):
    selection = select(models="radiation")
    selection.prepare(selection.dataset.states)
    truth = {area.id: area.flows for part in ("validation", "test") for area in selection.areas(part)}

    def predict_given(self, area, origin_totals, destination_totals):
        assert area.flows is None
        assert [origin_totals.tolist(), destination_totals.tolist()] == [
            truth[area.id].sum(n).tolist() for n in (1, 0)
        ]
        return truth[area.id]

    monkeypatch.setattr(Radiation, "predict_given", predict_given, raising=False)
    row = tabled(selection).loc["radiation", True]
    assert row["cpc_totals"] == pytest.approx(1)
    assert row["cpc"] < 0.9


def test_the_population_track_refits_with_no_other_feature(select):
    options = {"gbrt": {"trees": 40, "min_pairs_per_leaf": 5, "shrinkage": 0.2}}
    selection = select(models="gm_p,gbrt", tracks="all", model_options=options)
    table, alone = tabled(selection), Fit("gbrt", 0, population_only=True)
    assert len(table) == 4
    assert table.loc["gm_p", "cpc_population"].tolist() == pytest.approx(table.loc["gm_p", "cpc"].tolist())
    assert table.loc[("gbrt", True), "cpc_population"] == pytest.approx(mean_cpc(selection, alone, "test"))
    fit = registry.load_fit(selection.root / fit_output(selection, alone).name)
    assert fit.columns_read == ("population", "land_area_m2")
    assert len(choose_model("gbrt", "published").model.columns_read) > 100
    assert latest_selection(select()).fits == selection.fits


def test_the_papers_protocol_has_a_table_and_fits_of_its_own(select):
    ours = tabled(select(models="gm_p"))
    paper = tabled(select(models="gm_p", protocol="Paper"), "benchmark-paper/table.csv")
    assert paper["protocol"].tolist() == ["paper"] * 2
    assert paper["cpc"].tolist() != ours["cpc"].tolist()
    assert BenchmarkTable(select()).status().freshness == "built"
    assert choose_model("gm_p", "published").model.config.constrained
    assert select(models="", protocol="paper").models == [model for model, _ in PAPER]
    with pytest.raises(SettingError, match="odnet is not in the paper"):
        check_settings(select(models="gm_p,odnet", protocol="paper").settings)


def test_the_long_schedule_keeps_the_default_fits(select, monkeypatch):
    monkeypatch.setattr("odpipe.models.gravity.Gravity.long_schedule", {"origins_per_area": 2})
    chosen = [select(models="gm_p", schedule=schedule) for schedule in ("default", "long")]
    assert [tabled(selection)["schedule"].iloc[0] for selection in chosen] == ["default", "long"]
    fits = [registry.load_fit(one.root / fit_output(one, Fit("gm_p", 0)).name) for one in chosen]
    assert [fit.config.origins_per_area for fit in fits] == [32, 2]
