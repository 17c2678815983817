"""How a run's steps are executed: by Celery workers if CELERY_BROKER_URL is set, else in local processes."""

import os
import sys
from collections.abc import Iterator
from typing import Any

import dagster as dg
from dagster._core.execution.context.system import PlanOrchestrationContext
from dagster._core.execution.plan.plan import ExecutionPlan
from dagster._core.execution.retries import RetryMode
from dagster._core.executor.multiprocess import MultiprocessExecutor

from odpipe.compute.gpus import gpu_count
from odpipe.compute.queues import GPU_QUEUE, Broker, uses_cluster
from odpipe.compute.threads import parallel_steps, thread_budget
from odpipe.errors import OdpipeError
from odpipe.settings import Settings

from .console import printing
from .failures import step_failure
from .handover import hand_over
from .resources import parse, run_values
from .steps import QUEUE_TAG

# Imported once a run instead of once a step. Not torch, which few steps need, and none of odpipe: a step
# must run the code whose digest it reads from disk.
_PRELOAD = ["dagster._core.storage.sqlite_storage", "pandas", "pyarrow.parquet", "pydantic_settings"]


def executor() -> dg.ExecutorDefinition:
    # It has no config, because Dagster would store and show the broker's password.
    return dg.ExecutorDefinition(
        "odpipe",
        requirements=dg.multiple_process_executor_requirements(),
        executor_creation_fn=lambda _: _Executor(),
        description=__doc__,
    )


class _Executor(dg.Executor):
    @property
    def retries(self) -> RetryMode:
        return RetryMode.ENABLED

    def execute(
        self, plan_context: PlanOrchestrationContext, execution_plan: ExecutionPlan
    ) -> Iterator[dg.DagsterEvent]:
        with printing(plan_context):
            try:
                delegate = self._choose(plan_context)
            except OdpipeError as error:
                first = execution_plan.get_steps_to_execute_in_topo_order()[0]
                yield step_failure(plan_context, first, str(error))
            else:
                yield from delegate.execute(_for_delegate(plan_context, delegate), execution_plan)

    def _choose(self, context: PlanOrchestrationContext) -> dg.Executor:
        values = run_values(context.dagster_run)
        settings = parse(values)
        if not uses_cluster():
            return _local(settings, self.retries)
        broker = Broker.from_environment()
        broker.check()
        hand_over(context.instance, context.dagster_run, values, settings)

        from .cluster import ClusterExecutor

        return ClusterExecutor(broker, self.retries, standby=settings.device != "cuda")


def _local(settings: Settings, retries: RetryMode) -> dg.Executor:
    steps = parallel_steps()
    os.environ["OMP_NUM_THREADS"] = str(thread_budget(steps))
    # `claim` keeps two fits off one GPU. This keeps fits that would only wait from taking every process.
    gpus = gpu_count() if settings.device != "cpu" else 0
    limits: list[dict[str, Any]] = [{"key": QUEUE_TAG, "value": GPU_QUEUE, "limit": gpus or steps}]
    # macOS's system libraries do not survive a fork.
    start_method = "forkserver" if sys.platform == "linux" else "spawn"
    return MultiprocessExecutor(retries, steps, limits, start_method, _PRELOAD)


def _for_delegate(context: PlanOrchestrationContext, delegate: dg.Executor) -> PlanOrchestrationContext:
    """The same run, whose steps have the silent logger. Only run config can choose a logger."""
    run = context.dagster_run
    run = run._replace(run_config={**run.run_config, "loggers": {"console": {}}})
    return PlanOrchestrationContext(context.plan_data._replace(dagster_run=run), context.log, delegate, None)
