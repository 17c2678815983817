"""The runs behind the results page. Each is the benchmark under other settings, so they share their fits."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from odpipe.benchmark.selection import Selection
from odpipe.models import registry
from odpipe.models.inputs.pairs import PAIR_INPUTS
from odpipe.models.inputs.zones import ZONE_INPUTS
from odpipe.models.nn.neural import LONG_NEURAL

# About as long as the others on the long schedule.
SINGLE_ODNET = LONG_NEURAL | {"members": 1, "steps": 24_000}
CROSS_TRAINED = "wedan"

_LOGS = {"zone_inputs": ["features"], "pair_inputs": ["distance"], "scaling": "standard"}
_ENGINEERED = {"zone_inputs": list(ZONE_INPUTS), "pair_inputs": list(PAIR_INPUTS)}
# From the paper's setup to ours. Each change keeps those above it, and together they give our config.
_LADDERS: dict[str, dict[str, dict[str, Any]]] = {
    "gbrt": {
        "The offset": {"offset": True},
        "A Poisson loss": {"squared_error": False},
        "Equal weight for every county": {"equal_areas": True},
        "Logs of the features, with head counts as rates, and of the distance": _LOGS,
        "The engineered inputs": _ENGINEERED,
    },
    "wedan": {
        "Predicting v instead of the noise": {"objective": "v"},
        "Standardised logs of the features, with head counts as rates, and of the distance": _LOGS,
        "The engineered inputs": _ENGINEERED,
        "The offset, in place of min-max scaling of the log flows": {
            "offset": True,
            "log_centre": 2.5,
            "log_unit": 2.2,
        },
        "Equal weight for every county, our learning rate and regularisation, and antithetic samples": {
            "size_power": 0,
            "learning_rate": 3e-3,
            "weight_decay": 0.05,
            "dropout": 0.25,
            "input_penalty": 1e-4,
            "antithetic": True,
        },
    },
}
LADDER_MODELS = tuple(_LADDERS)


class Rung(NamedTuple):
    """A step of a ladder, which is an ablation: its change in words, and the run that has it."""

    change: str
    selection: Selection


def with_settings(base: Selection, **changes: Any) -> Selection:
    """A run on the states of `base`, with the default settings but for `changes`."""
    plain = {"seeds": 1, "tracks": "totals", "models": (), "model_options": {}}
    usual = {"protocol": "odpipe", "schedule": "default"}
    return Selection(base.settings.model_copy(update=plain | usual | changes))


def under_paper_protocol(base: Selection) -> Selection:
    """The paper's ten models as it describes them."""
    return with_settings(base, protocol="paper")


def on_long_schedule(base: Selection) -> Selection:
    """Every model that has a long schedule, on that schedule."""
    learners = (name for name in registry.select([]) if registry.find(name).model_type().long_schedule)
    return with_settings(base, schedule="long", models=tuple(learners))


def single_odnet(base: Selection) -> Selection:
    """One member of `odnet` on the long schedule, which shows its lead without the ensemble."""
    options = SINGLE_ODNET if not base.settings.synthetic else {"members": 1}
    return with_settings(base, schedule="long", models=("odnet",), model_options={"odnet": options})


def ladder_options(model: str) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """Each change, with the options that bring it and those before it into the paper's setup."""
    options: dict[str, Any] = {}
    yield "The paper's setup", options
    for change, own in _LADDERS[model].items():
        options = options | own
        yield change, options


def ladder(base: Selection, model: str) -> list[Rung]:
    """The first rung is the model's row under the paper's protocol, and the last is its row under ours."""
    *steps, (last, _) = ladder_options(model)
    rungs = [
        Rung(change, with_settings(base, protocol="paper", models=(model,), model_options={model: options}))
        for change, options in steps
    ]
    return [*rungs, Rung(last, with_settings(base, models=(model,)))]


def all_studies(base: Selection) -> list[Selection]:
    """Every run that the results page needs beside the main table."""
    rungs = (rung.selection for model in LADDER_MODELS for rung in ladder(base, model))
    return [on_long_schedule(base), single_odnet(base), under_paper_protocol(base), *rungs]
