from dataclasses import replace

import numpy as np

from odpipe.compute.runtime import Runtime
from odpipe.generation import shipped
from odpipe.models.odnet import OdNet
from odpipe.tables.split import part_of
from scripts import weights
from tests.support import make_area


def test_the_weights_are_small_and_come_from_the_stated_config():
    assert (shipped.WEIGHTS / "state.safetensors").stat().st_size < 5e6
    model = shipped.load_shipped()
    assert model.config == weights.CONFIG
    assert set(weights.UNUSED).isdisjoint(model.columns_read)


def test_it_takes_no_coordinates():
    model, area = shipped.load_shipped(), make_area(8).without_flows()
    np.testing.assert_array_equal(
        model.predict(replace(area, lon=area.lon + 90, lat=-area.lat)), model.predict(area)
    )


def test_a_hint_draws_jobs_to_its_zone():
    model, area = shipped.load_shipped(), make_area(8).without_flows()
    flows = model.predict_given(area, destination_totals=np.array([10.0] * 7 + [930.0]))
    assert flows[:, -1].sum() / flows.sum() > 0.7


def test_training_leaves_out_the_withheld_counties(monkeypatch):
    trained_on = []
    monkeypatch.setattr(
        OdNet, "fit", lambda self, train, validation: trained_on.extend(area.id for area in train)
    )
    weights.train_shipped(
        [make_area(4, county=county) for county in ("01001", *shipped.WITHHELD)], [], Runtime()
    )
    assert trained_on == ["01001"]
    assert "train" in map(part_of, shipped.WITHHELD)
