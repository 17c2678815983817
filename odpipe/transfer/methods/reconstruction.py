"""Learn in the source to infer the hidden features from the observed ones, and apply that to any city."""

from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from sklearn.linear_model import RidgeCV
from torch import Tensor

from odpipe.area import Flags, Floats
from odpipe.models.nn.training import Schedule, seeded, train
from odpipe.transfer.cities import City, Task, array_digest, split
from odpipe.transfer.methods.autoencoders import SMALLEST_SIGMA, Autoencoder, Reconstructor, Vae
from odpipe.transfer.methods.cevae import CausalVae
from odpipe.transfer.methods.context import MethodContext
from odpipe.transfer.methods.graphs import source_graph


class Reconstruction(NamedTuple):
    """A row a zone. What a method does not give has no columns."""

    mean: Floats
    sigma: Floats
    latent_mean: Floats
    latent_sigma: Floats


Reconstruct = Callable[[City], Reconstruction]
Watch = Callable[[int, Reconstruct], None]

_CHECKS = 10
_RIDGE_PENALTIES = np.logspace(-2, 4, 13)


def fit_reconstruction(context: MethodContext, name: str, watch: Watch | None = None) -> Reconstruct:
    """`name` is one of `trials.RECONSTRUCTORS`. `watch` sees a network at each check, with its step."""
    hidden = int(context.task.hidden.sum())
    if name == "mean" or not hidden:
        return lambda city: _point_estimate(np.zeros((len(city), hidden), dtype=np.float32))
    if name == "ridge":
        return _regress(context.task)
    if name == "mf":
        return _factorise(context)
    return partial(_infer, context, _fit_network(context, name, watch))


def _infer(context: MethodContext, network: Reconstructor, city: City) -> Reconstruction:
    with torch.no_grad(), seeded(context.seed, context.runtime.device):
        hidden, latent = network.infer(context.tensor(context.task.observed(city)))
    mean, *rest = (part.cpu().numpy() for part in (*hidden, *latent))
    return _point_estimate(mean) if isinstance(network, Autoencoder) else Reconstruction(mean, *rest)


def _point_estimate(mean: Floats) -> Reconstruction:
    return Reconstruction(mean, *[mean[:, :0]] * 3)


def _regress(task: Task) -> Reconstruct:
    """Ridge regression of each hidden feature on all observed ones.

    A feature's leave-one-out error in the source chooses its penalty, and is its predicted deviation.
    """
    observed, hidden = (
        task.source.values[:, part].astype(np.float64) for part in (~task.hidden, task.hidden)
    )
    model = RidgeCV(_RIDGE_PENALTIES, alpha_per_target=True).fit(observed, hidden)
    sigma = np.maximum(np.sqrt(-model.best_score_), SMALLEST_SIGMA)

    def reconstruct(city: City) -> Reconstruction:
        mean = model.predict(task.observed(city)).reshape(len(city), -1).astype(np.float32)
        return _point_estimate(mean)._replace(sigma=np.full_like(mean, sigma))

    return reconstruct


def _factorise(context: MethodContext) -> Reconstruct:
    """Factors of the source's table, and a ridge fit of each zone's loadings to its observed features."""
    task, rank = context.task, context.config.vae.latent_size
    _, strengths, patterns = np.linalg.svd(task.source.values, full_matrices=False)
    variances = strengths**2 / len(task.source.values)
    factors = patterns[:rank] * np.sqrt(variances[:rank, None])
    seen, noise = factors[:, ~task.hidden], max(variances[rank:].sum() / len(task.hidden), 1e-3)
    weights = seen.T @ np.linalg.solve(seen @ seen.T + noise * np.eye(len(seen)), factors[:, task.hidden])
    return lambda city: _point_estimate((task.observed(city) @ weights).astype(np.float32))


def _fit_network(context: MethodContext, name: str, watch: Watch | None) -> Reconstructor:
    task, config = context.task, context.config.vae
    if name == "ce_vae_no_auxiliary_loss":
        config = replace(config, beta=0)
    sizes = int((~task.hidden).sum()), int(task.hidden.sum())
    edges = _edges(context) if name in ("ce_vae", "ce_vae_no_auxiliary_loss") else None
    plain: dict[str, Callable[..., Reconstructor]] = {"ae": Autoencoder, "vae": Vae}
    network = context.start(
        lambda: plain[name](*sizes, config) if name in plain else CausalVae(*sizes, config, edges)
    )
    observed, hidden = (context.tensor(task.source.values[:, part]) for part in (~task.hidden, task.hidden))
    training, held_out = split(len(observed), context.seed)
    steps_done = 0

    def loss(rng: np.random.Generator) -> Tensor:
        nonlocal steps_done
        steps_done += 1
        zones = context.tensor(rng.choice(training, config.zones_per_step))
        return network.loss(observed[zones], hidden[zones]).mean() / sum(sizes)

    def validate() -> float:
        if watch:
            watch(steps_done, partial(_infer, context, network))
        zones = context.tensor(held_out)
        return float(network.infer(observed[zones]).hidden.log_density(hidden[zones]).mean())

    def fit() -> None:
        schedule = Schedule(config.steps, config.learning_rate, checks=_CHECKS)
        train(network, loss, validate, schedule, stage=name, seed=context.seed, runtime=context.runtime)

    data = array_digest([task.source.values, task.hidden, *([] if edges is None else [edges])])
    if watch:
        fit()
    else:
        context.fit_once(network, fit, __name__, [name, asdict(config), data])
    return network


def _edges(context: MethodContext) -> Flags:
    """The source's graph, with the observed features first."""
    order = np.argsort(context.task.hidden, kind="stable")
    weights = source_graph(context.task.source, context.config.search, context.cache).weights
    return np.asarray(weights[np.ix_(order, order)] != 0)
