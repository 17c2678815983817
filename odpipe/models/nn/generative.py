"""What both diffusion models share: log flows, and matrices drawn in batches and averaged."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from odpipe.area import Area, Floats
from odpipe.models.nn.batching import Batch, Corpus
from odpipe.models.nn.diffusion import Denoiser, GaussianDiffusion, Objective
from odpipe.models.nn.neural import (
    LONG_NEURAL,
    NEURAL_BEFORE,
    PAPER_NEURAL,
    NeuralConfig,
    NeuralModel,
    in_geographic_order,
)
from odpipe.models.nn.training import mixed_precision

_MAX_FLOW = 1e5
_CELLS_AT_ONCE = {"cpu": 1 << 17, "cuda": 1 << 24}


@dataclass(frozen=True)
class DiffusionConfig(NeuralConfig):
    """The options of both diffusion models.

    Attributes:
        max_zones: Training and the choice of the checkpoint see a random part of any larger area.
        diffusion_steps, sampling_steps: The steps of the noise schedule, and the strides in which a sample
            crosses it.
        samples: How many samples a prediction averages.
        objective: Whether the network predicts `v` or the `noise`.
        log_centre, log_unit: The diffusion is of (log(1 + flow) − centre) / unit. With `offset`, the centre
            is that of the origin's even flow. A unit above the logs' deviation spends more of the training on
            heavy noise, where the pull of whole zones is decided.
        antithetic: Whether a prediction's samples come in pairs with opposite noise, which mostly cancels.
        input_penalty: A group lasso on the zone inputs, which keeps a fit from learning the zones by heart.
    """

    checks: PositiveInt = 5
    dropout: float = 0.25
    layers: PositiveInt = 4
    width: PositiveInt = 32
    max_zones: PositiveInt = 32
    diffusion_steps: PositiveInt = 1000
    sampling_steps: PositiveInt = 10
    samples: PositiveInt = 10
    objective: Objective = "v"
    log_centre: float = 2.5
    log_unit: float = 2.2
    antithetic: bool = True
    input_penalty: float = 1e-4


DIFFUSION_BEFORE = NEURAL_BEFORE | {
    "offset": False,
    "log_centre": 2.5,
    "log_unit": 1.5,
    "antithetic": False,
    "input_penalty": 0,
}
LONG_DIFFUSION = LONG_NEURAL | {"checks": 6, "max_zones": 250, "max_cells": 12_000}
PAPER_DIFFUSION = PAPER_NEURAL | {
    "objective": "noise",
    # Min-max scaling: flows from 0 to the largest of the training counties run from about −1 to 1.
    "log_centre": 4.0,
    "log_unit": 4.0,
    "antithetic": False,
    # The authors pool the cells of batches of 250 zones, so an area weighs as much as it has zones.
    "size_power": 1,
    "learning_rate": 1e-3,
    "weight_decay": 1e-3,
    "input_penalty": 0,
}


class Noise:
    """Draws of shape (count, B, N, N), made on the CPU so that every device samples the same matrices."""

    def __init__(self, batch: Batch, count: int, generator: torch.Generator, mirrored: bool = False) -> None:
        """If `mirrored`, the draws are the opposite of what the generator gives."""
        self._shape, self._generator = (count, *batch.present.shape, batch.size), generator
        self._device, self._mirrored = batch.present.device, mirrored

    def normal(self) -> Tensor:
        """The next standard normal draws."""
        draws = torch.randn(self._shape, generator=self._generator).to(self._device)
        return -draws if self._mirrored else draws

    def uniform(self) -> Tensor:
        """The next uniform draws from 0 to 1."""
        draws = torch.rand(self._shape, generator=self._generator).to(self._device)
        return 1 - draws if self._mirrored else draws


class DiffusionModel[ConfigT: DiffusionConfig, NetworkT: nn.Module](NeuralModel[ConfigT, NetworkT]):
    """A model that samples matrices. Subclasses write `new_network`, `learn` and `draw`."""

    config_before = DIFFUSION_BEFORE

    @abstractmethod
    def draw(self, batch: Batch, noise: Noise) -> Tensor:
        """Sample (S, B, N, N) matrices of flows, one for each draw of `noise`."""

    @cached_property
    def gaussian(self) -> GaussianDiffusion:
        """The diffusion of the log flows."""
        return GaussianDiffusion(self.config.diffusion_steps, self.config.objective)

    def to_log(self, flows: Tensor, batch: Batch) -> Tensor:
        """Flows in commuters, as the centred and scaled logs that are diffused."""
        return (flows.log1p() - self._centre(batch)) / self.config.log_unit

    def _centre(self, batch: Batch) -> Tensor | float:
        return batch.even.log1p()[:, :, None] if self.config.offset else self.config.log_centre

    def draw_flows(self, denoise: Denoiser, batch: Batch, noise: Noise, mask: Tensor) -> Tensor:
        """Sample log flows by DDIM, and return them as commuters. Cells outside `mask` are 0."""
        low, high = (self.to_log(batch.even.new_tensor(flow), batch) for flow in (0, _MAX_FLOW))
        strides = self.config.sampling_steps
        with mixed_precision(self.runtime.device):
            logs = self.gaussian.sample(denoise, noise.normal(), mask, strides, (low, high))
        return (logs * self.config.log_unit + self._centre(batch)).expm1().clamp(min=0) * mask

    def _draws(self, batch: Batch, count: int, seed: int, mirrored: bool = False) -> Iterator[Tensor]:
        generator = torch.Generator().manual_seed(seed)
        cells = len(batch.present) * batch.size**2
        at_once = max(1, _CELLS_AT_ONCE[batch.present.device.type] // cells)
        for start in range(0, count, at_once):
            yield self.draw(batch, Noise(batch, min(at_once, count - start), generator, mirrored))

    def flows(self, batch: Batch, samples: int | None = None) -> Tensor:
        """The mean of `samples` matrices. It is taken over counts, since a mean of logs runs low."""
        count = samples or self.config.samples
        mirrored = count // 2 if self.config.antithetic else 0
        draws = chain(
            self._draws(batch, count - mirrored, self.seed), self._draws(batch, mirrored, self.seed, True)
        )
        return torch.stack([some.sum(0) for some in draws]).sum(0) / count

    def validation_cpc(self, validation: Corpus) -> float:
        """A quick score for choosing the checkpoint: two samples, on parts of large areas."""
        return self.mean_cpc(validation, self.config.max_zones, partial(self.flows, samples=2))

    def predict(self, area: Area) -> Floats:
        return in_geographic_order(super().predict, area)

    @torch.no_grad()
    def sample(self, area: Area, count: int = 1, seed: int = 0) -> Floats:
        """`count` independent matrices, (count, N, N). `predict` estimates their mean."""

        def draw(ordered: Area) -> Floats:
            return torch.cat(list(self._draws(self.batch_of(ordered), count, seed)))[:, 0].cpu().numpy()

        return in_geographic_order(draw, area)
