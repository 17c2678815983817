"""Counting the GPUs, and taking turns on them."""

import logging
import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from filelock import FileLock, Timeout

from odpipe.errors import SettingError
from odpipe.storage.files import writing

log = logging.getLogger(__name__)

_RETRY_SECONDS = 0.5


@cache
def gpu_count() -> int:
    """The visible GPUs. It asks the driver, so that planning a run need not import torch."""
    try:
        listing = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True, timeout=60).stdout
    except OSError, subprocess.TimeoutExpired:
        return 0
    count = sum(line.startswith("GPU ") for line in listing.splitlines())
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return count
    return min(count, sum(name.strip() not in ("", "-1") for name in visible.split(",")))


def uses_gpu(device: str) -> bool:
    """Whether a neural model runs on a GPU, for a `device` of `auto`, `cpu` or `cuda`."""
    import torch

    if device == "cuda" and not torch.cuda.is_available():
        raise SettingError("ODPIPE_DEVICE=cuda, but torch finds no GPU. Use auto or cpu.")
    return device != "cpu" and torch.cuda.is_available()


@contextmanager
def free_gpu() -> Iterator[int]:
    """Wait for any GPU that no other fit holds. The operating system frees it if this process dies."""
    import torch

    # Not under ODPIPE_DATA, because runs on other data use the same GPUs.
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "odpipe", "gpus")
    # By UUID, because CUDA_VISIBLE_DEVICES and containers renumber the GPUs.
    ids = [torch.cuda.get_device_properties(index).uuid for index in range(torch.cuda.device_count())]
    locks = [FileLock(folder / f"{name}.lock") for name in ids]
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        if (index := _acquire_any(locks)) is None:
            log.info("Waiting for a free GPU")
            while (index := _acquire_any(locks)) is None:
                time.sleep(_RETRY_SECONDS)
    try:
        with torch.cuda.device(index):
            yield index
            torch.cuda.empty_cache()  # The next fit may start before this process ends.
    finally:
        locks[index].release()


def _acquire_any(locks: list[FileLock]) -> int | None:
    for index, lock in enumerate(locks):
        with suppress(Timeout):
            lock.acquire(blocking=False)
            return index
    return None
