import numpy as np
import pandas as pd
import pytest

from odpipe.errors import SettingError
from odpipe.pipeline.catalog import check_settings
from odpipe.settings import load_settings
from odpipe.transfer.cities import City, Source
from odpipe.transfer.experiments import evaluation
from odpipe.transfer.experiments.jobs import outdated_jobs
from odpipe.transfer.experiments.scenarios import Mask
from odpipe.transfer.experiments.study import Study
from odpipe.transfer.experiments.tables import ensure_tables
from odpipe.transfer.experiments.trials import ABLATIONS, MODELS, RECONSTRUCTORS, SWEEPS, TARGET_ONLY
from tests.support import make_area, write_archive


@pytest.fixture
def study(tmp_path, tiny, monkeypatch):
    """New York is two small counties, and Chicago has no flows."""
    areas = [make_area(14, 0, "36005"), make_area(12, 1, "36047").without_flows(), make_area(21, 2, "53033")]
    write_archive(tmp_path / "mirror", [*areas, make_area(20, 3, "17031").without_flows()])
    monkeypatch.setattr(Study, "config", tiny)

    def build(scenarios="west=36005+36047:53033,midwest=36005+36047:17031", **settings):
        mirror = str(tmp_path / "mirror")
        chosen = Study(load_settings(dataset="published", mirror=mirror, scenarios=scenarios, **settings))
        chosen.dataset.build(chosen.states)
        return chosen

    return build


def read(study, name):
    return pd.read_csv(study.root / "transfer" / f"{name}.csv")


def test_the_tables_are_made_once_and_earlier_ones_are_kept(study, monkeypatch):
    first = study(masks=2, known_flows=100)
    kept = ensure_tables(first).details["run"]
    table = read(first, "table")
    assert list(table)[:7] == ["scenario", "model", "cells", "rmse", "smape", "cpc", "rmse_std"]
    ran, skipped = (table[table["scenario"] == name] for name in ("west", "midwest"))
    assert list(ran["model"]) == list(skipped["model"].unique()) * 2 == list(MODELS) * 2
    assert (ran["cpc_std"] > 0).all()
    assert set(ran["known_flows"]) == {100}
    assert skipped["cpc"].isna().all()
    assert set(skipped["status"]) == {"not run: published has no flows for 17031"}
    assert list(read(first, "ablations")["model"]) == list(ABLATIONS) * 2
    assert list(read(first, "reconstruction")["model"]) == list(RECONSTRUCTORS)
    assert len(read(first, "feature_spread")) == 4 * 40
    assert set(read(first, "reconstruction_curves")["step"]) == {1, 2}
    assert set(read(first, "causal_graph")["city"]) == {"36005+36047"}
    assert not (first.root / "transfer" / "curves.csv").exists()
    assert len(outdated_jobs(study(masks=2, known_flows=101))) == 2

    monkeypatch.setattr(evaluation, "predict", None)
    ensure_tables(study(masks=1, known_flows=100))
    assert set(read(first, "table")["masks"].dropna()) == {1}
    assert pd.read_csv(first.root / kept / "table.csv").equals(table)


def test_a_method_that_cannot_run_keeps_its_rows(study):
    chosen = study(masks=1, known_flows=0)
    assert "gat_target and gbrt_target in west were not run: no flow is known" in " ".join(
        ensure_tables(chosen).details["markdown"].split()
    )
    ran = read(chosen, "table").query("scenario == 'west'")
    assert list(ran["cpc"].isna()) == [model in TARGET_ONLY for model in MODELS] * 2


@pytest.mark.slow
def test_the_other_experiments(study):
    chosen = study(masks=1, experiments="ALL")
    ensure_tables(chosen)
    values = read(chosen, "curves").groupby("experiment")["value"].agg(lambda column: tuple(column.unique()))
    # The target has too few pairs for the larger numbers of known flows.
    assert values.to_dict() == {name: sweep.values for name, sweep in SWEEPS.items()} | {
        "known_flows": (0, 100)
    }
    lines = read(chosen, "curves").query("model == 'ce_ofp' and cells == 'all'")
    assert not lines.duplicated(["experiment", "rmse"]).any()
    assert len(read(chosen, "graph_overlap")) == 3


@pytest.mark.parametrize(
    ("settings", "why"),
    [
        ({"states": "NY"}, "ODPIPE_STATES leaves out the state of 53033"),
        ({"scenarios": "a=36005+36999:53033"}, "published has no features for 36999"),
        ({"scenarios": "a=36005:53033"}, "36005 has fewer than 20 zones"),
        ({"scenarios": "a=17031:53033"}, "published has no flows for 17031"),
    ],
)
def test_a_scenario_without_data_is_listed_as_not_run(study, settings, why):
    chosen = study(**settings)
    ensure_tables(chosen)
    assert read(chosen, "table")["status"][0] == f"not run: {why}"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"scenarios": "nyc-paris"}, "nyc-seattle, nyc-chicago, nyc-dupage"),
        ({"scenarios": "a=53033+36005:53033"}, "target among its sources"),
        ({"scenarios": "nyc-seattle,NYC-Seattle=36005:53033"}, "one name"),
        ({"experiments": "depth"}, "Unknown experiment 'depth'"),
    ],
)
def test_bad_settings_are_refused_before_any_work(settings, message):
    with pytest.raises(SettingError, match=message):
        check_settings(load_settings(dataset="published", **settings))


def test_a_mask_gives_at_most_half_the_pairs_and_a_larger_one_holds_the_smaller():
    area = make_area(20)
    area.flows[:15] = 0
    source, truth = Source([City.of(make_area(20, 1))]), City.of(area)
    known = Mask(0, 40, 10_000, "nonzero").apply(source, truth).target.known
    assert known.size == np.count_nonzero(area.flows) // 2
    assert known.flow.min() > 0
    few, many = (Mask(0, count, 5, "all").apply(source, truth).hidden for count in (10, 40))
    assert (few.sum(), many.sum(), (few & many).sum()) == (10, 40, 10)
    with pytest.raises(SettingError, match="Lower ODPIPE_HIDDEN_FEATURES"):
        Mask(0, 131, 5, "all").apply(source, truth)
