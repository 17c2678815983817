"""What both diffusion models share: log flows, and matrices drawn in batches and averaged."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from odpipe.area import Area, Floats, Integers
from odpipe.models.nn.batching import Batch, Corpus
from odpipe.models.nn.diffusion import Denoiser, GaussianDiffusion, Objective
from odpipe.models.nn.neural import NetworkT, NeuralConfig, NeuralModel, geographic_order
from odpipe.models.nn.training import mixed_precision

# log(1 + flow) has about this mean and deviation over a typical county's cells.
_LOG_MEAN, _LOG_DEVIATION = 2.5, 1.5
_MAX_FLOW = 1e5
_CELLS_AT_ONCE = {"cpu": 1 << 17, "cuda": 1 << 24}


@dataclass(frozen=True)
class DiffusionConfig(NeuralConfig):
    checks: int = 5
    layers: int = 4
    width: int = 32
    max_zones: int = 32
    diffusion_steps: int = 1000
    sampling_steps: int = 10
    samples: int = 10
    objective: Objective = "v"


ConfigT = TypeVar("ConfigT", bound=DiffusionConfig)


def to_log(flows: Tensor) -> Tensor:
    return (flows.log1p() - _LOG_MEAN) / _LOG_DEVIATION


class Noise:
    """Draws of shape (count, B, N, N), made on the CPU so that every device samples the same matrices."""

    def __init__(self, batch: Batch, count: int, generator: torch.Generator) -> None:
        self._shape, self._generator = (count, *batch.present.shape, batch.size), generator
        self._device = batch.present.device

    def normal(self) -> Tensor:
        return torch.randn(self._shape, generator=self._generator).to(self._device)

    def uniform(self) -> Tensor:
        return torch.rand(self._shape, generator=self._generator).to(self._device)


class DiffusionModel(NeuralModel[ConfigT, NetworkT]):
    @abstractmethod
    def draw(self, batch: Batch, noise: Noise) -> Tensor:
        """(S, B, N, N) matrices of flows."""

    @cached_property
    def gaussian(self) -> GaussianDiffusion:
        return GaussianDiffusion(self.config.diffusion_steps, self.config.objective)

    def draw_flows(self, denoise: Denoiser, noise: Noise, mask: Tensor) -> Tensor:
        low, high = to_log(torch.tensor([0, _MAX_FLOW])).tolist()
        strides = self.config.sampling_steps
        with mixed_precision(self.runtime.device):
            logs = self.gaussian.sample(denoise, noise.normal(), mask, strides, (low, high))
        return (logs * _LOG_DEVIATION + _LOG_MEAN).expm1().clamp(min=0) * mask

    def _draws(self, batch: Batch, count: int, seed: int) -> Iterator[Tensor]:
        generator = torch.Generator().manual_seed(seed)
        cells = len(batch.present) * batch.size**2
        at_once = max(1, _CELLS_AT_ONCE[batch.present.device.type] // cells)
        for start in range(0, count, at_once):
            yield self.draw(batch, Noise(batch, min(at_once, count - start), generator))

    def flows(self, batch: Batch, samples: int | None = None) -> Tensor:
        """The mean is taken over counts; a mean of logs would run low."""
        count = samples or self.config.samples
        return torch.stack([draws.sum(0) for draws in self._draws(batch, count, self.seed)]).sum(0) / count

    def validation_cpc(self, validation: Corpus) -> float:
        return self.mean_cpc(validation, self.config.max_zones, partial(self.flows, samples=2))

    def predict(self, area: Area) -> Floats:
        order = geographic_order(area)
        return _reordered(super().predict(area.take(order)), order)

    @torch.no_grad()
    def sample(self, area: Area, count: int = 1, seed: int = 0) -> Floats:
        """`count` single matrices, (count, N, N). `predict` gives their mean."""
        order = geographic_order(area)
        draws = torch.cat(list(self._draws(self.batch_of(area.take(order)), count, seed)))
        return _reordered(draws[:, 0].cpu().numpy(), order)


def _reordered(matrices: Floats, order: Integers) -> Floats:
    """Undo `Area.take(order)` on the last two axes."""
    back = np.argsort(order)
    return matrices.take(back, axis=-1).take(back, axis=-2)
