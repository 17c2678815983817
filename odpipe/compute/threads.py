"""How many steps run at once, and the threads that each gets."""

import os
from contextlib import suppress
from pathlib import Path

from odpipe.compute.gpus import gpu_count

# Memory sets this limit: a national fit takes a few GB.
_MAX_CPU_STEPS = 4
_CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")


def cores() -> int:
    """The cores that this process may use, within its container's quota."""
    count = os.process_cpu_count() or 1
    with suppress(OSError, ValueError):  # No cgroup, or a quota of "max".
        quota, period = map(int, _CPU_QUOTA.read_text().split())
        count = min(count, max(1, quota // period))
    return count


def parallel_steps() -> int:
    """How many steps run at once: one a core up to a limit, and at least one more than the GPUs."""
    return max(min(cores(), _MAX_CPU_STEPS), gpu_count() + 1)


def thread_budget(steps: int) -> int:
    """The threads of each of `steps` parallel steps. OMP_NUM_THREADS, where set, is the budget."""
    chosen = os.environ.get("OMP_NUM_THREADS", "").strip()
    return max(1, int(chosen) if chosen.isdecimal() else cores() // steps)


def let_idle_threads_sleep() -> None:
    """Shorten the busy wait of OpenMP and OpenBLAS. Call it before importing numpy or torch.

    By default their threads spin for milliseconds while they wait, which on a busy machine takes the cores
    from the threads that have work. A short spin still bridges the gaps between a network's small steps.
    """
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
