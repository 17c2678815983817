"""Time `odpipe generate` with each kind of evidence, and its fit of a mean cost beside AequilibraE's.

    python benchmarks/evidence_speed.py FOLDER

The published dataset must be imported under ODPIPE_DATA: it gives the polygons of Los Angeles. Populations,
flows and travel times are synthetic.
"""

import timeit
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from figures import print_table
from generate_speed import BOTH_TOTALS
from measure import SIDE_BY_SIDE, both_interfaces, folder_parser, measure_call, side_by_side, written

LOS_ANGELES_ZONES = 2344
TOLERANCE = 1e-4


def synthetic_city(size: int) -> tuple[Any, Any, Any]:
    """Zones, minutes and whole flows."""
    import numpy as np
    from generate_cases import polygons

    from odpipe.generation.balancing import balance

    rng, zones = np.random.default_rng(0), polygons("06037")[:size]
    zones = zones.assign(population=rng.integers(1500, 7000, len(zones)))
    centres = zones.to_crs(zones.estimate_utm_crs()).centroid
    x, y = centres.x.to_numpy() / 1000, centres.y.to_numpy() / 1000
    minutes = 3 + 2.5 * np.hypot(x[:, None] - x, y[:, None] - y) ** 0.8 * rng.lognormal(0, 0.1, (len(x),) * 2)
    sent, jobs = zones["population"].to_numpy() / 3, rng.lognormal(0, 1.2, len(x))
    means = balance(np.exp(-minutes / 12), sent, jobs * sent.sum() / jobs.sum(), sent.sum())
    return zones, minutes, rng.poisson(means).astype(float)


def write_inputs(folder: Path, size: int) -> None:
    import numpy as np
    import openmatrix
    from evidence_cases import evidence, pairs
    from generate_cases import Case

    zones, minutes, truth = synthetic_city(size)
    case, kinds = evidence(Case.of(zones, truth))
    case.zones.to_file(folder / "zones.geojson")
    ids = zones["zone"].to_numpy()
    tables = {
        "survey": kinds["survey"]["survey"],
        "largest": kinds["50 or more"]["observed"],
        "districts": kinds["districts"]["district_flows"],
        "skim": pairs(ids, np.arange(minutes.size), minutes=minutes.ravel().round(2)),
    }
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    with openmatrix.open_file(folder / "skim.omx", "w") as omx:
        omx["minutes"] = minutes.astype(np.float32)
        omx.create_mapping("zone", ids.astype("S"))


def mean_cost_row(size: int) -> list[str]:
    """Each method finds the decay with which doubly constrained gravity has the true mean cost."""
    import numpy as np
    from aequilibrae_gravity import calibrate_gravity, gravity_with_mean

    from odpipe.generation.balancing import balance
    from odpipe.generation.projection import MeanCost

    _, minutes, truth = synthetic_city(size)
    mean, sent, received = np.average(minutes, weights=truth), truth.sum(axis=1), truth.sum(axis=0)
    methods = [
        lambda: balance(
            np.ones_like(truth), sent, received, truth.sum(), TOLERANCE, mean_cost=MeanCost(minutes, mean)
        ),
        partial(calibrate_gravity, minutes, truth),
        partial(gravity_with_mean, minutes, sent, received, mean, TOLERANCE),
    ]
    ours, theirs, to_the_mean = (min(timeit.repeat(method, repeat=3, number=1)) for method in methods)
    our_error, their_error, _ = (abs(np.average(minutes, weights=method()) / mean - 1) for method in methods)
    assert our_error < 2 * TOLERANCE
    times = [f"{ours:.2f} s", f"{theirs:.2f} s", f"{their_error:.0%}", f"{to_the_mean:.2f} s"]
    return [f"{size:,}", *times, f"{to_the_mean / ours:.1f}"]


def rows(root: Path) -> Iterator[list[object]]:
    small, large = (written(root / str(size), write_inputs, size) for size in (12, LOS_ANGELES_ZONES))
    survey = {"survey": large / "survey.csv", **BOTH_TOTALS}
    districts = {"district_flows": large / "districts.csv", "mean_cost": 14, **BOTH_TOTALS}
    runs = {
        "12 zones, a survey": (small, {"survey": small / "survey.csv"}),
        "Los Angeles, a survey, an OMX skim and both totals": (
            large,
            {"costs": large / "skim.omx", **survey},
        ),
        "The same, with the skim as a long CSV": (large, {"costs": large / "skim.csv", **survey}),
        "Los Angeles, all flows of 50 or more": (large, {"observed": large / "largest.csv"}),
        "Los Angeles, districts, a mean trip and both totals": (large, districts),
    }
    for label, (folder, options) in runs.items():
        zones, output = folder / "zones.geojson", folder / "flows.parquet"
        yield side_by_side(label, *both_interfaces("generate", [zones], output, **options))


def main() -> None:
    print_table("runs", SIDE_BY_SIDE[:3], rows(folder_parser(__doc__).parse_args().folder))
    header = [
        "Zones",
        "odpipe",
        "AequilibraE's calibration",
        "Its mean is off by",
        "AequilibraE, up to the mean",
    ]
    fits = (measure_call(mean_cost_row, size).result for size in (500, LOS_ANGELES_ZONES))
    print_table("mean cost", [*header, "Times as fast"], fits)


if __name__ == "__main__":
    main()
