"""Generated flows for the counties that the source leaves out: `generated_od/<county>.parquet`.

The folder is not one of the store's tables, so nothing that trains or scores ever reads it.
"""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from odpipe.generation.request import Request
from odpipe.generation.shipped import weights_digests
from odpipe.generation.steps import make_flows
from odpipe.io.exports import write_flows
from odpipe.settings import Settings
from odpipe.storage.outputs import Output, versions_of
from odpipe.storage.store import Store
from odpipe.tables.datasets import counties_without_flows, open_dataset

FOLDER = "generated_od"


def generated_outputs(settings: Settings) -> list[Output]:
    """One for each selected state. Its receipt's details give each county's `zones` and `commuters`."""
    dataset, weights, code = (
        open_dataset(settings),
        weights_digests(),
        (f"{__name__}._write", "odpipe.tables.datasets.counties_without_flows"),
    )
    return [
        Output(
            settings.dataset_dir,
            f"{FOLDER}/{state.fips}",
            code,
            versions_of(dataset.outputs(state)) | weights,
        )
        for state in dataset.states
    ]


def ensure_generated(settings: Settings) -> None:
    """Fill the gaps of the selected states, whose tables must be built."""
    missing = counties_without_flows(settings)
    for output in generated_outputs(settings):
        counties = [county for county in missing if output.name.endswith(county[:2])]
        output.ensure(partial(_write, Store(output.root), counties))


def _write(store: Store, counties: list[str], staging: Path) -> dict[str, Any]:
    details = {}
    for area in map(store.load_area, counties):
        if np.isfinite(area.population).any():
            flows = make_flows(Request(area, intervals=True))
            write_flows(flows, staging / FOLDER / f"{area.id}.parquet")
            details[area.id] = {"zones": len(area), "commuters": round(float(flows.matrix.sum()))}
    return details
