"""Reconstructed features against those that a mask hid, in the source's standard scores."""

import numpy as np
from scipy.stats import norm

from odpipe.area import Floats
from odpipe.features import FEATURE_NAMES
from odpipe.transfer.cities import City, split
from odpipe.transfer.experiments.trials import RECONSTRUCTORS, Rows
from odpipe.transfer.methods.context import MethodContext
from odpipe.transfer.methods.reconstruction import Reconstruct, Reconstruction, fit_reconstruction


def reconstruction_scores(context: MethodContext, truth: City) -> Rows:
    """Table 2: means over the target's zones and hidden features."""
    values = _hidden_values(context, truth)
    return [
        {"model": name, **_score(fit_reconstruction(context, name)(context.task.target), values)}
        for name in (RECONSTRUCTORS if np.isfinite(values).any() else ())
    ]


def feature_spreads(context: MethodContext, truth: City) -> Rows:
    """Figure 6: each hidden feature's deviation over the target's zones, true and as reconstructed."""
    task = context.task
    names = np.array(FEATURE_NAMES)[task.source.usable][task.hidden].tolist()
    found = {name: fit_reconstruction(context, name)(task.target).mean for name in ("ae", "vae", "ce_vae")}
    return [
        {"model": model, "feature": name, "std": float(np.nanstd(column))}
        for model, values in {"true": _hidden_values(context, truth), **found}.items()
        for name, column in zip(names, values.T, strict=True)
        if np.isfinite(column).any()
    ]


def learning_curves(context: MethodContext, truth: City, name: str) -> Rows:
    """Figure 9: a network trained once more, and watched on the held-out source zones and on the target."""
    parts, target_values = context.task.source.parts, _hidden_values(context, truth)
    rows: Rows = []
    held_out = split(len(context.task.source.values), context.seed)[1]
    source_values = np.vstack([_hidden_values(context, part) for part in parts])[held_out]

    def watch(step: int, reconstruct: Reconstruct) -> None:
        columns = zip(*map(reconstruct, parts), strict=True)
        source = _score(Reconstruction(*(np.vstack(column)[held_out] for column in columns)), source_values)
        target = _score(reconstruct(context.task.target), target_values)
        for part, scores in (("validation", source), ("test", target)):
            rows.append({"model": name, "step": step, "split": part, **scores})

    if np.isfinite(target_values).any():
        fit_reconstruction(context, name, watch)
    return rows


def _hidden_values(context: MethodContext, city: City) -> Floats:
    return context.task.source.scale(city.features)[:, context.task.hidden]


def _score(found: Reconstruction, values: Floats) -> dict[str, float]:
    known = np.isfinite(values)
    logs = norm.logpdf(values, found.mean, found.sigma)[known] if found.sigma.size else np.nan
    return {"mse": float(np.mean((values - found.mean)[known] ** 2)), "log_likelihood": float(np.mean(logs))}
