"""Training a graph network on the known pairs of cities."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from torch import Tensor, nn

from odpipe.area import Floats
from odpipe.metrics import cpc
from odpipe.models.inputs.pairs import even_flow
from odpipe.models.nn.attention import Graph, neighbour_graph
from odpipe.models.nn.batching import Batch
from odpipe.models.nn.training import Schedule, train
from odpipe.transfer.cities import City, Known
from odpipe.transfer.methods.context import MethodContext

_NEIGHBOURS = 5
_MOST_HELD_OUT = 5000


class View(NamedTuple):
    """A city as a network sees it: (N, F) inputs, and which zones are neighbours."""

    city: City
    zones: Tensor
    graph: Graph


class PairBatch(NamedTuple):
    """Known pairs of one city, with their `PAIR_INPUTS` and their `even_flow`."""

    view: View
    origin: Tensor
    destination: Tensor
    inputs: Tensor
    even: Tensor
    flow: Tensor


def view_of(context: MethodContext, city: City, zones: Floats) -> View:
    """The city with the (N, F) inputs `zones`, on the run's device."""
    graph = neighbour_graph(Batch.of(city.area, zones, context.runtime.device), _NEIGHBOURS)
    return View(city, context.tensor(zones), graph)


def train_on_pairs(
    context: MethodContext,
    network: nn.Module,
    views: Sequence[View],
    loss: Callable[[PairBatch], Tensor],
    flows: Callable[[PairBatch], Tensor],
    steps: int,
    stage: str,
) -> None:
    """A step takes one city. The weights that are kept have the best CPC on held-out known pairs."""
    config = context.config.flow
    training, checks = [], []
    for view in views:
        learn, held_out = view.city.known.split(context.seed)
        training.append(learn)
        checks.append(_batch(context, view, held_out.first(_MOST_HELD_OUT)))

    def step(rng: np.random.Generator) -> Tensor:
        part = int(rng.integers(len(views)))
        known = training[part]
        chosen = rng.choice(known.size, min(known.size, config.pairs_per_step), replace=False)
        return loss(_batch(context, views[part], known.take(chosen)))

    def validate() -> float:
        return float(np.mean([cpc(batch.flow.cpu().numpy(), flows(batch).cpu().numpy()) for batch in checks]))

    schedule = Schedule(steps, config.learning_rate, checks=5)
    train(network, step, validate, schedule, stage=stage, seed=context.seed, runtime=context.runtime)


def _batch(context: MethodContext, view: View, known: Known) -> PairBatch:
    origin, destination, flow = known
    inputs, even = view.city.geometry.inputs(origin, destination), even_flow(view.city.area)[origin]
    return PairBatch(view, *map(context.tensor, (origin, destination, inputs, even, flow)))
