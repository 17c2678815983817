"""The graph attention flow model, and its distillation from the source to the target (section 3.3).

The cities share no zones. So the teacher is trained on the source and frozen, the student starts as its
copy, and both run on the target's graph, where each layer of the student must keep predicting the teacher's.
"""

import copy
from collections.abc import Callable
from dataclasses import asdict, replace

import torch
from torch import Tensor, nn

from odpipe.area import Floats
from odpipe.models.inputs.pair_tables import predict_pairs
from odpipe.models.inputs.pairs import PAIR_INPUTS
from odpipe.models.nn.attention import GraphEncoder
from odpipe.models.nn.layers import mlp
from odpipe.transfer.cities import City, array_digest
from odpipe.transfer.config import FlowConfig
from odpipe.transfer.methods.context import MethodContext
from odpipe.transfer.methods.pair_training import PairBatch, View, train_on_pairs, view_of

_LARGEST_LOG_RATIO = 15.0


class FlowNetwork(nn.Module):
    """Zone embeddings by graph attention, and a dense network on both ends of a pair and its distance."""

    def __init__(self, inputs: int, config: FlowConfig) -> None:
        super().__init__()
        self.encoder = GraphEncoder(
            inputs, len(PAIR_INPUTS), config.width, config.layers, dropout=config.dropout
        )
        pair_inputs = 2 * config.width + len(PAIR_INPUTS)
        self.direct = nn.Linear(pair_inputs, 1)
        self.head = mlp(pair_inputs, config.width, 1)

    def states(self, view: View) -> list[Tensor]:
        return self.encoder.states(view.zones, view.graph)

    def ratio(self, pairs: Tensor) -> Tensor:
        """Flows over their even flow."""
        logs: Tensor = (self.direct(pairs) + self.head(pairs))[:, 0].float()
        return logs.clamp(-_LARGEST_LOG_RATIO, _LARGEST_LOG_RATIO).exp()

    def flows(self, batch: PairBatch, embeddings: Tensor | None = None) -> Tensor:
        embeddings = self.states(batch.view)[-1] if embeddings is None else embeddings
        ends = (embeddings.index_select(0, end) for end in (batch.origin, batch.destination))
        return self.ratio(torch.cat([*ends, batch.inputs], dim=1)) * batch.even


class Distillation(nn.Module):
    """Equation 16, which is variational information distillation (Ahn et al. 2019), for one layer."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.mean = nn.Linear(width, width)
        nn.init.eye_(self.mean.weight)
        nn.init.zeros_(self.mean.bias)
        self.spread = nn.Parameter(torch.zeros(width))

    def forward(self, student: Tensor, teacher: Tensor) -> Tensor:
        variance = nn.functional.softplus(self.spread) + 1e-5
        errors: Tensor = (teacher - self.mean(student)) ** 2
        return (variance.log() + errors / variance).mean() / 2


def flow_loss(flows: Tensor, batch: PairBatch, config: FlowConfig) -> Tensor:
    """The loss per unit of flow, so that the weight of distillation means the same in any city."""
    scale = batch.flow.mean() + 0.1
    if config.loss == "mse":
        return ((flows - batch.flow) / scale).square().mean()
    terms = flows - batch.flow * flows.log()
    if config.unlisted_zeros and not batch.view.city.zeros_listed:
        terms = terms + (-torch.expm1(-flows)).log()
    return terms.mean() / scale


def predict_with_attention(
    context: MethodContext, describe: Callable[[City], Floats], name: str, *, distil: bool
) -> Floats:
    """The target's matrix from the zone inputs that `describe` gives. Without `distil`, plain fine-tuning."""
    city = context.task.target
    target = view_of(context, city, describe(city))
    network = _teacher(context, describe)
    if city.known.size:
        network = _student(context, network, target, name, distil=distil)
    return _predict(context, network, target)


def gat_target(context: MethodContext) -> Floats:
    """The paper's GAT baseline: the network starts from random weights, and learns from the target alone.

    It takes as many steps as a transferred network takes in both cities together.
    """
    config, city = context.config.flow, context.task.target
    target = view_of(context, city, context.task.observed(city))
    network = context.start(lambda: FlowNetwork(target.zones.shape[1], config))
    _fit(context, network, [target], config.source_steps + config.target_steps, "gat_target")
    return _predict(context, network, target)


def _predict(context: MethodContext, network: FlowNetwork, view: View) -> Floats:
    with torch.no_grad():
        zones = network.states(view)[-1].cpu().numpy()
        return predict_pairs(view.city.area, zones, lambda x: network.ratio(context.tensor(x)).cpu().numpy())


def _fit(context: MethodContext, network: FlowNetwork, views: list[View], steps: int, stage: str) -> None:
    def loss(batch: PairBatch) -> Tensor:
        return flow_loss(network.flows(batch), batch, context.config.flow)

    train_on_pairs(context, network, views, loss, network.flows, steps, stage)


def _teacher(context: MethodContext, describe: Callable[[City], Floats]) -> FlowNetwork:
    config, parts = context.config.flow, context.task.source.parts_with_flows
    inputs = [describe(part) for part in parts]
    network = context.start(lambda: FlowNetwork(inputs[0].shape[1], config))

    def fit() -> None:
        views = [view_of(context, part, zones) for part, zones in zip(parts, inputs, strict=True)]
        _fit(context, network, views, config.source_steps, "teacher")

    settings = asdict(replace(config, distillation_weight=0, target_steps=0))
    recipe = [[part.digest for part in parts], array_digest(inputs), settings]
    context.fit_once(network, fit, __name__, recipe)
    return network


def _student(
    context: MethodContext, teacher: FlowNetwork, target: View, name: str, *, distil: bool
) -> FlowNetwork:
    config, student = context.config.flow, copy.deepcopy(teacher)
    bridges = context.start(lambda: nn.ModuleList(Distillation(config.width) for _ in range(config.layers)))
    with torch.no_grad():
        lessons = teacher.states(target)

    def loss(batch: PairBatch) -> Tensor:
        states = student.states(target)
        error = flow_loss(student.flows(batch, states[-1]), batch, config)
        if not distil:
            return error
        layers = [bridge(*pair) for bridge, *pair in zip(bridges, states, lessons, strict=True)]
        return error + config.distillation_weight * torch.stack(layers).mean()

    both = nn.ModuleList([student, bridges])
    train_on_pairs(context, both, [target], loss, student.flows, config.target_steps, name)
    return student
