"""Which product each asset is, which tasks it still needs, and how to run one of them."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from odpipe.benchmark import cross_training
from odpipe.benchmark.scores import ensure_scores, outdated_fits
from odpipe.benchmark.selection import Fit, Selection
from odpipe.benchmark.table import latest_selection
from odpipe.models import registry
from odpipe.pipeline import model_products, table_products
from odpipe.pipeline.catalog import Stage
from odpipe.pipeline.product import Product
from odpipe.states import State
from odpipe.tables.cross_county import CrossCounty
from odpipe.tables.datasets import open_census
from odpipe.transfer.experiments.graph_tables import ensure_graphs
from odpipe.transfer.experiments.jobs import ensure_job, outdated_jobs
from odpipe.transfer.experiments.study import Study

# By the asset's name, what makes its product from a selection and a partition key.
PRODUCTS: dict[str, Callable[[Selection, str], Product]] = {
    "lodes_files": partial(table_products.RawFiles, sources=("lodes", "lodes_aux", "crosswalk")),
    "acs_files": partial(table_products.RawFiles, sources=("acs",)),
    "tract_boundaries": partial(table_products.RawFiles, sources=("tiger", "cartographic")),
    "osm_extracts": partial(table_products.RawFiles, sources=("osm",)),
    "tract_centroids": partial(table_products.StateTable, table="zones"),
    "distance_matrices": partial(table_products.StateTable, table="distances"),
    "demographics": partial(table_products.StateTable, table="demographics"),
    "poi_counts": partial(table_products.StateTable, table="pois"),
    "od_matrices": partial(table_products.StateTable, table="od"),
    "cross_county_flows": table_products.CrossCountyFlows,
    "named_areas": table_products.NamedAreas,
    "published_dataset": table_products.WholeDataset,
    "places": table_products.WholeDataset,
    "generated_od": table_products.GeneratedFlows,
    "trained_models": model_products.TrainedModel,
    "cross_training": model_products.CrossTraining,
    "benchmark_table": model_products.BenchmarkTable,
    "benchmark_report": lambda selection, _: model_products.Report(latest_selection(selection)),
    "causal_graph": model_products.CausalGraph,
    "transfer_table": model_products.TransferTable,
}


class Task(NamedTuple):
    """One step of a stage, which `run` carries out with `arguments`.

    `partition` is the state or the model that it works on, if it is only one. A `neural` task prefers a GPU.
    """

    name: str
    arguments: tuple[Any, ...]
    partition: str = ""
    neural: bool = False


def plan(stage: Stage, product: Product) -> list[Task]:
    """The tasks of `stage` whose outputs are missing or stale. The stages before it must be done."""
    selection = product.selection
    if selection.settings.dataset == "census":
        open_census(selection.settings).find_areas()
    match stage:
        case "refresh_state" | "refresh_cross_county":
            open_census(selection.settings).find_year()
            return [_state_task([state]) for state in product.states]
        case "cross_county":
            dataset = open_census(selection.settings)
            outputs = {state: CrossCounty(dataset.tables(state)).output() for state in product.states}
            return [
                _state_task([state]) for state, output in outputs.items() if output.freshness() != "built"
            ]
        case "build_states":
            outdated = [state for state in product.states if not selection.is_prepared(state)]
            groups = selection.dataset.plan(outdated)
            if outdated and product.fits:
                selection.require_all_parts(selection.dataset.expected_parts())
            return [_state_task(list(states)) for states in groups]
        case "fit":
            return [_fit_task(fit) for fit in outdated_fits(selection, product.fits)]
        case "cross_train":
            experiments = cross_training.outdated_experiments(selection, product.fits)
            return [_experiment_task(kind, fit) for kind, fit in experiments]
        case "transfer":
            # Every job needs the graphs.
            ensure_graphs(study := Study(selection.settings))
            return [Task("{}_{}_mask{}".format(*job), (job,), neural=True) for job in outdated_jobs(study)]


def run(stage: Stage, task: Task, selection: Selection) -> None:
    """Carry out one of the tasks that `plan` gave for `stage`. It may run in another process."""
    match stage:
        case "refresh_state":
            open_census(selection.settings).refresh(*task.arguments)
        case "refresh_cross_county":
            CrossCounty(open_census(selection.settings).tables(*task.arguments)).refresh()
        case "cross_county":
            PRODUCTS["cross_county_flows"](selection, task.partition).build()
        case "build_states":
            selection.prepare(task.arguments)
        case "fit":
            ensure_scores(selection, *task.arguments)
        case "cross_train":
            cross_training.ensure_experiment(selection, *task.arguments)
        case "transfer":
            ensure_job(Study(selection.settings), *task.arguments)


def _state_task(states: list[State]) -> Task:
    if len(states) > 1:
        return Task("all", tuple(states))
    return Task(states[0].postal, tuple(states), states[0].fips)


def _fit_task(fit: Fit) -> Task:
    name = f"{fit.model}_seed{fit.seed}" + ("_population" if fit.population_only else "")
    return Task(name, (fit,), fit.model, registry.find(fit.model).neural)


def _experiment_task(kind: str, fit: Fit) -> Task:
    task = _fit_task(fit)
    return task._replace(name=f"{kind}_{task.name}", arguments=(kind, fit))
