"""Time `odpipe generate`, beside a script that applies AequilibraE's gravity model.

    python benchmarks/generate_speed.py FOLDER

The published dataset must be imported under ODPIPE_DATA: it gives the polygons of Los Angeles. Populations
and totals are synthetic. Italy is timed if ODPIPE_PLACES has it. FOLDER needs 2 GB.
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
    measure_odpipe,
    quickest,
    side_by_side,
    written,
)

BOTH_TOTALS = {"origin_totals": "sent", "destination_totals": "received"}
ITALY = Path(os.environ.get("ODPIPE_PLACES", ""), "it-national-2011/zones.parquet")
# The best exponential decay on the training counties; see docs/accuracy.md.
DECAY_PER_KM = 0.091


def write_inputs(folder: Path) -> None:
    import geopandas as gpd
    import numpy as np
    import shapely
    from generate_cases import polygons

    rng = np.random.default_rng(0)
    seeds = shapely.multipoints(rng.normal([-118, 34], 0.5, (10_000, 2)))
    cells = shapely.intersection(shapely.get_parts(shapely.voronoi_polygons(seeds)), shapely.envelope(seeds))
    large = gpd.GeoDataFrame(
        {"zone": [f"06{number:09d}" for number in range(10_000)]}, geometry=cells, crs=4326
    )
    tracts = polygons("06037")
    for name, zones in {"small": tracts[:12], "los_angeles": tracts, "large": large}.items():
        population = rng.integers(1500, 7000, len(zones))
        received = rng.multinomial((population // 3).sum(), rng.dirichlet(np.full(len(zones), 0.7)))
        zones = zones.assign(population=population, sent=population // 3, received=received)
        zones.to_file(folder / f"{name}.geojson")


def peer(zones_path: Path, output: Path) -> None:
    """Doubly constrained gravity between centroids, with a decay that is given."""
    import geopandas as gpd
    import numpy as np
    import pandas as pd
    from aequilibrae_gravity import apply_gravity
    from scipy.spatial.distance import cdist

    zones = gpd.read_file(zones_path)
    centres_km = zones.to_crs(zones.estimate_utm_crs()).centroid.get_coordinates() / 1000
    totals = zones[["sent", "received"]].to_numpy(float).T
    flows = apply_gravity(cdist(centres_km, centres_km), *totals, DECAY_PER_KM)
    home, work = (pd.Categorical.from_codes(end, zones["zone"]) for end in np.nonzero(flows))
    pd.DataFrame({"origin": home, "destination": work, "flow": flows[flows > 0]}).to_parquet(output)


def rows(folder: Path) -> Iterator[list[object]]:
    small, los_angeles, large = (folder / f"{name}.geojson" for name in ("small", "los_angeles", "large"))
    output = folder / "flows.parquet"
    for label, zones in {
        "12 zones": small,
        "Los Angeles, 2,344 zones": los_angeles,
        "10,000 zones": large,
    }.items():
        ours = both_interfaces("generate", [zones], output, **BOTH_TOTALS)
        theirs = quickest(measure_call, peer, zones, folder / "peer.parquet")
        yield side_by_side(f"{label}, both totals", *ours, theirs)
    ours = both_interfaces("generate", [los_angeles], output, integer=True, intervals=True, **BOTH_TOTALS)
    yield side_by_side("Los Angeles, both totals, `--integer` and `--intervals`", *ours)
    yield side_by_side("Los Angeles, population only", *both_interfaces("generate", [los_angeles], output))
    as_csv = quickest(measure_odpipe, "generate", los_angeles, "-o", folder / "flows.csv")
    yield side_by_side("The same, as CSV", as_csv, None)
    if ITALY.exists():
        yield side_by_side(
            "Italy, 7,896 zones, population only", *both_interfaces("generate", [ITALY], output)
        )


if __name__ == "__main__":
    print_table("runs", SIDE_BY_SIDE, rows(written(folder_parser(__doc__).parse_args().folder, write_inputs)))
