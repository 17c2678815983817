"""Deep Gravity (Simini et al. 2021), as the benchmark paper adapts it: a network that looks at one pair.

    flow(i, j) = offset(i) × exp(MLP(zone i, zone j, pair i j))

The MLP has 10 layers of 64. Zones (B, N, F) and pair inputs (B, N, N, P) give flows (B, N, N). As in the
benchmark paper, it predicts each flow directly, without the original's softmax over destinations.

Departures: the layers have residual connections, the inputs are standardised logs, and the offset and the log
link come with a Poisson loss. `paper_setup` restores the raw inputs and the squared error on the flows.
"""

import math
from dataclasses import dataclass

import numpy as np
from pydantic import PositiveInt
from torch import Tensor, nn

from odpipe.models.nn.batching import Batch, Corpus
from odpipe.models.nn.layers import PairNetwork
from odpipe.models.nn.losses import deviance_per_job
from odpipe.models.nn.neural import (
    LONG_NEURAL,
    NEURAL_BEFORE,
    PAPER_NEURAL,
    VALIDATION_ZONES,
    NeuralConfig,
    NeuralModel,
)


@dataclass(frozen=True)
class DgmConfig(NeuralConfig):
    """The options of `dgm`, beside those of every network.

    Attributes:
        max_zones: Training sees a random part of any larger area.
        squared_error: Whether the network outputs the flow itself, and minimises the squared error over all
            pairs. Each pair then weighs the same, and `size_power` only decides how often its area is drawn.
    """

    steps: int = 2000
    layers: PositiveInt = 10
    width: PositiveInt = 64
    max_zones: PositiveInt = 20
    squared_error: bool = False


class DeepGravity(NeuralModel[DgmConfig, PairNetwork]):
    """The model `dgm`."""

    config_type = DgmConfig
    config_before = NEURAL_BEFORE | {"squared_error": False}
    short_schedule = {"steps": 100, "checks": 2}
    long_schedule = LONG_NEURAL | {"steps": 32_000, "max_zones": 250, "max_cells": 12_000}
    paper_setup = PAPER_NEURAL | {"squared_error": True, "size_power": 1}

    def new_network(self) -> PairNetwork:
        config = self.config
        return PairNetwork(
            self.preprocessor.width,
            len(config.pair_inputs),
            config.width,
            config.layers,
            config.squared_error,
        )

    def learn(self, train: Corpus, validation: Corpus) -> None:
        config = self.config

        def predicted(batch: Batch) -> Tensor:
            return self.network.forward(nn.functional.dropout(batch.zones, config.dropout), batch)

        def deviance(rng: np.random.Generator) -> Tensor:
            batch = self.draw_batch(train, rng, config.max_zones)
            return deviance_per_job(batch.flows, predicted(batch) * batch.present_pairs).mean()

        def squared_error(rng: np.random.Generator) -> Tensor:
            # Small areas have few pairs but the largest errors. In rare batches of their own, gradient
            # clipping would all but silence them.
            zones = min(config.max_zones, max(2, math.isqrt(config.max_cells // config.areas_per_batch)))
            batch, weight = train.draw_pairs(rng, config.areas_per_batch, zones, config.size_power)
            return (weight * ((predicted(batch) - batch.flows) / batch.even[:, :, None]).square()).sum()

        loss = squared_error if config.squared_error else deviance
        self.run_stage("dgm", self.network, loss, lambda: self.mean_cpc(validation, VALIDATION_ZONES))

    def flows(self, batch: Batch) -> Tensor:
        return self.network.forward(batch.zones, batch).clamp(min=0)
