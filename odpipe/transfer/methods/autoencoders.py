"""What the networks that reconstruct hidden features share, and the two that use no graph."""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn

from odpipe.models.nn.layers import mlp
from odpipe.transfer.config import VaeConfig

# Some features are exact sums of others, and their likelihood would grow without bound.
SMALLEST_SIGMA = 0.05
DRAWS = 16


class Gaussian(NamedTuple):
    """Independent normal distributions, with a row a zone and a column a variable."""

    mean: Tensor
    sigma: Tensor

    @classmethod
    def of(cls, outputs: Tensor) -> Self:
        """From a layer that gives the means and then as many unbounded spreads."""
        mean, spread = outputs.float().chunk(2, dim=1)
        return cls(mean, nn.functional.softplus(spread) + SMALLEST_SIGMA)

    def draw(self) -> Tensor:
        """One sample, reparameterised so that gradients pass through it."""
        return self.mean + self.sigma * torch.randn_like(self.mean)

    def log_density(self, values: Tensor) -> Tensor:
        return -(((values - self.mean) / self.sigma) ** 2) / 2 - self.sigma.log() - math.log(2 * math.pi) / 2

    def divergence(self) -> Tensor:
        """From the standard normal."""
        return (self.mean**2 + self.sigma**2 - 1) / 2 - self.sigma.log()

    def pooled(self) -> Self:
        """The mean and deviation over `DRAWS` repeats of the rows."""
        mean, sigma = (part.unflatten(0, (DRAWS, -1)) for part in self)
        return type(self)(mean.mean(dim=0), ((sigma**2).mean(dim=0) + mean.var(dim=0, correction=0)).sqrt())


class Inference(NamedTuple):
    """The distributions of the hidden features, in standard scores, and of the latent code."""

    hidden: Gaussian
    latent: Gaussian


class Reconstructor(nn.Module, ABC):
    """Tensors have a row a zone."""

    @abstractmethod
    def loss(self, observed: Tensor, hidden: Tensor) -> Tensor:
        """For each zone of the source, where the hidden features are known."""

    @abstractmethod
    def infer(self, observed: Tensor) -> Inference:
        """What the observed features say about the rest."""


class Autoencoder(Reconstructor):
    """From the observed features, through a bottleneck, to all features. Its deviations are a mere 1."""

    def __init__(self, observed: int, hidden: int, config: VaeConfig) -> None:
        super().__init__()
        self.encoder = mlp(observed, config.width, config.latent_size)
        self.decoder = mlp(config.latent_size, config.width, observed + hidden)
        self.beta = config.beta

    def loss(self, observed: Tensor, hidden: Tensor) -> Tensor:
        errors = (self.decoder(self.encoder(observed)) - torch.cat([observed, hidden], dim=1)) ** 2
        return weighted_sum(errors, observed.shape[1], 1 + self.beta)

    def infer(self, observed: Tensor) -> Inference:
        code = self.encoder(observed)
        hidden = self.decoder(code)[:, observed.shape[1] :]
        return Inference(Gaussian(hidden, torch.ones_like(hidden)), Gaussian(code, torch.ones_like(code)))


class Vae(Reconstructor):
    """q(Z | X) and p(X, Y | Z), each one dense network."""

    def __init__(self, observed: int, hidden: int, config: VaeConfig) -> None:
        super().__init__()
        self.encoder = mlp(observed, config.width, 2 * config.latent_size)
        self.decoder = mlp(config.latent_size, config.width, 2 * (observed + hidden))
        self.beta = config.beta

    def loss(self, observed: Tensor, hidden: Tensor) -> Tensor:
        latent = Gaussian.of(self.encoder(observed))
        fit = Gaussian.of(self.decoder(latent.draw())).log_density(torch.cat([observed, hidden], dim=1))
        return latent.divergence().sum(dim=1) - weighted_sum(fit, observed.shape[1], 1 + self.beta)

    def infer(self, observed: Tensor) -> Inference:
        latent = Gaussian.of(self.encoder(observed.repeat(DRAWS, 1)))
        features = Gaussian.of(self.decoder(latent.draw())).pooled()
        return Inference(Gaussian(*(part[:, observed.shape[1] :] for part in features)), latent.pooled())


def weighted_sum(terms: Tensor, observed: int, weight: float) -> Tensor:
    """The hidden columns count `weight` times, so that the baselines aim at them as much as CE-VAE does."""
    return terms[:, :observed].sum(dim=1) + weight * terms[:, observed:].sum(dim=1)
