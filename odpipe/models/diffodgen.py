"""DiffODGen (Rong et al. 2023): a diffusion of the topology, and then a diffusion of the flows on it.

    p(flows | zones) = Σ p(support | zones) × p(flows | support, zones)

The support says which cells are not 0. Each stage has a graph transformer, of 4 layers of 32, that denoises S
samples of matrices (S, B, N, N). Its nodes get the zones (B, N, F), and statistics of the noisy matrix
(node-property augmentation). The second stage trains collaboratively, on the union of the true support and
one that the first stage drew, so that it learns to put zeros on false edges. A prediction is the mean of 10
samples.

Departures: both stages encode the zones with an MLP, and sample in a few strides. The statistics are means
and extremes, without the ratios that blow up on noise. A sample's support is the union of two draws, as it is
in training. The second stage also has the departures of `wedan`.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from odpipe.models.nn.batching import Batch, Corpus
from odpipe.models.nn.diffusion import BinaryDiffusion
from odpipe.models.nn.generative import (
    LONG_DIFFUSION,
    PAPER_DIFFUSION,
    DiffusionConfig,
    DiffusionModel,
    Noise,
)
from odpipe.models.nn.graph_transformer import GraphTransformer
from odpipe.models.nn.neural import WHOLE
from odpipe.models.nn.training import mixed_precision


@dataclass(frozen=True)
class DiffOdGenConfig(DiffusionConfig):
    """The options of `diffodgen`. `steps` and `sampling_steps` are those of the flow stage."""

    steps: int = 3000
    topology_steps: PositiveInt = 800
    topology_sampling_steps: PositiveInt = 3
    sampling_steps: PositiveInt = 6


class Cascade(nn.Module):
    """The denoisers of the two stages."""

    def __init__(self, inputs: int, config: DiffOdGenConfig) -> None:
        super().__init__()
        self.topology = GraphTransformer(inputs, 1, 6, config)
        self.flow = GraphTransformer(inputs, 2, 6, config)


def node_properties(matrices: Tensor, batch: Batch) -> Tensor:
    """The mean, maximum and minimum of each zone's row and column: (S, B, N, 6)."""
    padding, count = ~batch.present[:, None], batch.present.sum(-1, keepdim=True)
    properties = []
    for lines in (matrices, matrices.mT):
        properties += [
            lines.masked_fill(padding, 0).sum(-1) / count,
            lines.masked_fill(padding, -torch.inf).amax(-1),
            lines.masked_fill(padding, torch.inf).amin(-1),
        ]
    return torch.stack(properties, dim=-1)


class DiffOdGen(DiffusionModel[DiffOdGenConfig, Cascade]):
    """The model `diffodgen`."""

    config_type = DiffOdGenConfig
    short_schedule = {
        "steps": 120,
        "topology_steps": 30,
        "checks": 1,
        "max_zones": 16,
        "sampling_steps": 4,
        "samples": 4,
    }
    long_schedule = LONG_DIFFUSION | {"steps": 17_000, "topology_steps": 2500}
    paper_setup = PAPER_DIFFUSION

    @cached_property
    def binary(self) -> BinaryDiffusion:
        """The diffusion of the topology."""
        return BinaryDiffusion(self.config.diffusion_steps)

    def new_network(self) -> Cascade:
        return Cascade(self.preprocessor.width, self.config)

    def learn(self, train: Corpus, validation: Corpus) -> None:
        config = self.config

        def topology_loss(batch: Batch) -> Tensor:
            denoise = partial(self._denoise_topology, batch)
            return self.binary.loss(denoise, (batch.flows > 0).float(), batch.present_pairs)

        self.run_stage(
            "diffodgen topology",
            self.network.topology,
            # Small areas have hardly any zeros to learn from.
            lambda rng: topology_loss(
                train.draw(rng, config.areas_per_batch, config.max_zones, config.max_cells, size_power=0.5)
            ),
            lambda: -float(torch.stack(list(map(topology_loss, validation.sweep(config.max_zones)))).mean()),
            replace(config, steps=config.topology_steps),
        )
        drawn = self._draw_all_supports(train)

        def flow_loss(rng: np.random.Generator) -> Tensor:
            batch = self.draw_batch(train, rng, config.max_zones)
            support = (drawn[batch.cells] | (batch.flows > 0)) & batch.present_pairs
            denoise = partial(self._denoise_flows, batch, support)
            error = self.gaussian.loss(denoise, self.to_log(batch.flows, batch), support)
            return error + config.input_penalty * self.network.flow.input_use()

        self.run_stage(
            "diffodgen flows", self.network.flow, flow_loss, partial(self.validation_cpc, validation)
        )

    @torch.no_grad()
    def _draw_all_supports(self, corpus: Corpus) -> Tensor:
        """One support for every cell of `corpus`, drawn once because each takes several passes."""
        drawn = torch.zeros(int((corpus.sizes**2).sum()), dtype=torch.bool, device=self.runtime.device)
        generator = torch.Generator().manual_seed(self.seed)
        for batch in corpus.sweep(WHOLE):
            support = self._draw_support(batch, Noise(batch, 1, generator))[0]
            drawn[batch.cells[batch.present_pairs]] = support[batch.present_pairs]
        return drawn

    def draw(self, batch: Batch, noise: Noise) -> Tensor:
        # Training saw the union of two supports. On one alone, the zeros it adds would halve sparse flows.
        support = self._draw_support(batch, noise) | self._draw_support(batch, noise)
        return self.draw_flows(partial(self._denoise_flows, batch, support), batch, noise, support)

    def _draw_support(self, batch: Batch, noise: Noise) -> Tensor:
        denoise, strides = partial(self._denoise_topology, batch), self.config.topology_sampling_steps
        with mixed_precision(self.runtime.device):
            return self.binary.sample(denoise, noise.uniform, batch.present_pairs, strides) > 0

    def _denoise_topology(self, batch: Batch, noisy: Tensor, time: Tensor) -> Tensor:
        signed = 2 * noisy - 1
        return self.network.topology.forward(batch, time, signed[..., None], node_properties(signed, batch))

    def _denoise_flows(self, batch: Batch, support: Tensor, noisy: Tensor, time: Tensor) -> Tensor:
        edges = torch.stack([noisy, support.expand_as(noisy).float()], dim=-1)
        return self.network.flow.forward(batch, time, edges, node_properties(noisy, batch))
