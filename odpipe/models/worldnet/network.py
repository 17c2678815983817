"""The network of `worldnet`: M members that are trained side by side, as one batch of matrix products."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import silu

from odpipe.features import FEATURE_NAMES
from odpipe.models.nn.members import MemberLinear, normalised
from odpipe.models.nn.training import Schedule
from odpipe.models.worldnet.inputs import FEATURE_INPUTS, KERNELS, PAIR_INPUTS, Inputs
from odpipe.models.worldnet.scene import Scene

_MASKED = -1e4
_LIMIT_IN_DEVIATIONS = 5
_HEAD_WIDTH = 12
_CURVES = 16
_TASTES = 12
_BALANCING_ROUNDS = 4
# Gravity's decay, which the network corrects: trip^−1.2 × exp(−trip / 150 km).
_DECAY_POWER, _DECAY_KM = 1.2, 150
# Before any correction, 45% of residents work, and half of them stay in an area of this extent.
_EMPLOYED_LOGIT, _OPEN_EXTENT_KM = -0.2, 10


@dataclass(frozen=True)
class WorldNetConfig(Schedule):
    """How large the network is, and what it trains on.

    Attributes:
        county_share: The share of steps on US counties, if there are other places too.
        as_tracts: The share of those that keep the county's own tracts.
        examples: How many rezoned parts of the areas are prepared, for each step.
        max_zones: The most zones of an example. A batch has about `batch_zones` zones or `batch_cells` cells.
        size_power: A county is drawn in proportion to this power of its number of zones.
        hinted: The share of steps that come with counts of workers or jobs.
        jitter: The deviation of the log factors on a place's distances and on its counts.
        input_penalty: A group lasso on the catalogue's features.
        effect_penalty: The cost of what is put down to a place's own way of counting.
    """

    steps: int = 3000
    learning_rate: float = 2.5e-3
    checks: int = 4
    average: float = 0.15
    members: int = 3
    width: int = 64
    pair_width: int = 32
    layers: int = 3
    dropout: float = 0.05
    feature_dropout: float = 0.2
    county_share: float = 0.62
    as_tracts: float = 0.8
    examples: float = 0.5
    max_zones: int = 200
    batch_zones: int = 512
    batch_cells: int = 50_000
    size_power: float = 0.3
    hinted: float = 0.35
    jitter: float = 0.15
    input_penalty: float = 2e-4
    effect_penalty: float = 0.01
    deviance_weight: float = 0.15
    job_share_weight: float = 0.1


def _drop(values: Tensor, rate: float, members: int) -> Tensor:
    """Dropout with a mask for each member. Drawing a byte for each value is several times as quick."""
    if not rate:
        return values
    shape = (members, *values.shape[1:])
    words = torch.empty(members * values[0].numel() // 8 + 1, dtype=torch.int64, device=values.device)
    luck = words.random_(-(2**63), None).view(torch.uint8)[: members * values[0].numel()].view(shape)
    return values * (luck >= round(256 * rate)).float().div_(1 - round(256 * rate) / 256)


class Standardise(nn.Module):
    """Standard scores. An unknown value becomes 0, and so does an input that never varied in training."""

    mean: Tensor
    scale: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("scale", torch.zeros(width))

    def fit(self, values: Tensor) -> None:
        """Take the mean and the deviation of (rows, width) `values`, in which NaN means unknown."""
        self.mean = values.nanmean(0).nan_to_num()
        deviation = (values - self.mean).square().nanmean(0).sqrt()
        self.scale = torch.where(deviation > 1e-4, 1 / deviation, 0)

    def forward(self, values: Tensor) -> Tensor:
        return (
            ((values - self.mean) * self.scale)
            .nan_to_num_()
            .clamp_(-_LIMIT_IN_DEVIATIONS, _LIMIT_IN_DEVIATIONS)
        )


class Block(nn.Module):
    """Message passing from a zone's neighbours, district, region and whole area, and a feed-forward layer.

    A zone's message weighs as much as its residents times a learned key. Unlike attention with queries, that
    costs one matrix product for all members, and does not depend on how finely the others are cut.
    """

    def __init__(self, config: WorldNetConfig) -> None:
        super().__init__()
        members, width, heard = config.members, config.width, (KERNELS + 1) * (_HEAD_WIDTH + 1)
        self.members, self.rate = members, config.dropout
        self.project, self.merge = MemberLinear(members, width, heard), MemberLinear(members, heard, width)
        self.widen, self.narrow = MemberLinear(members, width, width), MemberLinear(members, width, width)

    def forward(self, state: Tensor, inputs: Inputs) -> Tensor:
        # The axes are heads, B, N and M, and then a key with its values.
        said = self.project(normalised(state)).unflatten(-1, (KERNELS + 1, -1)).permute(3, 1, 2, 0, 4)
        key, value = said.split([1, _HEAD_WIDTH], dim=-1)
        weight = key.clamp(-8, 8).exp() * inputs.weight[..., None, None]
        *local, whole = torch.cat([weight, weight * value], dim=-1).flatten(-2).unbind()
        sums = torch.stack([*inputs.gather(local), whole.sum(1, keepdim=True).expand_as(whole)])
        total, weighted = sums.unflatten(-1, (self.members, -1)).split([1, _HEAD_WIDTH], dim=-1)
        total = total + 1e-12
        heard = torch.cat([(total + 1e-4).log() / 3 + 1, weighted / total], dim=-1)
        rate = self.rate * self.training
        state = state + _drop(self.merge(heard.permute(3, 1, 2, 0, 4).flatten(-2)), rate, self.members)
        return state + _drop(self.narrow(silu(self.widen(normalised(state)))), rate, self.members)


class Network(nn.Module):
    """The ensemble. `zone_inputs` are names of `Inputs.zones`, and `seen` marks the features of training."""

    seen: Tensor

    def __init__(self, zone_inputs: Sequence[str], config: WorldNetConfig) -> None:
        super().__init__()
        members, width = config.members, config.width
        self.zone_inputs, self.config = tuple(zone_inputs), config
        self.register_buffer("seen", torch.ones(len(FEATURE_NAMES), dtype=torch.bool))
        self.zone_scale, self.feature_scale = Standardise(len(zone_inputs)), Standardise(len(FEATURE_INPUTS))
        self.entry = MemberLinear(members, len(zone_inputs), width)
        self.feature_entry = MemberLinear(members, len(FEATURE_INPUTS), width, gain=0.5)
        self.embed = MemberLinear(members, width, width)
        self.blocks = nn.ModuleList(Block(config) for _ in range(config.layers))
        self.levels = MemberLinear(members, width, 5, gain=0.1)
        self.ends = MemberLinear(members, width, 2 * _CURVES + 2 * _TASTES, gain=0.3)
        # The members share a basis of curves over the pair inputs, so that a pair costs little.
        self.pair = nn.Linear(len(PAIR_INPUTS), config.pair_width)
        self.curves = nn.Linear(config.pair_width, _CURVES)

    def fit_features(self, values: Tensor) -> None:
        """Fit the features' scale. The flags of known features stay unscaled, so unknown gives 0."""
        self.feature_scale.fit(values)
        flags = [name.startswith("known/") for name in FEATURE_INPUTS]
        self.feature_scale.mean[flags], self.feature_scale.scale[flags] = 0, 1

    def raw_zones(self, inputs: Inputs) -> Tensor:
        """(B, N, F): the zone inputs before they are standardised."""
        named = inputs.zones()
        return torch.stack([named[name] for name in self.zone_inputs], dim=-1)

    def encode(self, inputs: Inputs) -> Tensor:
        """The state of each zone in each member, (M, B, N, width)."""
        config = self.config
        zones = self.zone_scale(self.raw_zones(inputs))[None]
        state = self.entry(zones)
        if (features := inputs.features()) is not None:
            # Without its bias, so that unknown features add exactly nothing.
            features = _drop(
                self.feature_scale(features)[None], config.feature_dropout * self.training, config.members
            )
            state = state + features @ self.feature_entry.weight[:, None]
        state = state + self.embed(silu(state))
        for block in self.blocks:
            state = block(state, inputs)
        return normalised(state)

    def _curves(self, pairs: Tensor) -> Tensor:
        """(C, B, R, N). With the channels first, and in place, this takes a third of the time."""
        values = pairs.flatten(1)
        for layer in (self.pair, self.curves):
            values = silu(torch.addmm(layer.bias[:, None], layer.weight, values), inplace=not self.training)
        return values.view(-1, *pairs.shape[1:])

    def forward(self, scene: Scene, effects: Tensor | None = None) -> Tensor:
        """Flows (M, B, N, N). Outside training the members' logits are averaged, so M is 1.

        `effects` (B, 3) shift the workers per resident, the diagonal and the decay.
        """
        inputs = Inputs(scene, self.seen)
        state = self.encode(inputs)
        levels, ends = self.levels(state), self.ends(state)
        more_workers, more_stayers, steeper = (levels.new_zeros(1, 3) if effects is None else effects).T[
            ..., None
        ]
        employed, inside, pull, stay, inward = self._pooled(levels).unbind(-1)
        workers, jobs = scene.counts.unbind(-1)
        # How many people work is a matter of a country's economy and its census, which no zone can show.
        employed = employed * scene.counts_jobs[:, None]
        employment = (employed + 2 * more_workers + _EMPLOYED_LOGIT).sigmoid()
        homes = torch.where(workers.isnan(), scene.people * employment, workers)
        # The wider an area, the fewer cross its edge.
        closed = (inputs.extent_km / _OPEN_EXTENT_KM).log()
        share = torch.where(scene.exact[:, :1], 1, (inside + closed).sigmoid())
        # Without a count of its jobs, a zone starts from its residents, and from a few jobs if it has none.
        typical = inputs.area_mean((scene.people / scene.stands_for)[..., None].sqrt())[..., 0].square()
        size = torch.where(jobs.isnan(), scene.people + 0.03 * typical * scene.stands_for, jobs)
        pull = (pull + (size + 1e-3).log()).masked_fill(~scene.present, _MASKED)
        power = _DECAY_POWER + steeper[..., None] / 2
        flows = self._send(inputs, homes * share, pull, stay + more_stayers, ends, power)
        if jobs.isnan().all():
            return flows
        entering = torch.where(scene.exact[:, 1:], 0, jobs.nan_to_num() * (inward - closed).sigmoid())
        return _match(flows, homes, homes * (1 - share), jobs, entering)

    def _pooled(self, by_member: Tensor) -> Tensor:
        return by_member if self.training else by_member.mean(0, keepdim=True)

    def _send(
        self, inputs: Inputs, outflow: Tensor, pull: Tensor, stay: Tensor, ends: Tensor, power: Tensor
    ) -> Tensor:
        """Share each zone's (M, B, N) `outflow` among the destinations."""
        scene = inputs.scene
        origin, destination, taste, offer = ends.split([_CURVES, _CURVES, _TASTES, _TASTES], dim=-1)
        origin, destination = self._pooled(origin), self._pooled(destination)
        if not self.training:
            taste, offer = torch.cat(list(taste), -1)[None] / len(taste), torch.cat(list(offer), -1)[None]
        flows = pull.new_empty(len(pull), *scene.distance_m.shape)
        for rows in scene.blocks():
            trip, pairs = inputs.pairs(rows)
            curves = self._curves(pairs)
            utility = (
                torch.einsum("cbrn,mbrc->mbrn", curves, origin[:, :, rows])
                + (pull[:, :, None] - (power * trip.log() + trip / _DECAY_KM))
                + torch.einsum("cbrn,mbnc->mbrn", curves, destination)
                + taste[:, :, rows] @ offer.mT / _TASTES**0.5
            )
            utility.diagonal(rows.start, 2, 3).add_(stay[:, :, rows])
            # The floor keeps far pairs out of the subnormal numbers, which are a hundred times as slow.
            utility = torch.maximum(utility, utility.detach().amax(-1, keepdim=True) - 40)
            flows[:, :, rows] = utility.softmax(-1) * outflow[:, :, rows, None]
        return flows


def _match(flows: Tensor, homes: Tensor, leaving: Tensor, jobs: Tensor, entering: Tensor) -> Tensor:
    """Rounds of IPF on the matrix with a row and a column for the outside, whose own sums are free.

    So more jobs keep more workers inside, and more workers fill more of the jobs.
    """
    rows = torch.ones_like(leaving)

    def columns_for(filled: Tensor) -> Tensor:
        return torch.where(jobs.isnan(), 1, (jobs.nan_to_num() + 1e-3) / (filled + 1e-3))

    for _ in range(_BALANCING_ROUNDS):
        columns = columns_for((rows[..., None, :] @ flows)[..., 0, :] + entering)
        rows = (homes + 1e-3) / ((columns[..., None, :] @ flows.mT)[..., 0, :] + leaving + 1e-3)
    columns = torch.minimum(columns, columns_for((rows[..., None, :] @ flows)[..., 0, :]))
    if flows.requires_grad:
        return flows * rows[..., None] * columns[..., None, :]
    return flows.mul_(rows[..., None]).mul_(columns[..., None, :])
