"""WeDAN (Rong et al. 2024): a diffusion of the weighted edges of a graph, given its attributed nodes.

    noisy(t) = √ᾱ(t) × log flows + √(1 − ᾱ(t)) × noise

A graph transformer, of 4 layers of 32, denoises S samples of log flows (S, B, N, N). It is given the zones
(B, N, F), their distance-based Laplacian encodings (B, N, 8) and the pair inputs (B, N, N, P). The cosine
schedule has 1,000 steps, and a prediction is the mean of 10 DDIM samples.

Departures: the diagonal is kept, and samples are averaged as counts, not as logs. Nodes also get the mean of
their row and of their column of edges. Training sees random parts of large areas, with the true size among
the inputs. The network predicts v instead of the noise, log flows are relative to the offset, and samples
come in antithetic pairs; `paper_setup` undoes these last three.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from pydantic import NonNegativeInt
from scipy.linalg import eigh
from torch import Tensor

from odpipe.area import Area, Floats
from odpipe.models.nn.batching import Batch, Corpus
from odpipe.models.nn.generative import (
    LONG_DIFFUSION,
    PAPER_DIFFUSION,
    DiffusionConfig,
    DiffusionModel,
    Noise,
)
from odpipe.models.nn.graph_transformer import GraphTransformer


@dataclass(frozen=True)
class WedanConfig(DiffusionConfig):
    """The options of `wedan`. `encodings` is the number of Laplacian eigenvectors that a zone gets."""

    steps: int = 5000
    encodings: NonNegativeInt = 8


def laplacian_encodings(area: Area, count: int) -> Floats:
    """The smoothest eigenvectors of a distance kernel's Laplacian, (N, count); 0 where N is too few."""
    size, distance = len(area), area.distance_m.astype(np.float64)
    encodings = np.zeros((size, count), dtype=np.float32)
    if found := min(count, size - 1):
        kernel = np.exp(-distance / (distance.mean() + 1))
        scale = kernel.sum(axis=1) ** -0.5
        _, vectors = eigh(np.eye(size) - scale[:, None] * kernel * scale, subset_by_index=(1, found))
        # An eigenvector's sign is arbitrary, and differs between linear algebra libraries.
        encodings[:, :found] = vectors * np.where((vectors**3).sum(axis=0) < 0, -1, 1) * np.sqrt(size)
    return encodings


class Wedan(DiffusionModel[WedanConfig, GraphTransformer]):
    """The model `wedan`."""

    config_type = WedanConfig
    short_schedule = {"steps": 150, "checks": 1, "max_zones": 16, "sampling_steps": 4, "samples": 4}
    long_schedule = LONG_DIFFUSION | {"steps": 28_000}
    paper_setup = PAPER_DIFFUSION

    def zone_inputs(self, area: Area) -> Floats:
        return np.hstack([laplacian_encodings(area, self.config.encodings), self.preprocessor(area)])

    def new_network(self) -> GraphTransformer:
        return GraphTransformer(self.preprocessor.width + self.config.encodings, 1, 0, self.config)

    def learn(self, train: Corpus, validation: Corpus) -> None:
        def loss(rng: np.random.Generator) -> Tensor:
            batch = self.draw_batch(train, rng, self.config.max_zones)
            signs = torch.ones_like(batch.zones[:, :1])
            signs[..., : self.config.encodings].bernoulli_(0.5).mul_(2).sub_(1)
            denoise = partial(self._denoise, replace(batch, zones=batch.zones * signs))
            error = self.gaussian.loss(denoise, self.to_log(batch.flows, batch), batch.present_pairs)
            return error + self.config.input_penalty * self.network.input_use()

        self.run_stage("wedan", self.network, loss, partial(self.validation_cpc, validation))

    def draw(self, batch: Batch, noise: Noise) -> Tensor:
        return self.draw_flows(partial(self._denoise, batch), batch, noise, batch.present_pairs)

    def _denoise(self, batch: Batch, noisy: Tensor, time: Tensor) -> Tensor:
        return self.network.forward(batch, time, noisy[..., None])
