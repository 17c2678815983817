"""What every model promises."""

from dataclasses import FrozenInstanceError, replace

import numpy as np
import pytest
import torch

from odpipe.compute.runtime import Runtime
from odpipe.metrics import cpc
from odpipe.models import registry
from odpipe.models.inputs.config import InputConfig
from odpipe.models.nn.training import Schedule
from tests.support import make_area

TRAIN = [make_area(4 + seed % 9, seed) for seed in range(24)]
VALIDATION = [make_area(6 + seed, 100 + seed) for seed in range(3)]
AREA = make_area(11, 200)
HELD_OUT = [make_area(5 + seed, 300 + seed) for seed in range(8)]


def fitted(name, seed=0, device="cpu", options=None, flow_factor=1):
    entry = registry.find(name)
    model = entry.model_type()(entry.config(options or {}, schedule="short"), seed, Runtime(device))
    model.fit(*([replace(a, flows=a.flows * flow_factor) for a in part] for part in (TRAIN, VALIDATION)))
    return model


def untrained(model, name):
    """A network as it starts, the offset for other learners, and for the rest a fit on the wrong level."""
    if isinstance(model.config, Schedule):
        stages = [field for field in ("steps", "topology_steps", "trees") if hasattr(model.config, field)]
        return fitted(name, options=dict.fromkeys(stages, 1) | {"learning_rate": 1e-12})
    return fitted("offset") if isinstance(model.config, InputConfig) else fitted(name, flow_factor=5)


def mean_cpc(model):
    return np.mean([cpc(area.flows, model.predict(area.without_flows())) for area in HELD_OUT])


@pytest.fixture(scope="module", params=list(registry.entries()))
def name(request):
    return request.param


@pytest.fixture(scope="module")
def model(name):
    return fitted(name)


def awkward_areas():
    area = make_area(6).without_flows()
    nobody = area.features.copy()
    nobody[:3] = 0
    return [
        make_area(1).without_flows(),
        make_area(2).without_flows(),
        make_area(140).without_flows(),
        replace(area, features=nobody),
        replace(area, features=area.features * 0, land_area_m2=area.land_area_m2 * 0),
        replace(area, features=area.features * np.nan, land_area_m2=area.land_area_m2 * np.nan),
        replace(area, adjacent=area.adjacent & False, distance_m=area.distance_m * 0),
        replace(area, distance_m=area.distance_m * 500),
    ]


def test_predictions_are_square_finite_and_non_negative(model):
    for area in awkward_areas():
        prediction = model.predict(area)
        assert prediction.shape == (len(area), len(area))
        assert np.isfinite(prediction).all()
        assert prediction.min() >= 0


def test_training_gains_on_the_untrained_model(model, name):
    gain = mean_cpc(model) - mean_cpc(untrained(model, name))
    assert gain == 0 if name == "offset" else gain > 0.03


def test_the_same_seed_gives_the_same_result(model, name):
    np.testing.assert_array_equal(
        fitted(name).predict(AREA.without_flows()), model.predict(AREA.without_flows())
    )


def test_flows_that_are_left_in_the_area_are_not_used(model):
    np.testing.assert_array_equal(model.predict(AREA), model.predict(AREA.without_flows()))


def test_save_and_load(model, tmp_path):
    model.save(tmp_path)
    loaded = registry.load_fit(tmp_path)
    assert loaded.config == model.config
    np.testing.assert_allclose(
        loaded.predict(AREA.without_flows()), model.predict(AREA.without_flows()), rtol=1e-9
    )


def test_reordering_the_zones_reorders_the_matrix(model):
    order = np.random.default_rng(0).permutation(len(AREA))
    expected = model.predict(AREA.without_flows())[np.ix_(order, order)]
    np.testing.assert_allclose(
        model.predict(AREA.without_flows().take(order)), expected, rtol=1e-3, atol=1e-3
    )


def test_the_config_is_frozen(model):
    with pytest.raises(FrozenInstanceError):
        model.config.anything = 1


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_fit_from_the_gpu_predicts_the_same_on_the_cpu(name, tmp_path):
    on_gpu = fitted(name, device="cuda:0")
    on_gpu.save(tmp_path)
    area = AREA.without_flows()
    assert cpc(on_gpu.predict(area), registry.load_fit(tmp_path).predict(area)) > 0.97
