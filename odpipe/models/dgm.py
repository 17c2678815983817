"""Deep Gravity (Simini et al. 2021) as the benchmark paper adapts it: 10 layers of 64 on each pair.

Shapes: zones (B, N, F) and pair inputs (B, N, N, P) give flows (B, N, N). As in the paper, it predicts flows
directly, with no softmax over destinations. Departures: residual connections, standardised logs as inputs,
and a log link with a Poisson loss in place of squared error on the flows, which `squared_error` restores.
"""

from dataclasses import dataclass

import numpy as np
from torch import Tensor, nn

from odpipe.models.nn.batching import Batch, Corpus
from odpipe.models.nn.layers import PairNetwork
from odpipe.models.nn.losses import deviance_per_job, masked_mean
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
    steps: int = 2000
    layers: int = 10
    width: int = 64
    max_zones: int = 20
    squared_error: bool = False


class DeepGravity(NeuralModel[DgmConfig, PairNetwork]):
    config_type = DgmConfig
    config_before = NEURAL_BEFORE | {"squared_error": False}
    short_schedule = {"steps": 100, "checks": 2}
    long_schedule = LONG_NEURAL | {"steps": 32_000, "max_zones": 250, "max_cells": 12_000}
    paper_setup = PAPER_NEURAL | {"squared_error": True, "size_power": 2}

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
        def loss(rng: np.random.Generator) -> Tensor:
            batch = self.draw_batch(train, rng, self.config.max_zones)
            flows = self.network(nn.functional.dropout(batch.zones, self.config.dropout), batch)
            if self.config.squared_error:
                errors = (flows - batch.flows) / batch.even[:, :, None]
                return masked_mean(errors.square(), batch.present_pairs).mean()
            return deviance_per_job(batch.flows, flows * batch.present_pairs).mean()

        self.run_stage("dgm", self.network, loss, lambda: self.mean_cpc(validation, VALIDATION_ZONES))

    def flows(self, batch: Batch) -> Tensor:
        return self.network.forward(batch.zones, batch).clamp(min=0)
