"""Time `wedan` on large areas, on one thread, with the fit that the published benchmark stored.

    python benchmarks/diffusion.py

Los Angeles has boundaries but no features there, so it gets Cook County's, repeated. Samples of large areas
are drawn one after another, so those are timed on one sample; ten take ten times as long in the same memory.
"""

import time
from collections.abc import Iterator
from dataclasses import replace

from figures import print_table
from measure import measure_call

CASES = {
    "250 zones": (250, 10),
    "Cook County, 1,318 zones": (1318, 1),
    "Los Angeles, 2,344 zones": (2344, 1),
}


def predict(zones: int, samples: int) -> float:
    import numpy as np
    import torch

    from odpipe import load_area
    from odpipe.benchmark.fits import fit_output
    from odpipe.benchmark.selection import Fit, Selection
    from odpipe.models.registry import load_fit
    from odpipe.settings import load_settings

    torch.set_num_threads(1)
    selection = Selection(load_settings(dataset="published", states="all"))
    model = load_fit(selection.root / fit_output(selection, Fit("wedan", 0)).name)
    model.config = replace(model.config, samples=samples)
    area = load_area("17031", dataset="published")
    if zones > len(area):
        features = np.resize(area.features, (zones, area.features.shape[1]))
        area = replace(load_area("06037", dataset="published"), features=features)
    started = time.perf_counter()
    model.predict(area.take(np.arange(zones)))
    return time.perf_counter() - started


def rows() -> Iterator[list[object]]:
    for label, (zones, samples) in CASES.items():
        run = measure_call(predict, zones, samples)
        yield [label, samples, f"{run.result:.1f}", f"{run.peak_mb:,.0f}"]


if __name__ == "__main__":
    print_table("large areas", ["Area", "Samples", "Seconds", "Peak MB"], rows())
