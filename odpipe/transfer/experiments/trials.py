"""The methods of the paper's tables, and the trials of its other experiments."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from odpipe.errors import SettingError
from odpipe.transfer.config import TransferConfig
from odpipe.transfer.experiments.scenarios import Mask

# These learn from the target's known flows alone, and cannot run without any.
TARGET_ONLY = ("gat_target", "gbrt_target")
MODELS = (
    *("gravity", "gbrt", "gat", "gmel", "mf_gat", "ae_gat", "vae_gat", "ce_ofp"),
    *TARGET_ONLY,
    "odnet_calibrated",
)
ABLATIONS = ("no_cevae", "no_graph", "no_auxiliary_loss", "no_sigma", "no_distillation", "ce_ofp")
RECONSTRUCTORS = ("mean", "ridge", "mf", "ae", "vae", "ce_vae", "ce_vae_no_graph", "ce_vae_no_auxiliary_loss")

# Scores on their way into a table, each by the names of its columns.
Rows = list[dict[str, Any]]
CELLS = ("all", "nonzero")
FLOW_METRICS = ("rmse", "smape", "cpc")

TABLES = "tables"
GRAPH_OVERLAP = "graph_overlap"


class Sweep(NamedTuple):
    """`part` is `mask` or a field of `TransferConfig`; the sweep's name is a field of that part."""

    part: str
    values: tuple[Any, ...]
    methods: tuple[str, ...] = ("ce_ofp",)


SWEEPS = {
    "hidden_features": Sweep("mask", (10, 20, 30, 40, 50, 85, 120), ("ce_ofp", "no_cevae")),
    "known_flows": Sweep("mask", (0, 100, 1000, 10_000), ("ce_ofp", *TARGET_ONLY, "odnet_calibrated")),
    "latent_size": Sweep("vae", (4, 16, 64)),
    "beta": Sweep("vae", (0.1, 1.0, 3.0, 10.0)),
    "layers": Sweep("flow", (1, 2, 3, 4)),
    "width": Sweep("flow", (16, 32, 64, 128)),
}


class Trial(NamedTuple):
    """One point of an experiment. `value` is that of the swept setting, and None for the main tables."""

    value: Any
    mask: Mask
    config: TransferConfig
    methods: tuple[str, ...]


def select_experiments(names: Sequence[str]) -> list[str]:
    """The experiments that ODPIPE_EXPERIMENTS adds to the tables, in a fixed order."""
    valid, chosen = [*SWEEPS, GRAPH_OVERLAP], {name.lower() for name in names}
    if unknown := sorted(chosen - {*valid, "all"}):
        raise SettingError(
            f"Unknown experiment {unknown[0]!r} in ODPIPE_EXPERIMENTS. Use all, or: {', '.join(valid)}."
        )
    return [name for name in valid if {name, "all"} & chosen]


def trials(experiment: str, mask: Mask, config: TransferConfig) -> list[Trial]:
    """An experiment's points, each of which changes one field of `mask` or `config`."""
    if experiment == TABLES:
        return [Trial(None, mask, config, tuple(dict.fromkeys(MODELS + ABLATIONS)))]
    part, values, methods = SWEEPS[experiment]
    if part == "mask":
        return [Trial(value, replace(mask, **{experiment: value}), config, methods) for value in values]
    changes = ({part: replace(getattr(config, part), **{experiment: value})} for value in values)
    return [
        Trial(value, mask, replace(config, **change), methods)
        for value, change in zip(values, changes, strict=True)
    ]
