import numpy as np
import pytest
import torch

from odpipe.models.nn.diffusion import BinaryDiffusion, GaussianDiffusion
from odpipe.models.nn.training import seeded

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
