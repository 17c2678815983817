"""Turn the published counties into raw files, build them as `census`, and compare the tables.

    python benchmarks/round_trip.py FOLDER [--states RI,NY]

The published dataset must be imported under ODPIPE_DATA. Each of its jobs becomes a row of LODES between
two blocks, and each POI a node or a way; the ACS files are synthetic. The authors lost every county that
has a recoded tract, so those join with synthetic flows, written under the old ids as in LODES.

FOLDER keeps the raw files for later runs; the build always starts from nothing. It runs the steps that
`benchmark_table` would, a process a state and two at a time, with downloads from a mirror folder.
"""

import shutil
import sys
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from figures import print_table
from measure import folder_parser, measure_call, written

from odpipe.features import POI_NAMES
from odpipe.settings import load_settings
from odpipe.sources.tract_changes import RECODED_TRACTS
from odpipe.states import STATES, State, select_states

if TYPE_CHECKING:
    from odpipe.area import Area

YEAR = 2015


def originals(state: State) -> Iterator[Area]:
    """The published counties with flows, and those with recoded tracts, which get synthetic ones."""
    import numpy as np

    from odpipe.storage.store import Store

    store = Store(load_settings(dataset="published").dataset_dir)
    lost = {tract[:5] for tract in RECODED_TRACTS.values() if tract[:2] == state.fips}
    for county in sorted({*store.counties("od", state.fips), *lost}):
        area = store.load_area(county)
        if area.flows is None:
            area = replace(area, flows=np.random.default_rng(0).poisson(1500 / len(area), (len(area),) * 2))
        yield area


def poi_counts(area: Area) -> Any:
    import numpy as np

    return np.nan_to_num(area.features[:, -len(POI_NAMES) :]).astype(int)


def write_inputs(folder: Path, postal_codes: list[str]) -> None:
    for state in select_states(postal_codes, STATES):
        write_state(folder, state)


def write_state(folder: Path, state: State) -> None:
    import numpy as np
    import pandas as pd
    import shapely

    from odpipe.sample.mirror import Mirror
    from odpipe.sample.people import make_acs_cells
    from odpipe.sample.write_lodes import TractFlows
    from odpipe.sources.tiger import Tracts
    from odpipe.storage.store import Store

    store, areas = Store(load_settings(dataset="published").dataset_dir), list(originals(state))
    zones = pd.concat(store.read("zones", area.id).to_pandas() for area in areas)
    tracts = Tracts(
        list(zones.zone), shapely.from_wkb(zones.geometry.to_numpy()), zones.land_area_m2.to_numpy()
    )
    od = pd.concat(area.flow_table() for area in areas)
    old_id = {new: old for old, new in RECODED_TRACTS.items()}
    home, work = (od[end].replace(old_id).to_numpy(np.int64) for end in ("origin", "destination"))
    population = np.nan_to_num(np.concatenate([area.population for area in areas])).astype(int)
    mirror = Mirror(folder / "mirror", state, YEAR)
    mirror.write_boundaries(tracts)
    mirror.write_lodes(TractFlows(home, work, od.flow.to_numpy(np.int64)))
    mirror.write_acs(tracts.ids, make_acs_cells(np.random.default_rng(0), population, np.zeros(len(zones))))
    mirror.write_osm(tracts.polygons, np.vstack([poi_counts(area) for area in areas]))


def run_step(folder: Path, step: str, postal_codes: list[str]) -> None:
    """`step` is the dataset's `plan` or `build`."""
    from odpipe.tables.datasets import open_dataset

    mirror = str(folder / "mirror")
    dataset = open_dataset(load_settings(dataset="census", year=YEAR, data=folder / "data", mirror=mirror))
    getattr(dataset, step)(select_states(postal_codes, STATES))


def count_equal(folder: Path, postal_codes: list[str]) -> dict[str, int]:
    """The counties, jobs and POIs that came back. A county that differs ends the benchmark."""
    import numpy as np

    from odpipe.storage.store import Store

    built, totals = Store(folder / "data" / f"census-{YEAR}"), Counter[str]()
    for theirs in (area for state in select_states(postal_codes, STATES) for area in originals(state)):
        ours = built.load_area(theirs.id)
        same = np.array_equal(theirs.known_flows, ours.known_flows) and theirs.zones == ours.zones
        if not same or not np.array_equal(poi_counts(theirs), poi_counts(ours)):
            sys.exit(f"{theirs.id} differs.")
        totals.update(Counties=1, Jobs=int(ours.known_flows.sum()), POIs=int(poi_counts(ours).sum()))
    return dict(totals)


def main() -> None:
    parser = folder_parser(__doc__)
    parser.add_argument("--states", default="all")
    options = parser.parse_args()
    flows = load_settings(dataset="published").dataset_dir / "od"
    states = [
        s.postal for s in select_states(options.states.split(","), STATES) if any(flows.glob(f"{s.fips}*"))
    ]
    if not states:
        sys.exit(f"There are no published flows in {flows}. Materialize published_dataset first.")
    folder = written(options.folder / options.states, write_inputs, states)
    shutil.rmtree(folder / "data", ignore_errors=True)
    start = time.perf_counter()
    runs = [measure_call(run_step, folder, "plan", states)]
    with ThreadPoolExecutor(2) as pool:
        runs += pool.map(lambda state: measure_call(run_step, folder, "build", [state]), states)
    cost = {"Seconds": time.perf_counter() - start, "Peak MB": max(run.peak_mb for run in runs)}
    figures = {"States": len(states), **measure_call(count_equal, folder, states).result, **cost}
    print_table(f"{options.states} states", [*figures], [[f"{n:,.0f}" for n in figures.values()]], labels=0)


if __name__ == "__main__":
    main()
