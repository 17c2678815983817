from dataclasses import replace

import numpy as np
import pytest
import torch

from odpipe.models.nn import batching
from odpipe.models.nn.diffusion import BinaryDiffusion, GaussianDiffusion
from odpipe.models.nn.training import seeded
from odpipe.models.wedan import Wedan, WedanConfig, laplacian_encodings
from tests.support import make_area

MASK = torch.ones(1, 200, 200, dtype=torch.bool)


def kept_at(diffusion, time):
    return diffusion.kept[(time * diffusion.steps).round().long()]


def test_the_cosine_schedule_runs_from_clean_to_noise():
    kept = GaussianDiffusion().kept
    assert (len(kept), kept[0], kept[500]) == (1001, 1, pytest.approx(0.4938, abs=1e-4))
    assert kept[-1] < 1e-8
    assert (kept.diff() < 0).all()


@pytest.mark.parametrize("objective", ["v", "noise"])
def test_with_the_exact_denoiser_ddim_samples_the_data_distribution(objective):
    diffusion, mean, deviation = GaussianDiffusion(objective=objective), 1.0, 0.5

    def exact(noisy, time):
        kept = kept_at(diffusion, time)
        noise = (1 - kept).sqrt() * (noisy - kept.sqrt() * mean) / (kept * deviation**2 + 1 - kept)
        clean = mean + kept.sqrt() * deviation**2 * (noisy - kept.sqrt() * mean) / (
            kept * deviation**2 + 1 - kept
        )
        return noise if objective == "noise" else kept.sqrt() * noise - (1 - kept).sqrt() * clean

    with seeded(0):
        drawn = diffusion.sample(exact, torch.randn(1, 1, 200, 200), MASK, 200, tuple(torch.tensor([-9, 9])))
    assert (drawn.mean().item(), drawn.std().item()) == pytest.approx((mean, deviation), abs=0.02)


@pytest.mark.parametrize("strides", [1, 3, 50])
def test_with_the_exact_denoiser_binary_diffusion_samples_the_density(strides):
    diffusion, density = BinaryDiffusion(), 0.2

    def exact(noisy, time):
        kept = kept_at(diffusion, time)
        return np.log(density / (1 - density)) + (2 * noisy - 1) * ((1 + kept) / (1 - kept)).log()

    with seeded(0):
        drawn = diffusion.sample(exact, lambda: torch.rand(1, 1, 200, 200), MASK, strides)
    assert drawn.mean().item() == pytest.approx(density, abs=0.01)


@pytest.fixture(scope="module")
def wedan():
    model = Wedan(WedanConfig(steps=10, checks=1, sampling_steps=3, samples=3, antithetic=False))
    model.fit([make_area(8, seed) for seed in range(3)], [make_area(5)])
    return model


def test_a_prediction_is_the_mean_of_single_samples_that_differ(wedan):
    area = make_area(9).without_flows()
    samples = wedan.sample(area, 3)
    assert samples.shape == (3, 9, 9)
    assert not np.allclose(samples[0], samples[1])
    np.testing.assert_allclose(samples.mean(axis=0), wedan.predict(area), rtol=1e-5)


def test_antithetic_samples_cancel_most_of_the_sampling_noise(wedan):
    def spread(antithetic):
        predictions = []
        for seed in range(8):
            model = Wedan(replace(wedan.config, samples=2, antithetic=antithetic), seed)
            model.restore(wedan.state())
            predictions.append(model.predict(make_area(9).without_flows()))
        return np.log1p(predictions).std(axis=0).mean()

    assert spread(antithetic=True) < 0.6 * spread(antithetic=False)


def test_blocks_of_rows_do_not_change_the_result(wedan, monkeypatch):
    area = make_area(20).without_flows()
    whole = wedan.predict(area)
    monkeypatch.setitem(batching._CELLS_PER_BLOCK, "cpu", 200)
    monkeypatch.setattr(batching, "_MAX_CELLS_KEPT", 0)
    np.testing.assert_allclose(wedan.predict(area), whole, rtol=1e-3, atol=1e-3)


def test_laplacian_encodings_are_orthogonal_and_padded():
    encodings = laplacian_encodings(make_area(5), 8)
    np.testing.assert_allclose(encodings.T @ encodings / 5, np.diag([1] * 4 + [0] * 4), atol=1e-5)
