from dataclasses import replace

import numpy as np
import pytest
import torch

from odpipe.metrics import cpc
from odpipe.models.inputs.margins import NO_MARGINS, Margin
from odpipe.models.worldnet import scene
from odpipe.models.worldnet.model import WorldNet
from odpipe.models.worldnet.network import WorldNetConfig
from tests.support import make_area

AREA = make_area(40)
COUNTS = (Margin(AREA.population * 0.4), Margin(2 * AREA.flows.sum(axis=0)))


@pytest.fixture(scope="module")
def model():
    """Fitted on counties, and on a large place that counts people and lacks its small cells."""
    abroad = replace(make_area(90), group="xx", counts="people", smallest_flow=3)
    abroad = replace(abroad, flows=abroad.flows * (abroad.flows >= 3))
    model = WorldNet(WorldNetConfig(steps=40, checks=1, members=2, max_zones=60, batch_zones=100))
    model.fit([*(make_area(5 + seed, seed) for seed in range(8)), abroad], [make_area(6)])
    return model


def test_no_sum_exceeds_its_count(model):
    flows = model.predict_within(AREA, COUNTS)
    assert cpc(AREA.flows, flows) > 0.5
    for margin, axis in zip(COUNTS, (1, 0), strict=True):
        assert (flows.sum(axis=axis) <= margin.counts + 0.01).all()


def test_neither_blocks_nor_padding_change_a_prediction(model, monkeypatch):
    whole = model.predict_within(AREA, COUNTS)
    with torch.no_grad():
        padded = model.network(scene.Scene.of([AREA, make_area(50)], [COUNTS, NO_MARGINS], "cpu"))
    np.testing.assert_allclose(padded[0, 0, :40, :40], whole, rtol=1e-3)
    monkeypatch.setattr(scene, "_CELLS_PER_BLOCK", 300)
    np.testing.assert_allclose(model.predict_within(AREA, COUNTS), whole, rtol=1e-3)
