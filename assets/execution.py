"""Where steps run: on Celery workers if CELERY_BROKER_URL is set, and else in local processes."""

import logging
import os
import sys
from typing import Any

import dagster as dg

from odpipe.compute.gpus import gpu_count
from odpipe.compute.queues import GPU_QUEUE, Broker, uses_cluster
from odpipe.compute.threads import parallel_steps, thread_budget
from odpipe.settings import Settings

from .launchpad import ON_WORKER, as_refusal, from_config

QUEUE_TAG = "dagster-celery/queue"

# These are imported once a run instead of once a step. Torch is not among them, because few steps need it.
# The definitions come first, since they read the code's digests: an edit during the run can then only make
# its outputs look older than they are.
_PRELOAD = ["odpipe.assets", "odpipe.pipeline.planner", "alembic.config", "sqlalchemy.dialects.sqlite"]


def executor(settings: Settings) -> dg.ExecutorDefinition:
    """Dagster's Celery or multiprocess executor, with defaults that a run's `execution.config` overrides."""
    if uses_cluster():
        with as_refusal():
            Broker.from_environment()
        from .cluster import cluster_executor

        return cluster_executor()

    def with_defaults(config: dict[str, Any]) -> dict[str, Any]:
        # A lock already keeps two fits off one GPU. This limit keeps waiting fits from taking every process.
        gpus = gpu_count() if settings.device != "cpu" else 0
        limits = [{"key": QUEUE_TAG, "value": GPU_QUEUE, "limit": gpus}] if gpus else []
        # macOS's system libraries do not survive a fork.
        start = {"forkserver": {"preload_modules": _PRELOAD}} if sys.platform == "linux" else {"spawn": {}}
        return {"tag_concurrency_limits": limits, "start_method": start, **config}

    steps = dg.Field(int, default_value=parallel_steps(), description="The steps that run at once.")
    return dg.multiprocess_executor.configured(
        with_defaults, "local", dg.Permissive({"max_concurrent": steps})
    )


def start_step(context: dg.OpExecutionContext) -> Settings:
    """Make this process ready for a step, and return the run's settings."""
    library = logging.getLogger("odpipe")
    library.parent = dg.get_dagster_logger()
    library.setLevel(logging.INFO)
    if ON_WORKER:
        from .cluster import settings_of_task

        return settings_of_task(context)
    execution: Any = context.run_config.get("execution") or {}
    steps = (execution.get("config") or {}).get("max_concurrent") or parallel_steps()
    os.environ["OMP_NUM_THREADS"] = str(thread_budget(steps))
    return from_config(context.resources.settings)


def gpu_queue_is_served(settings: Settings) -> bool:
    """Whether a step on the GPU queue would be run. Local processes take the steps of every queue."""
    if ON_WORKER:
        from .cluster import has_gpu_worker

        return has_gpu_worker(settings)
    return True
