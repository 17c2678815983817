"""CE-OFP's causal graphs and tables. Both assets build the states that their scenarios need."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import dagster as dg

from .console import show
from .resources import SettingsResource, clear_errors
from .steps import AFTER_TABLES, ON_GPU, after

if TYPE_CHECKING:
    from odpipe.transfer.experiments.study import Study


def _study(settings: SettingsResource) -> "Study":
    from odpipe.transfer.experiments.study import Study

    return Study(settings.load())


def _graph_metadata(study: "Study") -> dict[str, Any]:
    from odpipe.transfer.experiments.graph_tables import ensure_graphs

    return {
        "edges": dg.MetadataValue.json(ensure_graphs(study).details["edges"]),
        "path": dg.MetadataValue.path(study.root / "transfer" / "causal_graph.csv"),
        **study.labels,
    }


@dg.op(ins={"upstream": dg.In(dg.Nothing)}, out=dg.DynamicOut())
def plan_cities(settings: SettingsResource) -> Iterator[dg.DynamicOutput[list[str]]]:
    """Check the settings, and list the scenarios' states whose tables are missing or stale."""
    with clear_errors():
        groups = _study(settings).plan_states()
    for states in groups:
        yield dg.DynamicOutput([state.fips for state in states], "_".join(state.postal for state in states))


@dg.op
@clear_errors()
def build_cities(settings: SettingsResource, states: list[str]) -> str:
    study = _study(settings)
    study.dataset.build([state for state in study.states if state.fips in states])
    return " ".join(states)


@dg.op
@clear_errors()
def search_graphs(settings: SettingsResource, states: list[str]) -> dg.Output[None]:
    return dg.Output(None, metadata=_graph_metadata(_study(settings)))


@dg.graph_asset(ins=AFTER_TABLES, group_name="transfer")
def causal_graph(**upstream: Any) -> Any:
    """A row is an edge between two features, in the graph of a scenario's source city."""
    return search_graphs(plan_cities(list(upstream.values())).map(build_cities).collect())


@dg.op(out=dg.DynamicOut())
def plan_transfer(
    context: dg.OpExecutionContext, settings: SettingsResource, states: list[str]
) -> Iterator[dg.DynamicOutput[dict[str, Any]]]:
    """Search the graphs, which every job needs, and list the jobs that are missing or stale."""
    from odpipe.transfer.experiments.jobs import outdated_jobs

    with clear_errors():
        study = _study(settings)
        jobs = outdated_jobs(study)
        context.log_event(dg.AssetMaterialization("causal_graph", metadata=_graph_metadata(study)))
    for job in jobs:
        name = job.scenario.replace("-", "_")
        yield dg.DynamicOutput(job._asdict(), f"{name}_{job.experiment}_mask{job.seed}")


@dg.op(tags=ON_GPU)
@clear_errors()
def fit_transfer(settings: SettingsResource, which: dict[str, Any]) -> str:
    """Fit and score the methods of one experiment, in one scenario, under one mask."""
    from odpipe.transfer.experiments.jobs import ensure_job
    from odpipe.transfer.experiments.study import Job

    ensure_job(_study(settings), job := Job(**which))
    return str(job)


@dg.op
@clear_errors()
def write_transfer_tables(settings: SettingsResource, jobs: list[str]) -> dg.Output[None]:
    from odpipe.transfer.experiments.tables import ensure_tables

    study = _study(settings)
    details, path = ensure_tables(study).details, study.root / "transfer" / "table.csv"
    show(f"{details['markdown']}\n\nThe table is {path}")
    metadata = {
        "tables": dg.MetadataValue.md(details["markdown"]),
        "path": dg.MetadataValue.path(path),
        "kept_in": dg.MetadataValue.path(study.root / details["run"]),
    }
    return dg.Output(None, metadata=metadata | study.labels)


@dg.graph_asset(ins=after("causal_graph"), group_name="transfer")
def transfer_table(**upstream: Any) -> Any:
    """A row is one method's scores in one scenario, over the masks. Builds whatever it lacks."""
    states = plan_cities(list(upstream.values())).map(build_cities).collect()
    return write_transfer_tables(plan_transfer(states).map(fit_transfer).collect())
