import numpy as np
import pandas as pd
import pytest

from odpipe.benchmark import tiles
from odpipe.benchmark.scores import ensure_scores, read_scores
from odpipe.benchmark.selection import Fit, Selection
from odpipe.errors import SettingError
from odpipe.io.places import list_places, read_place
from odpipe.models.dgm import DeepGravity
from odpipe.models.radiation import Radiation
from odpipe.pipeline.model_products import BenchmarkTable
from odpipe.pipeline.planner import plan
from odpipe.report.build import ensure_report
from odpipe.settings import load_settings
from tests.support import write_places


@pytest.fixture
def folder(tmp_path):
    return write_places(tmp_path / "places")


@pytest.fixture
def select(folder):
    def select(**settings):
        selection = Selection(
            load_settings(dataset="places", places=folder, models="gm_p,radiation", **settings)
        )
        plan("build_states", BenchmarkTable(selection))
        selection.prepare(selection.dataset.states)
        return selection

    return select


def test_a_group_stays_in_one_part_and_its_places_come_back_as_read(select, folder):
    selection = select()
    assert selection.ids("train") == ["aa-north", "aa-south", "bb-east", "bb-west"]
    (tested,), read = selection.areas("test"), read_place(list_places(folder)[-1])
    assert (tested.id, tested.zones, tested.counts, tested.workers) == ("dd-all", read.zones, "people", None)
    for field in ("flows", "jobs", "population", "distance_m"):
        np.testing.assert_array_equal(getattr(tested, field), getattr(read, field))


def test_the_table_and_the_report_speak_of_places(select):
    selection = select()
    assert "over 1 test place" in ensure_report(selection).details["headline"]
    table = (selection.root / "benchmark" / "table.md").read_text()
    assert "Places: 4 train, 1 validation, 1 test" in table
    page = (selection.root / "report" / "index.html").read_text(encoding="utf-8")
    assert " county" not in page
    assert "ounties" not in page


def test_other_flows_or_facts_make_the_scores_stale(select, folder):
    def tested(selection):
        ensure_scores(selection, Fit("gm_p", 0))
        return read_scores(selection, Fit("gm_p", 0)).query("diagonal")["cpc"].mean()

    first = tested(select())
    flows = pd.read_csv(path := folder / "dd-all" / "flows.csv", dtype={"origin": str, "destination": str})
    flows[flows["flow"] >= 60].to_csv(path, index=False)
    as_zeros = tested(select())
    facts = pd.read_csv(folder / "places.csv").assign(smallest_flow=[0, 0, 0, 60])
    facts.to_csv(folder.parent / "facts.csv", index=False)
    as_hidden = tested(select(place_facts=folder.parent / "facts.csv"))
    assert as_zeros != first
    assert as_hidden > as_zeros


def test_a_prediction_sees_no_counts(select, monkeypatch):
    seen = []
    monkeypatch.setattr(Radiation, "predict", lambda _, area: (seen.append(area), area.distance_m)[1])
    ensure_scores(select(), Fit("radiation", 0))
    assert [(area.flows, area.workers, area.jobs) for area in seen] == [(None, None, None)] * 2


def test_a_neural_model_trains_on_tiles(select, monkeypatch):
    sizes, fit = set(), DeepGravity.fit
    monkeypatch.setattr(tiles, "MAX_TILE_ZONES", 5)
    monkeypatch.setattr(
        DeepGravity, "fit", lambda self, *parts: (sizes.update(map(len, parts[0])), fit(self, *parts))
    )
    ensure_scores(select(model_options={"dgm": {"steps": 2}}), Fit("dgm", 0))
    assert sizes == {4}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"states": "aa-north,dd-all"}, "no validation place.*places.csv"),
        ({"states": "aa-nrth"}, "Unknown place 'aa-nrth'.*aa-north"),
    ],
)
def test_a_bad_selection_is_refused_before_any_work(select, tmp_path, settings, message):
    with pytest.raises(SettingError, match=message):
        select(**settings)
    assert not (tmp_path / "data").exists()


def test_the_folder_must_be_named():
    with pytest.raises(SettingError, match="needs ODPIPE_PLACES"):
        plan("build_states", BenchmarkTable(Selection(load_settings(dataset="places"))))
