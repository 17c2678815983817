"""Time `odpipe scenario`, beside a script that grows the base flows by Furness's method.

    python benchmarks/scenario_speed.py FOLDER

The published dataset must be imported under ODPIPE_DATA: it gives the polygons of Los Angeles. Residents,
jobs, base flows and skims are synthetic. The plan adds jobs and homes, and speeds up the trips of 50 zones.
"""

import os
from collections.abc import Iterator
from pathlib import Path

from figures import print_table
from measure import (
    SIDE_BY_SIDE,
    both_interfaces,
    folder_parser,
    measure_call,
    quickest,
    side_by_side,
    written,
)


def write_inputs(folder: Path) -> None:
    import numpy as np
    import openmatrix
    import shapely
    from generate_cases import polygons

    import odpipe
    from odpipe.geometry import distances_m

    rng, tracts = np.random.default_rng(0), polygons("06037")
    for name, zones in {"small": tracts[:12], "los_angeles": tracts}.items():
        size = len(zones)
        population = rng.integers(1500, 7000, size)
        jobs = rng.multinomial((population // 2).sum(), rng.dirichlet(np.full(size, 0.7)))
        now = zones.assign(
            zone=np.arange(size) + 1, population=population, workers=population // 2, jobs=jobs
        )
        growth = 1 + 2 * (rng.random(size) < 0.1)
        plan = now.assign(population=population * growth[::-1], jobs=jobs * growth + 100)
        flows = odpipe.generate(now)
        flows["flow"] = rng.poisson(flows["flow"] * rng.gamma(4, 1 / 4, len(flows)))
        flows[flows["flow"] > 0].to_parquet(folder / f"{name}_flows.parquet")
        lon, lat = shapely.get_coordinates(shapely.centroid(zones.geometry.to_numpy())).T
        minutes = 3 + (distances_m(lon, lat) / 500) ** 0.85 * rng.lognormal(0, 0.1, (size, size))
        faster = np.where(np.arange(size)[:, None] < 50, 0.7 * minutes, minutes)
        for state, table, skim in (("now", now, minutes), ("plan", plan, faster)):
            table.to_file(folder / f"{name}_{state}.gpkg")
            with openmatrix.open_file(folder / f"{name}_{state}.omx", "w") as file:
                file["minutes"] = skim.astype(np.float32)
                file.create_mapping("zone", table["zone"].to_numpy())


def peer(plan_path: Path, flows_path: Path, output: Path) -> None:
    """AequilibraE's IPF scales the base flows to the plan's shares of residents and jobs."""
    import geopandas as gpd
    import numpy as np
    import pandas as pd
    from aequilibrae.distribution.cython.ipf_core import ipf_core

    plan, flows = gpd.read_file(plan_path), pd.read_parquet(flows_path)
    cells = tuple(
        pd.Index(plan["zone"].astype(str)).get_indexer(flows[end]) for end in ("origin", "destination")
    )
    matrix = np.zeros((len(plan), len(plan)))
    matrix[cells] = flows["flow"]
    sent, received = (
        matrix.sum() * plan[name].to_numpy() / plan[name].sum() for name in ("population", "jobs")
    )
    ipf_core(matrix, sent, received, max_iterations=1000, tolerance=1e-4, cores=os.cpu_count())
    flows.assign(base=flows["flow"], flow=matrix[cells], change=matrix[cells] - flows["flow"]).to_parquet(
        output
    )


def rows(folder: Path) -> Iterator[list[object]]:
    output = folder / "change.parquet"
    for label, name in {"12 zones": "small", "Los Angeles, 2,344 zones": "los_angeles"}.items():
        zones, flows = (
            [folder / f"{name}_now.gpkg", folder / f"{name}_plan.gpkg"],
            folder / f"{name}_flows.parquet",
        )
        ours = both_interfaces("scenario", zones, output, base_flows=flows)
        theirs = quickest(measure_call, peer, zones[1], flows, folder / "peer.parquet")
        yield side_by_side(f"{label}, from base flows", *ours, theirs)
    skims = {"costs": folder / "los_angeles_now.omx", "future_costs": folder / "los_angeles_plan.omx"}
    yield side_by_side(
        "The same, with two skims", *both_interfaces("scenario", zones, output, base_flows=flows, **skims)
    )
    yield side_by_side("Los Angeles, from a generated base", *both_interfaces("scenario", zones, output))


if __name__ == "__main__":
    print_table("runs", SIDE_BY_SIDE, rows(written(folder_parser(__doc__).parse_args().folder, write_inputs)))
