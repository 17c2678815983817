"""The causality-enhanced VAE: equations 1 to 13 of the CE-OFP paper.

The paper's encoder gives a hidden feature only its parents, so a root would have no input although its
children are observed. Here it also gets the observed members of its Markov blanket or, if there are
none, the nearest observed features beyond it.
"""

from collections.abc import Sequence
from graphlib import TopologicalSorter

import numpy as np
import torch
from scipy.sparse.csgraph import shortest_path
from torch import Tensor, nn

from odpipe.area import Flags
from odpipe.models.nn.layers import mlp
from odpipe.transfer.config import VaeConfig
from odpipe.transfer.methods.autoencoders import DRAWS, Gaussian, Inference, Reconstructor


class FeatureNetworks(nn.Module):
    """A small network for each of several features, which reads only the columns listed for it."""

    index: Tensor
    present: Tensor

    def __init__(self, inputs: Sequence[Sequence[int]], width: int) -> None:
        super().__init__()
        count, most = len(inputs), max(1, *map(len, inputs))
        padded = torch.tensor([[*columns, *[-1] * (most - len(columns))] for columns in inputs])
        self.register_buffer("index", padded.clamp(min=0).flatten())
        self.register_buffer("present", (padded >= 0).float()[:, None, :])
        self.first = nn.Parameter(torch.randn(count, width, most) / most**0.5)
        self.first_bias = nn.Parameter(torch.zeros(count, width, 1))
        self.second = nn.Parameter(torch.zeros(count, 2, width))
        self.direct = nn.Parameter(torch.zeros(count, 2, most))
        self.bias = nn.Parameter(torch.zeros(count, 2, 1))

    def forward(self, values: Tensor) -> Gaussian:
        inputs = values.T.contiguous().index_select(0, self.index).unflatten(0, (len(self.first), -1))
        units = nn.functional.silu(torch.baddbmm(self.first_bias, self.first * self.present, inputs))
        outputs = torch.baddbmm(self.bias, self.second, units) + (self.direct * self.present) @ inputs
        return Gaussian.of(outputs.permute(2, 1, 0).flatten(1))


class CausalVae(Reconstructor):
    """`edges` is (F, F), row = cause, with the observed features first.

    Without it, the encoder reads every observed feature and the decoder only Z.
    """

    restore_order: Tensor

    def __init__(self, observed: int, hidden: int, config: VaeConfig, edges: Flags | None) -> None:
        super().__init__()
        size, self.beta = observed + hidden, config.beta
        if edges is None:
            parents: list[list[int]] = [[] for _ in range(size)]
            inputs = {feature: list(range(observed)) for feature in range(observed, size)}
        else:
            parents = [np.flatnonzero(column).tolist() for column in edges.T]
            inputs = encoder_inputs(edges, observed)
        # Features whose inputs are ready are inferred together, and join the columns in that order.
        levels = _levels(inputs)
        order = [*range(observed), *(feature for level in levels for feature in level)]
        self.register_buffer("restore_order", torch.tensor(order[observed:]).argsort())
        self.levels = nn.ModuleList(
            FeatureNetworks(
                [list(map(order.index, inputs[feature])) for feature in level], config.feature_width
            )
            for level in levels
        )
        self.latent = mlp(size, config.width, 2 * config.latent_size)
        codes = range(size, size + config.latent_size)
        self.decoder = FeatureNetworks([[*causes, *codes] for causes in parents], config.feature_width)

    def encode(self, observed: Tensor) -> tuple[Gaussian, Tensor, Gaussian]:
        """q(Y | X), all features with Y drawn from it, and q(Z | X, Y). Children see draws, not truth."""
        values, parts = observed, []
        for level in self.levels:
            parts.append(level(values))
            values = torch.cat([values, parts[-1].draw()], dim=1)
        hidden = Gaussian(
            *(torch.cat(part, dim=1)[:, self.restore_order] for part in zip(*parts, strict=True))
        )
        values = torch.cat([observed, values[:, observed.shape[1] :][:, self.restore_order]], dim=1)
        return hidden, values, Gaussian.of(self.latent(values))

    def loss(self, observed: Tensor, hidden: Tensor) -> Tensor:
        encoded, values, latent = self.encode(observed)
        decoded = self.decoder(torch.cat([values, latent.draw()], dim=1))
        entropy = encoded.sigma.log().sum(dim=1)
        elbo: Tensor = decoded.log_density(values).sum(dim=1) + entropy - latent.divergence().sum(dim=1)
        decoded_hidden = Gaussian(*(part[:, observed.shape[1] :] for part in decoded))
        auxiliary = (encoded.log_density(hidden) + decoded_hidden.log_density(hidden)).sum(dim=1)
        return -(elbo + self.beta * auxiliary)

    def infer(self, observed: Tensor) -> Inference:
        hidden, _, latent = self.encode(observed.repeat(DRAWS, 1))
        return Inference(hidden.pooled(), latent.pooled())


def encoder_inputs(edges: Flags, observed: int) -> dict[int, list[int]]:
    """For each hidden feature: its parents, and the observed features that are fewest blankets away."""
    steps = shortest_path(edges | (edges @ edges.T), directed=False, unweighted=True)[:, :observed]
    nearest = np.isfinite(steps) & (steps == steps.min(axis=1, keepdims=True))
    return {
        feature: np.union1d(np.flatnonzero(edges[:, feature]), np.flatnonzero(nearest[feature])).tolist()
        for feature in range(observed, len(edges))
    }


def _levels(inputs: dict[int, list[int]]) -> list[list[int]]:
    sorter = TopologicalSorter({feature: inputs.keys() & columns for feature, columns in inputs.items()})
    sorter.prepare()
    levels = []
    while ready := sorted(sorter.get_ready()):
        levels.append(ready)
        sorter.done(*ready)
    return levels
