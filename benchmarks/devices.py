"""Fit the neural models on a GPU, time them, and check that each fit predicts the same on the CPU.

    python benchmarks/devices.py [MODEL ...]

It reads the published dataset under ODPIPE_DATA, and scores the validation counties.
"""

import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from odpipe.area import Area
from odpipe.compute.runtime import Runtime
from odpipe.metrics import cpc
from odpipe.models import registry

# Diffusion on the CPU is slow on the few counties above this.
COMPARED_UP_TO_ZONES = 40
HEADER = (
    "| Model | Fit s | Predict s | CPC | Mean CPC, GPU − CPU | Lowest CPC between devices |\n"
    + "|---" * 6
    + "|"
)


def compare(name: str, train: list[Area], validation: list[Area]) -> Iterator[str]:
    model = registry.find(name).model_type()(runtime=Runtime("cuda:0"))
    started = time.perf_counter()
    model.fit(train, validation)
    fitted = time.perf_counter()
    on_gpu = {area: model.predict(area.without_flows()) for area in validation}
    seconds = f"{fitted - started:.0f} | {time.perf_counter() - fitted:.1f}"
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder))
        twin = registry.load_fit(Path(folder))
    on_cpu = {
        area: twin.predict(area.without_flows()) for area in validation if len(area) <= COMPARED_UP_TO_ZONES
    }
    score = np.mean([cpc(area.known_flows, flows) for area, flows in on_gpu.items()])
    gap = np.mean(
        [cpc(area.known_flows, on_gpu[area]) - cpc(area.known_flows, on_cpu[area]) for area in on_cpu]
    )
    agreement = min(cpc(on_gpu[area], flows) for area, flows in on_cpu.items())
    yield f"| `{name}` | {seconds} | {score:.3f} | {gap:+.4f} | {agreement:.4f} |"
    if name == "wedan":
        model.config = replace(model.config, sampling_steps=100)
        slow = np.mean([cpc(area.known_flows, model.predict(area.without_flows())) for area in validation])
        yield f"| `wedan`, 100 DDIM steps | | | {slow:.3f} | | |"


def main() -> None:
    from odpipe.benchmark.selection import Selection
    from odpipe.settings import load_settings

    selection = Selection(load_settings(dataset="published", states="all"))
    selection.prepare(selection.dataset.states)
    print(HEADER)
    for name in sys.argv[1:] or [name for name, entry in registry.entries().items() if entry.neural]:
        for row in compare(name, selection.areas("train"), selection.areas("validation")):
            print(row, flush=True)


if __name__ == "__main__":
    main()
