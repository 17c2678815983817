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
from odpipe.storage.outputs import Output
from odpipe.storage.store import Store
from odpipe.tables.datasets import counties_without_flows, open_dataset, outdated_states

FOLDER = "generated_od"


def ensure_generated(settings: Settings) -> dict[str, dict[str, Any]]:
    """Build the selected states and fill their gaps. Returns the `zones` and `commuters` of each county."""
    dataset, store = open_dataset(settings), Store(settings.dataset_dir)
    for states in dataset.plan(outdated_states(dataset, dataset.states)):
        dataset.build(states)
    weights = weights_digests()
    missing = counties_without_flows(settings)
    generated: dict[str, dict[str, Any]] = {}
    for state in dataset.states:
        tables = {output.name: output.version() for output in dataset.outputs(state)}
        output = Output(store.root, f"{FOLDER}/{state.fips}", (__name__,), tables | weights)
        counties = [county for county in missing if county.startswith(state.fips)]
        # A state that has been given its flows is built once more, which removes its generated files.
        if counties or output.receipt():
            generated |= output.ensure(partial(_write, store, counties)).details
    return generated


def _write(store: Store, counties: list[str], staging: Path) -> dict[str, Any]:
    details = {}
    for area in map(store.load_area, counties):
        if np.isfinite(area.population).any():
            flows = make_flows(Request(area, intervals=True))
            write_flows(flows, staging / FOLDER / f"{area.id}.parquet")
            details[area.id] = {"zones": len(area), "commuters": round(float(flows.matrix.sum()))}
    return details
