"""What is built, stale or missing under the current settings. Builds nothing and contacts nothing."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from odpipe.benchmark.scores import fit_and_scores
from odpipe.benchmark.selection import Selection
from odpipe.benchmark.table import table_output
from odpipe.storage.outputs import Freshness, Output, freshness_of
from odpipe.tables.census import CensusDataset
from odpipe.tables.cross_county import CrossCounty

CROSS_COUNTY = "cross-county flows"


class Line(NamedTuple):
    """Outputs of one kind with the same freshness. `which` names their states or seeds; `size` is bytes."""

    kind: str
    freshness: Freshness
    which: list[str]
    size: int


def survey(selection: Selection) -> list[Line]:
    """The lines of `odpipe status`, in the order of building. What is built on a stale input is stale."""
    which: dict[tuple[str, Freshness], list[str]] = defaultdict(list)
    sizes: Counter[tuple[str, Freshness]] = Counter()

    def add(kind: str, label: str, outputs: Sequence[Output], *, inputs_fresh: bool) -> bool:
        freshness = freshness_of(outputs)
        if freshness == "built" and not inputs_fresh:
            freshness = "stale"
        which[kind, freshness].append(label)
        sizes[kind, freshness] += sum(receipt.size for output in outputs if (receipt := output.receipt()))
        return freshness == "built"

    tables_fresh = True
    for state in selection.dataset.states:
        fresh = add("county tables", state.postal, selection.dataset.outputs(state), inputs_fresh=True)
        tables_fresh &= add("benchmark areas", state.postal, [selection.pack(state)], inputs_fresh=fresh)
    for postal, output in _cross_county_outputs(selection).items():
        add(CROSS_COUNTY, postal, [output], inputs_fresh=True)
    fits_fresh = True
    for fit in selection.fits:
        outputs = fit_and_scores(selection, [fit])
        kind = f"model {fit.model}" + (", population only" if fit.population_only else "")
        fits_fresh &= add(kind, f"seed {fit.seed}", outputs, inputs_fresh=tables_fresh)
    add("benchmark table", "", [table_output(selection)], inputs_fresh=fits_fresh)
    return [Line(*key, labels, sizes[key]) for key, labels in which.items()]


def _cross_county_outputs(selection: Selection) -> dict[str, Output]:
    """By postal code, for all states. None are listed until one is built, as the benchmark needs none."""
    dataset = selection.dataset
    if not (isinstance(dataset, CensusDataset) and dataset.known_year()):
        return {}
    outputs = {state.postal: CrossCounty(dataset.tables(state)).output() for state in dataset.states}
    return outputs if any(output.receipt() for output in outputs.values()) else {}


def folder_size(folder: Path) -> int:
    """The bytes in all files under `folder`."""
    size = 0
    # A running build renames and removes files. Unlike `rglob`, `os.walk` passes over a folder that is gone.
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                size += Path(parent, name).stat().st_size
    return size
