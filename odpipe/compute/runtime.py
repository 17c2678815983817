"""The share of the machine that one fit gets: a budget of threads, and a GPU of its own."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from odpipe.compute.gpus import free_gpu, uses_gpu
from odpipe.compute.threads import parallel_steps, thread_budget


@dataclass(frozen=True)
class Runtime:
    """Where a model runs. None of this is part of a fit's identity."""

    device: str = "cpu"
    threads: int = 1
    checkpoint_dir: Path | None = None


@contextmanager
def claim(device: str, *, neural: bool) -> Iterator[Runtime]:
    """Hold a device and a budget of threads. Import the model first, so that its thread pools are known."""
    from threadpoolctl import threadpool_limits

    threads = thread_budget(parallel_steps())
    with threadpool_limits(threads):
        if neural and uses_gpu(device):
            with free_gpu() as index:
                yield Runtime(f"cuda:{index}", threads)
        else:
            yield Runtime("cpu", threads)
