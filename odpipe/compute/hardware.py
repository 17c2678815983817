"""The name of the processor behind a timing."""

import platform
import re
from pathlib import Path


def hardware_name(device: str) -> str:
    """The model name of the GPU for a `device` such as `cuda:0`, or else that of the CPU."""
    if device.startswith("cuda"):
        import torch

        return torch.cuda.get_device_name(device)
    # On Linux, `platform.processor` gives only the architecture.
    cpus = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", cpus.read_text()) if cpus.exists() else None
    return named[1] if named else platform.processor() or platform.machine()
