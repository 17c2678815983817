"""The three kinds of step: planning a stage, one task of it, and an asset's last step."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import dagster as dg

from odpipe.compute.queues import GPU_QUEUE
from odpipe.errors import OdpipeError
from odpipe.pipeline.catalog import Asset, Stage

from .console import show
from .events import Graph, metadata_of
from .execution import QUEUE_TAG, gpu_queue_is_served, start_step

if TYPE_CHECKING:
    from odpipe.pipeline.product import Product

# Neural fits are the long ones, so they start first. dagster-celery warns unless it gets a priority too.
_ON_GPU = {QUEUE_TAG: GPU_QUEUE, "dagster/priority": "1", "dagster-celery/priority": "5"}
# The assets that a task of each stage can change. Any other stage changes the dataset's assets.
_CHANGED_BY = {"fit": ["trained_models"], "cross_train": [], "transfer": ["causal_graph"]}


@contextmanager
def open_product(context: dg.OpExecutionContext, asset: str) -> Iterator[Product]:
    """The asset's product under the run's settings. An `OdpipeError` fails the step with its one line."""
    from odpipe.benchmark.selection import Selection
    from odpipe.pipeline.planner import PRODUCTS

    try:
        partition = context.partition_key if context.has_partition_key else ""
        yield PRODUCTS[asset](Selection(start_step(context)), partition)
    except OdpipeError as error:
        raise dg.Failure(str(error), allow_retries=False) from None


def step(name: str, after: Sequence[str] = (), **options: Any) -> Callable[..., dg.OpDefinition]:
    """A decorator that makes an op. Its inputs, named by `after`, carry no value and only make it wait."""
    ins = {name: dg.In(dg.Nothing) for name in after}
    decorator: Callable[..., dg.OpDefinition] = dg.op(
        name=name, ins=ins, required_resource_keys={"settings"}, **options
    )
    return decorator


class Steps:
    """Makes the ops of the assets and jobs.

    No two ops may share a name, so each is named after its `owner`, the asset or job that has it, and gets a
    short alias for the UI.
    """

    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    def fan_out(
        self, owner: str, asset: str, stages: Sequence[Stage], done: dict[str, Any]
    ) -> dict[str, Any]:
        """Inside a graph, wire `stages` one after another: for each, a plan and then a step for each task.

        The first plan waits for `done`. The result is what the step after the last stage must wait for.
        """
        for stage in stages:
            cpu, gpu = self._plan_op(owner, asset, stage, list(done)).alias(f"plan_{stage}")(**done)
            work = self._task_op(owner, asset, stage)
            done = {
                "cpu": cpu.map(work.alias(stage)).collect(),
                "gpu": gpu.map(work.alias(f"{stage}_neural").tag(_ON_GPU)).collect(),
            }
        return done

    def chain(self, owner: str, asset: str, stage: Stage, then: Stage) -> dict[str, Any]:
        """Like `fan_out` over one stage. Each task goes on to the stage `then`, which nothing awaits."""
        cpu, _ = self._plan_op(owner, asset, stage, []).alias(f"plan_{stage}")()
        done = cpu.map(self._task_op(owner, asset, stage).alias(stage))
        done.map(self._task_op(owner, asset, then).alias(then))
        return {"cpu": done.collect()}

    def _plan_op(self, owner: str, asset: str, stage: Stage, after: list[str]) -> Any:
        def plan(context: dg.OpExecutionContext) -> Iterator[dg.DynamicOutput[Any]]:
            from odpipe.pipeline import planner

            with open_product(context, asset) as product:
                tasks, settings = planner.plan(stage, product), product.selection.settings
                on_gpu = any(task.neural for task in tasks) and gpu_queue_is_served(settings)
            for task in tasks:
                key = re.sub(r"\W", "_", task.name, flags=re.ASCII)
                yield dg.DynamicOutput(task, key, "gpu" if task.neural and on_gpu else "cpu")

        queues = {"cpu": dg.DynamicOut(), "gpu": dg.DynamicOut()}
        return step(f"{owner}_plan_{stage}", after, out=queues)(plan)

    def _task_op(self, owner: str, asset: str, stage: Stage) -> Any:
        def work(context: dg.OpExecutionContext, task: Any) -> Any:
            from odpipe.pipeline import planner

            with open_product(context, asset) as product:
                try:
                    planner.run(stage, task, product.selection)
                finally:
                    names = _CHANGED_BY.get(stage, self.graph.dataset_assets)
                    self.graph.report(context, product.selection.settings, names, task.partition)
            return task

        return step(f"{owner}_{stage}")(work)

    def finish_op(self, asset: Asset, after: dict[str, Any]) -> Any:
        """The op that runs `finish` for an asset with stages, once the steps in `after` are done."""

        def finish(context: dg.OpExecutionContext) -> Any:
            yield from self.finish(context, asset)

        return step(f"{asset.name}_finish", list(after))(finish).alias("finish")

    def finish(self, context: dg.OpExecutionContext, asset: Asset) -> Iterator[dg.MaterializeResult[Any]]:
        """Build the asset itself and yield its result. Even after a failure, report what else was built."""
        with open_product(context, asset.name) as product:
            settings, failed = product.selection.settings, asset.name
            try:
                product.build()
                version = dg.DataVersion(product.status().version or "outdated")
                # These results let this state's downstream steps run. The report below then replaces them
                # with each check's result over all states.
                passed = [dg.AssetCheckResult(check_name=check, passed=True) for check in asset.checks]
                yield dg.MaterializeResult(
                    metadata=metadata_of(product), data_version=version, check_results=passed
                )
                failed = ""
                show(product.announcement())
            finally:
                partition = product.partition if asset.partitions else ""
                self.graph.report(context, settings, self.graph.touched_by(asset), partition, failed)
