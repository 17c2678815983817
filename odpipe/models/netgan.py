"""NetGAN (Bojchevski et al. 2018), as the benchmark paper adapts it: a critic judges random walks.

The generator is a graph-attention encoder, of 3 layers of 64, and a network on pairs. Zones (B, N, F), each
with a draw of noise, give flows (B, N, N). A prediction is the mean of several draws.

Walks move in proportion to a row's flows, both in the true matrix and in the generated one. Each step becomes
a token, which holds its flow, its pair inputs and its destination's inputs. A causal convolution scores the
sequence, under the Wasserstein loss with a gradient penalty (WGAN-GP):

    critic's loss = score(generated walk) − score(true walk) + 10 × max(0, slope − 1)²

The generator raises the score of its walks. Straight-through Gumbel choices carry the gradient to both the
flows and the choices.

Departures: the critic sees more than the flows, because otherwise it cannot tell which zone should attract
them. True counts are dithered, so that it cannot win by spotting whole numbers. Training is purely
adversarial, unless `warm_start_steps` asks for supervised steps first.
"""

from dataclasses import dataclass, replace

import numpy as np
import torch
from pydantic import NonNegativeInt, PositiveInt
from torch import Tensor, nn

from odpipe.area import Area, Floats
from odpipe.models.nn.attention import GraphEncoder, neighbour_graph
from odpipe.models.nn.batching import Batch, Corpus
from odpipe.models.nn.layers import PairNetwork, mlp
from odpipe.models.nn.losses import deviance_per_job
from odpipe.models.nn.neural import (
    LONG_NEURAL,
    NEURAL_BEFORE,
    PAPER_NEURAL,
    WHOLE,
    NeuralConfig,
    NeuralModel,
    in_geographic_order,
)
from odpipe.models.nn.training import seeded

_PENALTY = 10
_TINY_FLOW = 1e-3


@dataclass(frozen=True)
class NetGanConfig(NeuralConfig):
    """The options of `netgan`, beside those of every network.

    Attributes:
        warm_start_steps: Steps on a Poisson loss, before the adversarial ones.
        critic_steps: How often the critic is updated for each step of the generator.
        walks, walk_length: The number of walks in each area of a batch, and the steps of each.
        max_zones: Walks stay in a random part of any larger area.
        noise: How many random inputs each zone gets.
        samples: How many draws a prediction averages.
    """

    steps: int = 3500
    learning_rate: float = 3e-4
    momentum: float = 0.0
    average: float = 0.2
    warm_start_steps: NonNegativeInt = 0
    critic_steps: PositiveInt = 3
    critic_learning_rate: float = 1e-3
    walks: PositiveInt = 4
    walk_length: PositiveInt = 16
    max_zones: PositiveInt = 32
    noise: NonNegativeInt = 8
    samples: PositiveInt = 10


class Generator(nn.Module):
    """Turns zones and noise into flows."""

    def __init__(self, inputs: int, config: NetGanConfig, width: int = 64) -> None:
        super().__init__()
        self.encoder = GraphEncoder(inputs, len(config.pair_inputs), width, dropout=config.dropout)
        self.decoder = PairNetwork(width + config.noise, len(config.pair_inputs), width, layers=2)
        self.log_spread = nn.Parameter(torch.tensor(-1.0))

    def forward(self, batch: Batch, noise: Tensor, max_zones: int = WHOLE) -> Tensor:
        """The flows among the first `max_zones` zones, each of which has seen its whole area.

        `noise` is (S, B, N, K), and the result is the mean over its S draws.
        """
        zones, part = self.encoder(batch.zones, neighbour_graph(batch)), batch.first(max_zones)
        draws = (self.decoder.forward(torch.cat([zones, each], -1)[:, :max_zones], part) for each in noise)
        return sum(draws, start=noise.new_zeros(())) / len(noise)

    def scatter(self, flows: Tensor) -> Tensor:
        """One random matrix around `flows`; a critic would see through a noiseless one."""
        spread = (self.log_spread.exp().square() + 1 / (flows.detach() + 1)).sqrt()
        return flows * (spread * torch.randn_like(flows) - spread.square() / 2).exp()


class Critic(nn.Module):
    """Scores walks, the higher the more they look like those of a true matrix."""

    def __init__(self, inputs: int, width: int = 48) -> None:
        super().__init__()
        self.conditions = mlp(inputs - 1, width, 2 * width)
        self.flow = mlp(1, width, width)
        self.convolutions = nn.ModuleList(nn.Linear(2 * width, width) for _ in range(3))
        self.output = nn.Linear(width, 1)

    def forward(self, tokens: Tensor) -> Tensor:
        """From (walks, steps, inputs) to a score a walk, through kernels of 2 with doubling dilation."""
        # What matters is a flow given its conditions, and a sum of the two learns that too slowly.
        shift, scale = self.conditions(tokens[..., 1:]).chunk(2, dim=-1)
        state = shift + (1 + scale) * self.flow(tokens[..., :1])
        for depth, convolution in enumerate(self.convolutions):
            active = nn.functional.leaky_relu(state, 0.2)
            earlier = nn.functional.pad(active, (0, 0, 2**depth, 0))[:, : tokens.shape[1]]
            state = state + convolution(torch.cat([active, earlier], dim=-1))
        scores: Tensor = self.output(nn.functional.leaky_relu(state, 0.2)).float().mean((1, 2))
        return scores

    def loss(self, real: Tensor, fake: Tensor) -> Tensor:
        """The Wasserstein loss with its gradient penalty, for tokens of true and of generated walks."""
        between = torch.lerp(real, fake, torch.rand_like(real[:, :1, :1])).requires_grad_()
        (slope,) = torch.autograd.grad(self(between).sum(), between, create_graph=True)
        # Scaled so that the bound is on the slope at one step, however long the walk.
        excess = (slope.flatten(1).norm(dim=1) * real.shape[1] ** 0.5 - 1).clamp(min=0)
        loss: Tensor = (self(fake) - self(real) + _PENALTY * excess.square()).mean()
        return loss


def walk_tokens(flows: Tensor, batch: Batch, walks: int, length: int) -> Tensor:
    """Random walks on (B, N, N) flows, as tokens (B × walks, length, 2 + P + F).

    From a zone that nobody leaves, a walk goes to any zone.
    """
    logits = (flows + _TINY_FLOW).log().masked_fill(~batch.present[:, None], -1e4)
    areas = torch.arange(len(flows), device=flows.device)[:, None]
    uniform = torch.rand(len(flows), length, walks, batch.size, device=flows.device).clamp(min=1e-9)
    gumbel = -(-uniform.log()).log()
    with torch.no_grad():
        path = [torch.multinomial(batch.present.float(), walks, replacement=True)]
        for step in range(length):
            path.append((logits[areas, path[-1]] + gumbel[:, step]).argmax(-1))
    here, there = torch.cat(path[:-1], dim=1), torch.cat(path[1:], dim=1)
    soft = (logits[areas, here] + gumbel.flatten(1, 2)).softmax(-1)
    choice = nn.functional.one_hot(there, batch.size) + soft - soft.detach()
    log_even = batch.even[areas, here].log1p()[..., None]
    parts = [
        # Stretched, so that the critic's bounded slope is spent on the flow before the conditions.
        4 * ((choice * flows[areas, here].log1p()).sum(-1, keepdim=True) - log_even),
        log_even - 3,
        (choice[..., None] * batch.pairs(slice(None))[areas, here]).sum(-2),
        0.25 * (choice @ batch.zones),
    ]
    return torch.unflatten(torch.cat(parts, dim=-1).float(), 1, (length, walks)).transpose(1, 2).flatten(0, 1)


class NetGan(NeuralModel[NetGanConfig, Generator]):
    """The model `netgan`."""

    config_type = NetGanConfig
    config_before = NEURAL_BEFORE | {"noise": 0, "samples": 1}
    short_schedule = {"steps": 80, "checks": 2, "learning_rate": 2e-3}
    long_schedule = LONG_NEURAL | {"steps": 10_000, "dropout": 0.1}
    paper_setup = PAPER_NEURAL

    def new_network(self) -> Generator:
        return Generator(self.preprocessor.width, self.config)

    def learn(self, train: Corpus, validation: Corpus) -> None:
        config = self.config
        with seeded(self.seed):
            critic = Critic(2 + len(config.pair_inputs) + self.preprocessor.width).to(self.runtime.device)
        optimizer = torch.optim.Adam(critic.parameters(), config.critic_learning_rate, (0.0, 0.9), fused=True)

        def generate(rng: np.random.Generator) -> tuple[Tensor, Batch]:
            batch = self.draw_batch(train, rng)
            noise = torch.randn(1, *batch.present.shape, config.noise, device=batch.present.device)
            return self.network(batch, noise, config.max_zones), batch.first(config.max_zones)

        def supervised(rng: np.random.Generator) -> Tensor:
            flows, batch = generate(rng)
            return deviance_per_job(batch.flows, flows * batch.present_pairs).mean()

        def adversarial(rng: np.random.Generator) -> Tensor:
            flows, batch = generate(rng)

            def walks(matrix: Tensor) -> Tensor:
                return walk_tokens(matrix, batch, config.walks, config.walk_length)

            for _ in range(config.critic_steps):
                with torch.no_grad():
                    dithered = (batch.flows + torch.rand_like(flows) - 0.5).abs()
                    real, fake = walks(dithered), walks(self.network.scatter(flows))
                optimizer.zero_grad()
                critic.loss(real, fake).backward()
                optimizer.step()
            return (critic.forward(real) - critic.forward(walks(self.network.scatter(flows)))).mean()

        def validate() -> float:
            return self.mean_cpc(validation, WHOLE)

        if config.warm_start_steps:
            schedule = replace(
                config, steps=config.warm_start_steps, learning_rate=3e-3, momentum=0.9, checks=2
            )
            self.run_stage("netgan warm start", self.network, supervised, validate, schedule)
        self.run_stage("netgan", self.network, adversarial, validate, companions=[(critic, optimizer)])

    def flows(self, batch: Batch) -> Tensor:
        # The noise is drawn on the CPU, so that every device predicts the same.
        shape = (self.config.samples, *batch.present.shape, self.config.noise)
        noise = torch.randn(shape, generator=torch.Generator().manual_seed(self.seed))
        return self.network.forward(batch, noise.to(batch.present.device))

    def predict(self, area: Area) -> Floats:
        return in_geographic_order(super().predict, area)
