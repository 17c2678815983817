"""The network of `odnet`: M members that are trained side by side, as one batch of matrix products."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from pydantic import NonNegativeInt, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import dropout, silu

from odpipe.models.nn.batching import Batch
from odpipe.models.nn.members import MemberLinear, normalised
from odpipe.models.nn.neural import NeuralConfig

_HEADS = 4
_MASKED = -1e4
_MAX_LOG_RATIO = 8


@dataclass(frozen=True)
class OdNetConfig(NeuralConfig):
    """The options of `odnet`, beside those of every network.

    Attributes:
        muon: Whether the optimiser is Muon. If not, it is AdamW.
        members: The networks of the ensemble, whose flows are averaged.
        width, pair_width: The size of a zone's state, and that of a pair's.
        origins: A step scores this many random rows of each area.
        degraded: How many of 8 draws of an area have features hidden.
        hinted: The share of draws that come with totals.
        input_penalty, deviance_weight, job_share_weight: The weights in the loss of a group lasso on the zone
            inputs, of the Poisson deviance, and of the divergence of the job shares.
    """

    steps: int = 4000
    muon: bool = True
    average: float = 0.15
    dropout: float = 0.2
    members: PositiveInt = 3
    width: PositiveInt = 64
    pair_width: PositiveInt = 32
    layers: PositiveInt = 3
    origins: PositiveInt = 48
    max_cells: PositiveInt = 100_000
    size_power: float = 0.6
    degraded: NonNegativeInt = 4
    rezoned: NonNegativeInt = 2
    hinted: float = 0.3
    input_penalty: float = 4e-4
    deviance_weight: float = 0.3
    job_share_weight: float = 0.1


class Estimate(NamedTuple):
    """`flows` is (M, B, R, N); `log_job_shares` (M, B, N) is a side guess at its column shares."""

    flows: Tensor
    log_job_shares: Tensor


class Block(nn.Module):
    """Attention over all zones, biased by the pair inputs, and a feed-forward layer."""

    def __init__(self, config: OdNetConfig) -> None:
        super().__init__()
        members, width, self.rate = config.members, config.width, config.dropout
        self.project = MemberLinear(members, width, 3 * width // 2)
        # The heads start out looking at the whole area, and ever more closely around the zone.
        is_rank = torch.tensor([name == "rank" for name in config.pair_inputs])
        self.bias = nn.Parameter((-torch.linspace(0, 3, _HEADS)[:, None] * is_rank).repeat(members, 1, 1))
        self.merge = MemberLinear(members, width // 2, width)
        self.widen, self.narrow = MemberLinear(members, width, width), MemberLinear(members, width, width)

    def forward(self, state: Tensor, batch: Batch) -> Tensor:
        query, key, value = (
            self.project(normalised(state))
            .unflatten(-1, (3, _HEADS, -1))
            .permute(3, 0, 4, 1, 2, 5)
            .contiguous()
        )
        query = query / query.shape[-1] ** 0.5
        padding = torch.where(batch.present, 0.0, _MASKED)[:, None]
        heard = []
        for rows in batch.blocks():
            pairs = batch.pairs(rows)
            bias = (self.bias.flatten(0, 1) @ pairs.flatten(0, 2).T).view(
                *self.bias.shape[:2], *pairs.shape[:3]
            )
            heard.append((query[..., rows, :] @ key.mT).add_(bias).add_(padding).softmax(-1) @ value)
        state = state + self._drop(self.merge(torch.cat(heard, dim=3).permute(0, 2, 3, 1, 4).flatten(-2)))
        return state + self._drop(self.narrow(silu(self.widen(normalised(state)))))

    def _drop(self, update: Tensor) -> Tensor:
        return dropout(update, self.rate, self.training)


class Network(nn.Module):
    """The ensemble: an encoder of the zones, and heads for their totals and for the utility of each pair."""

    def __init__(self, inputs: int, config: OdNetConfig) -> None:
        super().__init__()
        members, width, pair_width = config.members, config.width, config.pair_width
        self.members, self.rate = members, config.dropout
        self.entry = MemberLinear(members, inputs, width)
        self.hints = MemberLinear(members, 4, width, gain=0.3)
        self.embed = MemberLinear(members, width, width)
        self.blocks = nn.ModuleList(Block(config) for _ in range(config.layers))
        self.totals = MemberLinear(members, width, 2, gain=0.1)
        self.ends = MemberLinear(members, width, 4 * pair_width, gain=0.5)
        self.pair = MemberLinear(members, len(config.pair_inputs), pair_width)
        self.hidden = MemberLinear(members, pair_width, pair_width)
        self.utility = MemberLinear(members, pair_width, 1)

    def encode(self, batch: Batch, hints: Tensor) -> Tensor:
        """The state of each zone in each member, (M, B, N, width), given (B, N, 2) hints."""
        zones = dropout(batch.zones.expand(self.members, -1, -1, -1), self.rate, self.training)
        told = torch.cat([hints.nan_to_num(), hints.isfinite().float()], dim=-1)
        state = self.entry(zones) + self.hints(told[None])
        state = state + self.embed(silu(state))
        for block in self.blocks:
            state = block(state, batch)
        return normalised(state)

    def forward(self, batch: Batch, hints: Tensor, origins: int | None = None) -> Estimate:
        """Flows from the first `origins` zones. Outside training the members are averaged, so M is 1.

        `hints` are the logs of each zone's outflow and inflow over the area's mean, or NaN.
        """
        state = self.encode(batch, hints)
        sent, pull = self.totals(state).float().unbind(-1)
        spread = batch.even * batch.present
        hinted_outflow = hints[..., 0].exp() * spread.sum(-1, keepdim=True)
        outflow = torch.where(
            hinted_outflow.isnan(), spread * batch.present.sum(-1, keepdim=True), hinted_outflow
        )
        outflow = outflow * sent.clamp(max=_MAX_LOG_RATIO).exp() * batch.present
        log_job_shares = (
            (pull + hints[..., 1].nan_to_num()).masked_fill(~batch.present, _MASKED).log_softmax(-1)
        )
        origin, destination, taste, offer = self.ends(state).chunk(4, dim=-1)
        blocks = batch.blocks(origins, copies=self.members)
        flows = outflow.new_empty(
            self.members if self.training else 1, len(spread), blocks[-1].stop, batch.size
        )
        for rows in blocks:
            pair = self.pair(batch.pairs(rows)[None]) + origin[:, :, rows, None] + destination[:, :, None]
            utility = self.utility(silu(self.hidden(silu(pair))))[..., 0].float()
            utility = (
                utility + taste[:, :, rows] @ offer.mT / offer.shape[-1] ** 0.5 + log_job_shares[:, :, None]
            )
            by_member = utility.softmax(-1) * outflow[:, :, rows, None]
            flows[:, :, rows] = by_member if self.training else by_member.mean(0)
        return Estimate(flows, log_job_shares)
