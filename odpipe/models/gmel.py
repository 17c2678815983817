"""GMEL (Liu et al. 2020): geo-contextual multitask embeddings, and then boosted trees.

Two graph-attention encoders, of 3 layers of 64, turn zones (B, N, F) into an origin embedding o and a
destination embedding d, each (B, N, 64). They learn from three squared errors, on square roots as in the
original:

    loss = 0.5 × error of o(i)ᵀ W d(j) + 0.25 × error of outflow(o(i)) + 0.25 × error of inflow(d(j))

Trees then predict each pair from the embeddings of its zones and from its pair inputs, as in `gbrt`.

Departures: the targets are relative to the offset, so that areas of all sizes weigh the same. Edges carry the
pair inputs, and also join each zone to its nearest ones. The trees have a Poisson loss.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from odpipe.area import Area, Arrays, Floats
from odpipe.models.inputs.pair_tables import (
    PAIR_TABLES_BEFORE,
    PAPER_PAIR_TABLES,
    predict_pairs,
    sample_table,
)
from odpipe.models.nn.attention import GraphEncoder, neighbour_graph
from odpipe.models.nn.batching import Batch, Corpus
from odpipe.models.nn.losses import masked_mean
from odpipe.models.nn.neural import LONG_NEURAL, NEURAL_BEFORE, PAPER_NEURAL, WHOLE, NeuralConfig, NeuralModel
from odpipe.models.trees import BoostingConfig, Trees, boost, restore_trees


@dataclass(frozen=True)
class GmelConfig(BoostingConfig, NeuralConfig):
    """The options of `gmel`: those of a network for its encoders, and those of boosted trees."""

    steps: int = 1000
    layers: PositiveInt = 3
    width: PositiveInt = 64
    trees: PositiveInt = 200
    shrinkage: float = 0.08
    pairs_per_area: PositiveInt = 128


class Embeddings(nn.Module):
    """The two encoders, with the heads that predict flows, outflows and inflows from them."""

    def __init__(self, inputs: int, config: GmelConfig) -> None:
        super().__init__()
        self.origin, self.destination = (
            GraphEncoder(inputs, len(config.pair_inputs), config.width, config.layers, dropout=config.dropout)
            for _ in range(2)
        )
        self.bilinear = nn.Linear(config.width, config.width, bias=False)
        self.outflow, self.inflow = nn.Linear(config.width, 1), nn.Linear(config.width, 1)

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The origin embeddings and the destination embeddings, each (B, N, width)."""
        graph = neighbour_graph(batch)
        return self.origin(batch.zones, graph), self.destination(batch.zones, graph)

    def root_ratio(self, origin: Tensor, destination: Tensor) -> Tensor:
        """(B, N, N): the square root of each flow over its offset."""
        ratio: Tensor = 1 + self.bilinear(origin) @ destination.mT / origin.shape[-1]
        return ratio.float()

    def loss(self, origin: Tensor, destination: Tensor, truth: Sequence[Tensor], present: Tensor) -> Tensor:
        """The multitask loss of (B, N, width) embeddings, where `present` (B, N) is false for padding.

        `truth` holds the flows (B, N, N), outflows (B, N, 1) and inflows (B, N, 1), over their even flows.
        """
        roots = self.root_ratio(origin, destination), 1 + self.outflow(origin), 1 + self.inflow(destination)
        zones = present[:, :, None]
        pair, outflow, inflow = (
            masked_mean((root - ratio.sqrt()).square(), mask).mean()
            for root, ratio, mask in zip(roots, truth, (zones & zones.mT, zones, zones), strict=True)
        )
        return 0.5 * pair + 0.25 * outflow + 0.25 * inflow


class Gmel(NeuralModel[GmelConfig, Embeddings]):
    """The model `gmel`."""

    config_type = GmelConfig
    config_before = NEURAL_BEFORE | PAIR_TABLES_BEFORE
    short_schedule = {"steps": 50, "checks": 2, "trees": 40, "leaves": 15, "min_pairs_per_leaf": 10}
    long_schedule = LONG_NEURAL | {"steps": 24_000, "pairs_per_area": 1024, "trees": 1500, "shrinkage": 0.03}
    paper_setup = PAPER_NEURAL | PAPER_PAIR_TABLES
    trees: Trees

    def new_network(self) -> Embeddings:
        return Embeddings(self.preprocessor.width, self.config)

    def learn(self, train: Corpus, validation: Corpus) -> None:
        def loss(rng: np.random.Generator) -> Tensor:
            batch = self.draw_batch(train, rng)
            origin, destination = self.network(batch)
            flows, even = batch.flows, batch.even[:, :, None] * batch.present_pairs
            outflow, inflow = ((flows.sum(axis) / (even.sum(axis) + 1e-6))[..., None] for axis in (2, 1))
            truth = flows / (even + 1e-6), outflow, inflow
            return self.network.loss(origin, destination, truth, batch.present)

        self.run_stage("gmel", self.network, loss, lambda: self.mean_cpc(validation, WHOLE))

    def flows(self, batch: Batch) -> Tensor:
        """The bilinear estimate, which only chooses the checkpoint."""
        return self.network.root_ratio(*self.network(batch)).clamp(min=0).square() * batch.even[:, :, None]

    def fit(self, train: Sequence[Area], validation: Sequence[Area]) -> None:
        super().fit(train, validation)
        self.trees = boost(
            self, *(sample_table(areas, self.embed, self.config, self.seed) for areas in (train, validation))
        )

    @torch.no_grad()
    def embed(self, area: Area) -> Floats:
        """(N, 2 × width): both embeddings of each zone, side by side."""
        return torch.cat(self.network(self.batch_of(area)), dim=-1)[0].cpu().numpy()

    def predict(self, area: Area) -> Floats:
        return predict_pairs(area, self.embed(area), self.trees, self.config)

    def state(self) -> Arrays:
        return super().state() | self.trees.state()

    def restore(self, state: Arrays) -> None:
        super().restore(state)
        self.trees = restore_trees(state, self.runtime.threads)
