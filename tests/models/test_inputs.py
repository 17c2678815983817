"""The preprocessor, pair sampling and batching."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from odpipe.errors import SettingError
from odpipe.features import FEATURE_NAMES
from odpipe.models import registry
from odpipe.models.inputs.pair_tables import sample_pairs
from odpipe.models.inputs.pairs import PairGeometry
from odpipe.models.inputs.zones import Preprocessor
from odpipe.models.nn.batching import Corpus
from tests.support import REPO, make_area


def with_feature(area, name, value):
    features = area.features.copy()
    features[:, FEATURE_NAMES.index(name)] = value
    return replace(area, features=features)


def test_a_column_that_training_never_saw_is_ignored():
    preprocessor = Preprocessor.fit(
        [with_feature(make_area(9, seed), "poi_office", np.nan) for seed in range(5)]
    )
    area = make_area(7)
    np.testing.assert_array_equal(
        *(preprocessor(with_feature(area, "poi_office", value)) for value in (np.nan, 500))
    )


def test_unknown_is_neither_zero_nor_the_mean():
    areas = [
        with_feature(make_area(9, seed), "median_earnings", [np.nan, 30, 30][seed % 3]) for seed in range(6)
    ]
    preprocessor = Preprocessor.fit(areas)
    unknown, mean = (preprocessor(with_feature(areas[0], "median_earnings", value)) for value in (np.nan, 30))
    assert np.isfinite(unknown).all()
    assert not np.allclose(unknown, mean)


def test_ties_in_distance_share_a_rank():
    area = make_area(3)
    area = replace(area, distance_m=np.array([[0, 5, 5], [5, 0, 9], [5, 9, 0]], dtype=np.float32))
    zones, people = PairGeometry(area).nearer
    assert zones.tolist() == [[0, 1, 1], [1, 0, 2], [1, 2, 0]]
    assert people[1].tolist() == [area.population[1], 0, area.population[:2].sum()]


@pytest.mark.parametrize("size", [1, 5, 60])
def test_sampled_pairs_are_distinct_and_stand_for_all_pairs(size):
    area, rng = make_area(size), np.random.default_rng(0)
    samples = [sample_pairs(area, 200, rng) for _ in range(100)]
    assert len(set(zip(*samples[0][:2], strict=True))) == min(200, size**2)
    assert np.mean([pairs.weight @ pairs.flow for pairs in samples]) == pytest.approx(
        area.flows.sum(), rel=0.05
    )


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


LEARNERS = [name for name in registry.select([]) if name not in ("offset", "gm_p", "gm_e", "radiation")]


@pytest.mark.parametrize("name", LEARNERS)
def test_a_learner_reads_only_the_inputs_that_its_config_names(name, tmp_path):
    entry, areas = registry.find(name), [make_area(5 + seed % 4, seed) for seed in range(12)]
    options = {"zone_inputs": ["features"], "pair_inputs": ["distance", "same_zone"]}
    model = entry.model_type()(
        entry.config(options | ({"steps": 5} if entry.neural else {}), schedule="short")
    )
    model.fit(areas[2:], areas[:2])
    model.save(tmp_path)
    loaded, area = registry.load_fit(tmp_path), make_area(7).without_flows()
    assert loaded.config.pair_inputs == ("distance", "same_zone")
    assert {column.partition("/")[0] for column in loaded.preprocessor.inputs} == {"features"}
    # The land area reaches a learner through the other groups alone.
    np.testing.assert_allclose(
        loaded.predict(replace(area, land_area_m2=area.land_area_m2 * 50)), model.predict(area), rtol=1e-6
    )


@pytest.mark.parametrize("name", ["gbrt", "gmel", "wedan"])
@pytest.mark.parametrize("options", [{"zone_inputs": ["feature"]}, {"pair_inputs": []}])
def test_an_unknown_input_is_refused_with_the_known_ones(name, options):
    with pytest.raises(SettingError, match=r"takes one or more of (features, place|distance, same_zone)"):
        registry.find(name).config(options)
