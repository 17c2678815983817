from dataclasses import replace

import numpy as np

from odpipe.generation import shipped
from odpipe.models.inputs.margins import Margin
from odpipe.models.registry import load_fit
from odpipe.tables.split import part_of
from scripts import weights
from tests.generation.town import pairs, town
from tests.support import make_area


def test_the_weights_are_small_and_come_from_the_stated_config():
    assert (shipped.WEIGHTS / "state.safetensors").stat().st_size < 10e6
    model = load_fit(shipped.WEIGHTS)
    assert model.config == weights.CONFIG
    assert set(weights.UNUSED).isdisjoint(model.columns_read)


def test_it_takes_no_coordinates():
    model, area = shipped.load_shipped(), make_area(8).without_flows()
    np.testing.assert_array_equal(
        model.predict(replace(area, lon=area.lon + 90, lat=-area.lat)), model.predict(area)
    )


def test_jobs_draw_commuters_to_their_zone():
    model, area = shipped.load_shipped(), make_area(8).without_flows()
    flows = model.predict_within(area, (Margin(), Margin(np.array([100.0] * 7 + [9300.0]))))
    assert flows[:, -1].sum() / flows.sum() > 0.7


def test_training_leaves_out_what_is_withheld_forbidden_or_to_be_scored(tmp_path, monkeypatch):
    tmp_path /= "places"
    monkeypatch.setenv("ODPIPE_PLACES", str(tmp_path))
    for name in ("ch-a", "nl-a", "us-a", "xx-unlisted"):
        (tmp_path / name).mkdir(parents=True)
        town().to_parquet(tmp_path / name / "zones.parquet")
        pairs(("0001", "0002", 4)).to_csv(tmp_path / name / "flows.csv", index=False)
    (tmp_path / "places.csv").write_text("place,part\nch-a,test\nnl-a,train\nus-a,train\n")
    counties = [make_area(4, county=county) for county in ("01001", "44007", *shipped.WITHHELD)]
    places = weights.allowed_places()
    places.prepare(places.dataset.states)

    def trained_on(*left_out):
        return [area.id for area in weights.training_areas(counties, places, left_out)]

    assert trained_on() == ["01001", "44007", "nl-a", "us-a"]
    assert trained_on("uk", "us") == ["01001", "nl-a"]
    assert "train" in map(part_of, shipped.WITHHELD)
