"""The diffusion core: a cosine schedule, Gaussian noise with DDIM, and binary noise with its posterior.

Matrices are (S, B, N, N): S samples of B areas. A denoiser takes them with the (B,) time, from 0 to 1.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import torch
from torch import Tensor

from odpipe.models.nn.losses import masked_mean

Denoiser = Callable[[Tensor, Tensor], Tensor]
Objective = Literal["v", "noise"]


@dataclass(frozen=True)
class Diffusion:
    """The cosine noise schedule, with `steps` steps from clean to pure noise."""

    steps: int = 1000

    @cached_property
    def kept(self) -> Tensor:
        """ᾱ, the share of the signal that is left after 0 to `steps` steps (Nichol and Dhariwal 2021)."""
        time = torch.linspace(0, 1, self.steps + 1, dtype=torch.float64)
        level = torch.cos((time + 0.008) / 1.008 * torch.pi / 2)
        per_step = (level[1:] / level[:-1]).square().clamp(min=0.001)
        return torch.cat([torch.ones(1), per_step.cumprod(0)]).float()

    def random_time(self, like: Tensor) -> tuple[Tensor, Tensor]:
        """For each area of `like` (B, N, N): a time, and its ᾱ as (B, 1, 1)."""
        step = torch.randint(1, self.steps + 1, (len(like),))
        return (step / self.steps).to(like.device), self.kept[step, None, None].to(like.device)

    def strides(self, count: int, like: Tensor) -> list[tuple[Tensor, float, float]]:
        """From pure noise to clean in `count` strides: the time, ᾱ there, and ᾱ at the next stop."""
        stops = torch.linspace(self.steps, 0, min(count, self.steps) + 1).round().long().tolist()
        return [
            (like.new_full(like.shape[1:2], now / self.steps), float(self.kept[now]), float(self.kept[then]))
            for now, then in itertools.pairwise(stops)
        ]


@dataclass(frozen=True)
class GaussianDiffusion(Diffusion):
    """The denoiser predicts the noise, or v = √ᾱ noise − √(1 − ᾱ) clean (Salimans and Ho 2022)."""

    objective: Objective = "v"

    def loss(self, denoise: Denoiser, clean: Tensor, mask: Tensor) -> Tensor:
        """The mean squared error at a random time, over the `mask` of (B, N, N) `clean` matrices."""
        time, kept = self.random_time(clean)
        noise = torch.randn_like(clean)
        noisy = (kept.sqrt() * clean + (1 - kept).sqrt() * noise) * mask
        target = noise if self.objective == "noise" else kept.sqrt() * noise - (1 - kept).sqrt() * clean
        return masked_mean((denoise(noisy[None], time)[0] - target).square(), mask).mean()

    def sample(
        self, denoise: Denoiser, noise: Tensor, mask: Tensor, strides: int, bounds: tuple[Tensor, Tensor]
    ) -> Tensor:
        """Deterministic DDIM (Song et al. 2021), with each estimate of the clean matrix held in `bounds`."""
        state = noise
        for time, kept, kept_next in self.strides(strides, noise):
            state = state * mask
            output, signal, spread = denoise(state, time), kept**0.5, (1 - kept) ** 0.5
            if self.objective == "v":
                clean = (signal * state - spread * output).clamp(*bounds)
            else:
                clean = ((state - spread * output) / signal).clamp(*bounds)
            state = kept_next**0.5 * clean + (1 - kept_next) ** 0.5 * (state - signal * clean) / spread
        return state


@dataclass(frozen=True)
class BinaryDiffusion(Diffusion):
    """A cell keeps its value with weight ᾱ and is otherwise a fair coin. The denoiser gives a logit."""

    def loss(self, denoise: Denoiser, clean: Tensor, mask: Tensor) -> Tensor:
        """The cross-entropy at a random time, over the `mask` of (B, N, N) `clean` zeros and ones."""
        time, kept = self.random_time(clean)
        noisy = torch.bernoulli(kept * clean + (1 - kept) / 2) * mask
        logits = denoise(noisy[None], time)[0]
        errors = torch.nn.functional.binary_cross_entropy_with_logits(logits, clean, reduction="none")
        return masked_mean(errors, mask).mean()

    def sample(self, denoise: Denoiser, uniform: Callable[[], Tensor], mask: Tensor, strides: int) -> Tensor:
        """Draw from the exact posterior of each stride, averaged over the predicted clean value."""
        state = (uniform() < 0.5).float()
        for time, kept, kept_next in self.strides(strides, state):
            edge = denoise(state * mask, time).sigmoid()
            stays = (1 + kept / kept_next) / 2
            given_one = state * stays + (1 - state) * (1 - stays)
            chance = torch.zeros_like(state)
            for belief, one in ((edge, (1 + kept_next) / 2), (1 - edge, (1 - kept_next) / 2)):
                chance += belief * one * given_one / (one * given_one + (1 - one) * (1 - given_one))
            state = (uniform() < chance).float()
        return state * mask
