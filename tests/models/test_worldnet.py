from dataclasses import replace

import numpy as np
import pytest
import torch

from odpipe.metrics import cpc
from odpipe.models import registry
from odpipe.models.inputs import rezoning
from odpipe.models.inputs.margins import NO_MARGINS, Margin
from odpipe.models.worldnet import scene
from odpipe.models.worldnet.examples import workers_and_jobs
from odpipe.models.worldnet.model import WorldNet
from odpipe.models.worldnet.network import WorldNetConfig
from tests.support import make_area

AREA = make_area(40)
COUNTS = (Margin(AREA.population * 0.4), Margin(2 * AREA.flows.sum(axis=0)))
WAYS = {
    "merged": lambda zoning, rng: rezoning.merged(zoning, 6, rng),
    "focused": lambda zoning, rng: rezoning.focused(zoning, 3, 10)[0],
    "gridded": lambda zoning, rng: rezoning.gridded(zoning, 30, rng),
    "split": lambda zoning, rng: rezoning.split(zoning, 120, rng),
}


@pytest.fixture(scope="module")
def model():
    """Fitted on counties, and on a large place that counts people and lacks its small cells."""
    abroad = replace(make_area(90), group="xx", counts="people", smallest_flow=3)
    abroad = replace(abroad, flows=abroad.flows * (abroad.flows >= 3))
    model = WorldNet(WorldNetConfig(steps=40, checks=1, members=2, max_zones=60, batch_zones=100))
    model.fit([*(make_area(5 + seed, seed) for seed in range(8)), abroad], [make_area(6)])
    return model


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("way", WAYS)
def test_rezoning_keeps_people_and_commuters(way, seed):
    rng = np.random.default_rng(seed)
    zoning = rezoning.Zoning.of(AREA, workers_and_jobs(AREA, rng))
    area = WAYS[way](zoning, rng).area()
    assert len(area) != len(AREA)
    assert area.population.sum() == pytest.approx(AREA.population.sum(), rel=0.01)
    assert area.flows.sum() == pytest.approx(AREA.flows.sum(), rel=0.01)
    assert (area.workers >= area.flows.sum(axis=1) - 0.5).all()
    assert (area.jobs >= area.flows.sum(axis=0) - 0.5).all()


def test_a_plane_keeps_the_distances():
    area = rezoning.Zoning.of(AREA, np.zeros((len(AREA), 2))).area()
    np.testing.assert_allclose(area.distance_m, AREA.distance_m, rtol=0.005)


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


def test_it_is_benchmarked_only_where_it_is_named():
    assert "worldnet" not in registry.select([])
    assert registry.select(["worldnet", "gm_p"]) == ["gm_p", "worldnet"]
