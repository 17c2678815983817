from dataclasses import replace

import numpy as np
import pytest
import torch

from odpipe.metrics import cpc
from odpipe.models.nn import training
from odpipe.transfer.cities import City, Source, Task
from odpipe.transfer.config import FlowConfig
from odpipe.transfer.experiments.evaluation import flow_scores, smape
from odpipe.transfer.experiments.scenarios import Mask
from odpipe.transfer.experiments.trials import ABLATIONS, MODELS, TARGET_ONLY
from odpipe.transfer.methods.array_cache import ArrayCache
from odpipe.transfer.methods.context import MethodContext
from odpipe.transfer.methods.reconstruction import fit_reconstruction
from odpipe.transfer.methods.registry import predict
from tests.support import make_area

METHODS = list(dict.fromkeys(MODELS + ABLATIONS))
SOURCE = Source([City.of(make_area(25, 1)), City.of(make_area(12, 2).without_flows())])
TARGET = make_area(20, 3)
MASK = Mask(0, 40, 150, "all")


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return ArrayCache(tmp_path_factory.mktemp("cache"))


def context_for(config, cache, area=TARGET, mask=MASK):
    return MethodContext(mask.apply(SOURCE, City.of(area)), config, cache=cache)


@pytest.mark.parametrize("method", METHODS)
def test_hidden_features_and_unknown_flows_change_no_prediction(method, tiny, cache):
    context = context_for(tiny, cache)
    target = context.task.target
    flows = TARGET.flows[::-1] + 50
    flows[target.known[:2]] = target.known.flow
    changed = replace(TARGET, features=np.where(np.isnan(target.features), 999, TARGET.features), flows=flows)
    assert (changed.features != TARGET.features).any(axis=0).sum() == 40

    prediction = predict(context, method)
    assert prediction.shape == (20, 20)
    assert prediction.min() >= 0
    assert (predict(context_for(tiny, cache, changed), method) == prediction).all()
    assert (
        predict(context_for(tiny, cache, replace(TARGET, flows=TARGET.flows * 2)), method) != prediction
    ).any()


@pytest.mark.parametrize(("hidden", "known"), [(0, 0), (130, 1)])
def test_the_extremes_of_a_mask(hidden, known, tiny, cache):
    methods = ["gravity", "gbrt", "gmel", "mf_gat", "ce_ofp", *TARGET_ONLY, "odnet_calibrated"]
    rows = flow_scores(context_for(tiny, cache, mask=Mask(0, hidden, known, "all")), City.of(TARGET), methods)
    assert {row["model"] for row in rows if row["status"] != "ok"} == set(() if known else TARGET_ONLY)
    assert all(0 < row["cpc"] < 1 for row in rows if row["status"] == "ok")


@pytest.mark.parametrize(
    ("county", "runs"), [("53033", True), ("17031", True), ("17043", True), ("36061", False)]
)
def test_the_shipped_weights_are_never_scored_where_they_were_trained(county, runs, tiny, cache):
    area = replace(TARGET, id=county)
    rows = flow_scores(context_for(tiny, cache, area), City.of(area), ["odnet_calibrated"])
    assert ("cpc" in rows[0]) == runs


def test_every_ablation_changes_the_prediction(tiny, cache):
    assert len({predict(context_for(tiny, cache), method).tobytes() for method in ABLATIONS}) == len(
        ABLATIONS
    )


def test_the_cache_changes_no_result(tiny, cache):
    assert (
        predict(context_for(tiny, cache), "ce_ofp") == predict(context_for(tiny, ArrayCache()), "ce_ofp")
    ).all()


@pytest.mark.parametrize("loss", ["poisson", "mse"])
def test_known_flows_teach_the_student(loss, tiny, cache):
    config = replace(
        tiny, flow=FlowConfig(1, 32, loss=loss, source_steps=3, target_steps=80, learning_rate=0.02)
    )
    without, taught = (
        cpc(
            TARGET.flows, predict(context_for(config, cache, mask=replace(MASK, known_flows=known)), "ce_ofp")
        )
        for known in (0, 200)
    )
    assert taught > max(0.8, without + 0.1)


def test_gat_target_learns_from_the_target_and_not_from_the_sources_flows(tiny):
    config = replace(tiny, flow=FlowConfig(1, 32, source_steps=40, target_steps=40, learning_rate=0.02))
    context = context_for(config, ArrayCache())
    prediction = predict(context, "gat_target")
    assert cpc(TARGET.flows, prediction) > 0.8
    no_flows = Source([replace(part, known=part.known.first(0)) for part in SOURCE.parts])
    assert (
        predict(replace(context, task=Task(no_flows, context.task.target)), "gat_target") == prediction
    ).all()


@pytest.mark.parametrize("hidden", [1, 2])
def test_ridge_recovers_a_linear_relation_and_its_noise(hidden, tiny):
    logs = np.random.default_rng(0).normal(8, 1, (420, 4 + hidden))
    logs[:, 4:] = logs[:, :1] + 0.3 * (logs[:, 4:] - 8)
    features, city = np.expm1(logs), City.of(TARGET)
    source = Source([replace(city, features=features[20:])])
    shown = np.where(np.arange(4 + hidden) < 4, features[:20], np.nan)
    context = MethodContext(Task(source, replace(city, features=shown)), tiny)
    found = fit_reconstruction(context, "ridge")(context.task.target)
    noise = 0.3 / np.hypot(1, 0.3)
    np.testing.assert_allclose(found.sigma, np.full((20, hidden), noise), rtol=0.15)
    assert np.std(found.mean - source.scale(features[:20])[:, 4:]) < 1.5 * noise


@pytest.mark.parametrize("method", ["ce_ofp", "vae_gat", "ae_gat", "gmel"])
def test_training_works_in_the_precision_of_a_gpu(method, tiny, monkeypatch):
    monkeypatch.setattr(training, "mixed_precision", lambda _: torch.autocast("cpu", torch.bfloat16))
    assert np.isfinite(predict(context_for(tiny, ArrayCache()), method)).all()


def test_scores_leave_out_the_given_pairs(tiny, cache):
    truth = replace(TARGET, flows=np.where(TARGET.flows > 20, TARGET.flows, 0))
    context = context_for(tiny, cache, truth)
    unknown = np.ones((20, 20), dtype=bool)
    unknown[context.task.target.known[:2]] = False
    prediction = predict(context, "gravity")
    rows = flow_scores(context, City.of(truth), ["gravity"])
    for row, cells in zip(rows, (unknown, unknown & (truth.flows > 0)), strict=True):
        assert row["cpc"] == pytest.approx(cpc(truth.flows[cells], prediction[cells]))
        assert row["rmse"] == pytest.approx(np.sqrt(np.mean((truth.flows - prediction)[cells] ** 2)))


def test_smape_is_0_where_both_flows_are_and_at_most_2():
    assert smape(np.array([0.0, 0, 1, 3]), np.array([0.0, 5, 3, 1])) == pytest.approx((0 + 2 + 1 + 1) / 4)
