import numpy as np
import pytest
import torch

from odpipe.models import registry
from odpipe.models.inputs.pairs import PairGeometry
from odpipe.models.nn.batching import Corpus
from tests.support import REPO, make_area


def test_a_batch_holds_true_sub_areas_and_a_sweep_every_area_once():
    areas = [make_area(size) for size in (4, 5, 6, 30)]
    labels = [
        np.c_[np.full(len(area), n), np.arange(len(area))].astype(np.float32) for n, area in enumerate(areas)
    ]
    seen = []
    for batch in Corpus(areas, [labels], "cpu").sweep(max_zones=8):
        for zones, present, flows, pairs in zip(
            batch.zones, batch.present, batch.flows, batch.pairs(slice(None)), strict=True
        ):
            which, index = zones[present].long().T.numpy()
            area, count = areas[which[0]], len(index)
            seen.append((which[0], len(set(index))))
            np.testing.assert_array_equal(flows[:count, :count], area.take(index).flows)
            assert flows.sum() == flows[:count, :count].sum()
            np.testing.assert_allclose(
                pairs[:count, :count], PairGeometry(area).inputs(index[:, None], index), atol=0.01
            )
    assert seen == [(0, 4), (1, 5), (2, 6), (3, 8)]


def test_padding_changes_no_prediction_of_odnet():
    model, areas = registry.load_fit(REPO / "tests/stored/v2/fits/odnet"), [make_area(5), make_area(9)]
    (batch,) = Corpus(areas, [[model.zone_inputs(area) for area in areas]], "cpu").sweep(max_zones=9)
    with torch.no_grad():
        padded = model.flows(batch)[0]
    alone = model.predict(areas[0].without_flows())
    np.testing.assert_allclose(np.sort(padded[padded > 0]), np.sort(alone.ravel()), rtol=0.02)


@pytest.mark.parametrize("size_power", [0, 1])
def test_weighted_cells_of_cut_areas_estimate_means_over_all_pairs(size_power):
    areas = [make_area(size) for size in (1, 4, 9, 40)]
    corpus = Corpus(areas, [[np.zeros((len(area), 1), np.float32) for area in areas]], "cpu")
    batch, weight = corpus.draw_pairs(np.random.default_rng(0), 4000, 6, size_power)
    pairs = sum(len(area) ** 2 for area in areas)
    assert float(weight.sum()) == pytest.approx(1, rel=0.05)
    assert float(weight.diagonal(0, 1, 2).sum()) == pytest.approx(sum(map(len, areas)) / pairs, rel=0.05)
    mean_flow = sum(area.flows.sum() for area in areas) / pairs
    assert float((weight * batch.flows).sum()) == pytest.approx(mean_flow, rel=0.05)
