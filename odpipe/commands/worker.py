"""`odpipe worker`."""

import os
import sys
from typing import Annotated, Literal

import typer


def worker(
    kind: Annotated[
        Literal["cpu", "gpu"],
        typer.Argument(help="A gpu worker takes the neural fits, and a cpu worker all other steps."),
    ],
    steps: Annotated[
        int | None,
        typer.Option(
            min=1, help="The steps to run at once. Unset: one for each GPU, or for each core up to four."
        ),
    ] = None,
) -> None:
    """Serve the cluster whose Redis is at CELERY_BROKER_URL, until stopped."""
    from odpipe.compute.gpus import gpu_count
    from odpipe.compute.queues import DEFAULT_QUEUE, GPU_QUEUE, Broker
    from odpipe.compute.threads import parallel_steps, thread_budget

    broker = Broker.from_environment()
    broker.check()
    if kind == "gpu" and not gpu_count():
        print(
            "Warning: nvidia-smi lists no GPU, so this worker fits on the CPU.", file=sys.stderr, flush=True
        )
    queue, usual_steps = (GPU_QUEUE, gpu_count() or 1) if kind == "gpu" else (DEFAULT_QUEUE, parallel_steps())
    # A GPU worker leaves most cores to the CPU worker beside it.
    threads = thread_budget(steps or parallel_steps())
    command = [
        *(sys.executable, "-m", "celery", "--app=dagster_celery.app", "worker", "--loglevel=INFO"),
        f"--hostname={kind}-{os.getpid()}@%h",
        f"--queues={queue}",
        f"--concurrency={steps or usual_steps}",
        # A busy worker that held a task in reserve would keep it from an idle one.
        "--disable-prefetch",
        # A new process for each step returns the last one's memory, on the GPU too.
        "--max-tasks-per-child=1",
    ]
    variables = {
        "CELERY_BROKER_URL": broker.url,
        "CELERY_RESULT_BACKEND": broker.results_url,
        "OMP_NUM_THREADS": str(threads),
    }
    os.execve(sys.executable, command, os.environ | variables)
