"""The steps that `trained_models` and `benchmark_table` share.

Dagster's CLI never builds upstream assets, so both plan what the store lacks and fan out over it.
"""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import dagster as dg

from odpipe.compute.queues import GPU_QUEUE

from .resources import SettingsResource, clear_errors
from .states import TABLE_ASSETS, materializations

if TYPE_CHECKING:
    from odpipe.benchmark.selection import Selection

QUEUE_TAG = "dagster-celery/queue"
# Neural fits are the long ones, so they start first. dagster-celery warns unless it gets a priority too.
ON_GPU = {QUEUE_TAG: GPU_QUEUE, "dagster/priority": "1", "dagster-celery/priority": "5"}


def after(*keys: str) -> dict[str, dg.AssetIn]:
    """Inputs that only order a graph asset after others."""
    return {key: dg.AssetIn(key, dagster_type=dg.Nothing) for key in keys}


AFTER_TABLES = after("published_dataset", *TABLE_ASSETS)


def select(settings: SettingsResource, **overrides: Any) -> "Selection":
    from odpipe.benchmark.selection import Selection

    return Selection(settings.load(**overrides))


@dg.op(ins={"upstream": dg.In(dg.Nothing)}, out=dg.DynamicOut())
def plan_states(settings: SettingsResource) -> Iterator[dg.DynamicOutput[list[str]]]:
    """Check the settings, and list the states whose tables are missing or stale."""
    with clear_errors():
        groups = select(settings).plan_states()
    for states in groups:
        key = states[0].postal if len(states) == 1 else "all"
        yield dg.DynamicOutput([state.fips for state in states], mapping_key=key)


@dg.op
@clear_errors()
def build_states(context: dg.OpExecutionContext, settings: SettingsResource, states: list[str]) -> str:
    from odpipe.tables.datasets import open_census

    from .metadata import published_metadata

    selection = select(settings)
    chosen = [state for state in selection.dataset.states if state.fips in states]
    selection.prepare(chosen)
    if selection.settings.dataset == "published":
        context.log_event(
            dg.AssetMaterialization("published_dataset", metadata=published_metadata(selection))
        )
    else:
        for tables in map(open_census(selection.settings).tables, chosen):
            for event in materializations(tables, list(TABLE_ASSETS.values())):
                context.log_event(event)
    return " ".join(states)


def planned_fits(settings: SettingsResource, **overrides: Any) -> Iterator[dg.DynamicOutput[dict[str, Any]]]:
    """The fits that are missing or stale, each on the output that names its queue."""
    from odpipe.benchmark.scores import outdated_fits
    from odpipe.models import registry

    with clear_errors():
        fits = outdated_fits(select(settings, **overrides))
    for fit in fits:
        key = re.sub(r"\W", "_", f"{fit.model}_seed{fit.seed}", flags=re.ASCII)
        yield dg.DynamicOutput(
            fit._asdict(), key, "neural" if registry.find(fit.model).neural else "classical"
        )


FIT_OUTS = {"classical": dg.DynamicOut(), "neural": dg.DynamicOut()}


@dg.op
@clear_errors()
def fit(context: dg.OpExecutionContext, settings: SettingsResource, which: dict[str, Any]) -> str:
    """Fit one model with one seed, and score it."""
    from odpipe.benchmark.scores import ensure_scores
    from odpipe.benchmark.selection import Fit

    from .metadata import model_metadata

    selection, planned = select(settings), Fit(**which)
    ensure_scores(selection, planned)
    metadata = model_metadata(selection, planned.model)
    context.log_event(dg.AssetMaterialization("trained_models", partition=planned.model, metadata=metadata))
    return str(planned)


def fan_out(plan_fits: dg.OpDefinition, upstream: list[Any]) -> tuple[Any, Any]:
    """Wire states, then fits, inside a graph. Returns the collected classical and neural fits."""
    classical, neural = plan_fits(plan_states(upstream).map(build_states).collect())
    fit_neural = fit.alias("fit_neural").tag(ON_GPU)
    return classical.map(fit).collect(), neural.map(fit_neural).collect()
