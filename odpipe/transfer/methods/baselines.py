"""The methods that reconstruct no feature and distil nothing."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import torch
from sklearn.linear_model import PoissonRegressor
from torch import Tensor

from odpipe.area import Floats
from odpipe.generation.evidence import Evidence
from odpipe.generation.prior import second_prior
from odpipe.generation.shipped import load_shipped
from odpipe.models.calibration import calibrate
from odpipe.models.gbrt import BoostedTrees
from odpipe.models.gmel import Embeddings, GmelConfig
from odpipe.models.inputs.pair_tables import PairTable, pair_rows, predict_pairs
from odpipe.models.inputs.pairs import PAIR_INPUTS, even_flow
from odpipe.models.trees import BoostingConfig, boost
from odpipe.transfer.cities import City, Known, Task
from odpipe.transfer.methods.context import MethodContext
from odpipe.transfer.methods.pair_training import PairBatch, View, train_on_pairs, view_of

Describe = Callable[[City], Floats]

_PAIRS_PER_SOURCE_PART = 2500
_MOST_PAIRS = 200_000


def gravity(context: MethodContext) -> Floats:
    """Masses are products of powers of the observed features, and flows decay by a power of distance."""
    task = context.task
    table, _ = _tables(context, _teaching_cities(task), task.observed)
    columns = slice(table.inputs.shape[1] - len(PAIR_INPUTS) + PAIR_INPUTS.index("distance") + 1)
    ratio = table.ratio + 1e-9  # All zeros would have no fit.
    model = PoissonRegressor(alpha=0.01 * ratio.mean(), solver="newton-cholesky")
    model.fit(table.inputs[:, columns].astype(np.float64), ratio)
    return predict_pairs(task.target.area, task.observed(task.target), lambda x: model.predict(x[:, columns]))


def gbrt(context: MethodContext) -> Floats:
    """Trees on pairs of both cities, with an input that tells which."""
    task = context.task

    def describe(city: City) -> Floats:
        return np.pad(task.observed(city), ((0, 0), (0, 1)), constant_values=city is task.target)

    cities = [city for city in (*task.source.parts, task.target) if city.known.size]
    return _boosted(context, cities, describe)


def gbrt_target(context: MethodContext) -> Floats:
    """Trees on the target's known flows alone."""
    return _boosted(context, [context.task.target], context.task.observed)


def gmel(context: MethodContext) -> Floats:
    """The benchmark's GMEL, with inflows and outflows taken over the known pairs of each step."""
    task, config, cities = context.task, context.config.flow, _teaching_cities(context.task)
    views = {city: view_of(context, city, task.observed(city)) for city in {*cities, task.target}}
    sizes = GmelConfig(layers=config.layers, width=config.width, dropout=config.dropout)
    network = context.start(lambda: Embeddings(int((~task.hidden).sum()), sizes))

    def embed(view: View) -> list[Tensor]:
        return [encoder(view.zones, view.graph) for encoder in (network.origin, network.destination)]

    def ends(batch: PairBatch) -> tuple[Tensor, Tensor]:
        """To the network, each of the B pairs is an area of one cell. Both are (B, 1, width)."""
        origins, destinations = (zones[:, None] for zones in embed(batch.view))
        return origins.index_select(0, batch.origin), destinations.index_select(0, batch.destination)

    def loss(batch: PairBatch) -> Tensor:
        ratio = batch.flow / batch.even
        margins = (_mean_by_zone(ratio, end) for end in (batch.origin, batch.destination))
        truth = [part[:, None, None] for part in (ratio, *margins)]
        return network.loss(*ends(batch), truth, torch.ones_like(ratio[:, None], dtype=torch.bool))

    def flows(batch: PairBatch) -> Tensor:
        return network.root_ratio(*ends(batch)).flatten().clamp(min=0).square() * batch.even

    teaching = [views[city] for city in cities]
    train_on_pairs(context, network, teaching, loss, flows, config.target_steps, "gmel")
    with torch.no_grad():
        return _boosted(context, cities, lambda city: torch.cat(embed(views[city]), dim=1).cpu().numpy())


def odnet_calibrated(context: MethodContext) -> Floats:
    """The shipped weights on what the target shows. Its features must be those of odpipe's catalogue."""
    target = context.task.target
    area = replace(target.area, features=target.features)
    model = load_shipped(context.runtime)
    flows: Floats = model.predict(area).astype(np.float64)
    if target.known.size:
        flows = second_prior(model, area, Evidence(), flows, calibrate(area, flows, *target.known))
    return calibrate(area, flows, *target.known)


def _mean_by_zone(values: Tensor, zone: Tensor) -> Tensor:
    """For each pair, the mean of `values` over the pairs that have its `zone`."""
    means = values.new_zeros(int(zone.max()) + 1).scatter_reduce(0, zone, values, "mean", include_self=False)
    return means[zone]


def _teaching_cities(task: Task) -> list[City]:
    """The target, as in the paper, or the source if the target has no known flow."""
    return [task.target] if task.target.known.size else task.source.parts_with_flows


def _boosted(context: MethodContext, cities: Sequence[City], describe: Describe) -> Floats:
    target = context.task.target
    training, held_out = _tables(context, cities, describe)
    if not training.ratio.any():
        return np.zeros((len(target), len(target)))
    config = BoostingConfig(trees=context.config.trees, leaves=31, min_pairs_per_leaf=10, shrinkage=0.08)
    trees = boost(BoostedTrees(config, context.seed, context.runtime), training, held_out)
    return predict_pairs(target.area, describe(target), trees)


def _tables(
    context: MethodContext, cities: Sequence[City], describe: Describe
) -> tuple[PairTable, PairTable]:
    """Pairs to learn from, and pairs to stop by: the target's alone, if it has any."""
    training, held_out = [], []
    for city in cities:
        most = _MOST_PAIRS if city is context.task.target else _PAIRS_PER_SOURCE_PART
        zones, (learn, check) = describe(city), city.known.split(context.seed)
        training.append(_table(city, zones, learn.first(most)))
        if city in _teaching_cities(context.task):
            held_out.append(_table(city, zones, check.first(most)))
    return PairTable.join(training), PairTable.join(held_out)


def _table(city: City, zones: Floats, known: Known) -> PairTable:
    inputs = pair_rows(zones, city.geometry, known.origin, known.destination)
    return PairTable(inputs, known.flow / even_flow(city.area)[known.origin], np.ones(known.size))
