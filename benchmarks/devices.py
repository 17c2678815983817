"""Fit the neural models on a GPU, time them, and check that each fit predicts the same on the CPU.

    python benchmarks/devices.py [MODEL ...]

It fits on the published dataset's training counties, and scores its validation counties.
"""

import argparse
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from cells import number
from figures import print_table
from generate_cases import published_areas

from odpipe.area import Area
from odpipe.compute.runtime import Runtime
from odpipe.metrics import cpc
from odpipe.models import registry
from odpipe.models.base import Model

# Diffusion on the CPU is slow on the few counties above this.
COMPARED_UP_TO_ZONES = 40
HEADER = ["Model", "Fit s", "Predict s", "CPC", "Mean CPC, GPU − CPU", "Lowest CPC between devices"]


def compare(model: Model[Any], train: list[Area], validation: list[Area]) -> list[str]:
    """Fit `model` on its own device, and give the figures of its row."""
    started = time.perf_counter()
    model.fit(train, validation)
    fitted = time.perf_counter()
    on_gpu = {area: model.predict(area.without_flows()) for area in validation}
    predicted = time.perf_counter()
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
    seconds = [f"{fitted - started:.0f}", f"{predicted - fitted:.1f}"]
    return [*seconds, number(score), number(gap, "+.4f"), number(agreement, ".4f")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "models", nargs="*", metavar="MODEL", help="By default, the benchmark's neural models"
    )
    entries = [registry.find(name) for name in registry.select(parser.parse_args().models)]
    train, validation = published_areas("train"), published_areas("validation")
    rows = (
        [f"`{entry.name}`", *compare(entry.model_type()(runtime=Runtime("cuda:0")), train, validation)]
        for entry in entries
        if entry.neural
    )
    print_table("GPU", HEADER, rows)


if __name__ == "__main__":
    main()
