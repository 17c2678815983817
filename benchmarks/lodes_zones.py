"""`odpipe lodes` on a user's polygons, beside the usual pandas script with its spatial join.

    python benchmarks/lodes_zones.py FOLDER [--mirror MIRROR]

Without --mirror the files are SYNTHETIC: 17 M rows and 604,275 blocks, California's size, on 5,000 zones.
With it they are Rhode Island's of 2019, from that folder, on 1,000 zones. FOLDER keeps the inputs for later
runs. Each method is a whole process that writes Parquet, and all must give the same flows.
"""

import os
import shutil
import sys
from pathlib import Path
from typing import Any

from figures import print_table
from lodes import ROWS, TRACTS, write_flows
from measure import Run, folder_parser, measure_call, measure_function, measure_odpipe, quickest, written

YEAR = 2019
LODES = "lehd.ces.census.gov/data/lodes/LODES7"
# These corners lie inside California, in longitude and latitude.
CORNERS = [(-117.2, 33.0), (-115.4, 34.2), (-121.2, 40.6), (-123.0, 39.4)]
PEERS = {
    "The usual script, with ids as text": False,
    'The script tuned: three columns, ids as numbers, `engine="pyarrow"`': True,
}


def write_california(folder: Path) -> None:
    import numpy as np
    import pandas as pd
    import shapely

    from odpipe.sample.mirror import Mirror
    from odpipe.sample.write_lodes import TractFlows
    from odpipe.sources import lodes
    from odpipe.sources.tiger import Tracts
    from odpipe.states import STATES, select_states

    rng, outline = np.random.default_rng(0), shapely.Polygon(CORNERS)
    mirror = Mirror(folder / "mirror", state := select_states(["CA"], STATES)[0], YEAR)
    write_flows(mirror.path(lodes.od_url(state, YEAR, "JT00")), ROWS)
    work = rng.choice(np.array(TRACTS, dtype=np.int64), ROWS // 100)
    mirror.write_lodes(TractFlows(work + 26 * 10**9, work, np.ones_like(work)), "aux")
    # Most people live in two cities, and a county's tracts lie together.
    cities = np.array([(-117.7, 34.2), (-121.5, 38.0)])[rng.integers(0, 2, 10 * len(TRACTS))]
    seats = cities + rng.normal(size=cities.shape) * rng.choice([0.2, 0.2, 2], (len(cities), 1))
    seats = seats[shapely.contains_xy(outline, *seats.T)][: len(TRACTS)]
    seats = seats[np.argsort(seats[:, 1])]
    mirror.write_crosswalk(Tracts(TRACTS, cells(seats, outline), np.zeros(len(TRACTS))))
    # The real crosswalk has 43 columns, and about 520 bytes a row.
    blocks = pd.read_csv(crosswalk := mirror.path(lodes.crosswalk_url(state, YEAR)), dtype=str)
    blocks.assign(**{f"other{n}": blocks["ctyname"] for n in range(35)}).to_csv(crosswalk, index=False)
    for name in ("zones", "other_zones"):
        write_zones(folder / f"{name}.gpkg", cells(rng.permutation(seats)[:5000], outline), 3310)


def write_rhode_island(folder: Path, mirror: Path) -> None:
    """Zones around blocks drawn at random, so that they are small where people live."""
    import geopandas as gpd
    import pandas as pd

    blocks = pd.read_csv(mirror / LODES / "ri/ri_xwalk.csv.gz", encoding="latin-1")
    groups = gpd.read_file(mirror / f"www2.census.gov/geo/tiger/TIGER{YEAR}/BG/tl_{YEAR}_44_bg.zip")
    # Without a margin the zones would take in a few of Connecticut's blocks, which the script does not read.
    outline = groups.union_all().buffer(-0.002)
    blocks = blocks[gpd.points_from_xy(blocks["blklondd"], blocks["blklatdd"]).within(outline)]
    for seed, name in enumerate(("zones", "other_zones")):
        seats = blocks.sample(1000, random_state=seed)[["blklondd", "blklatdd"]].to_numpy()
        write_zones(folder / f"{name}.gpkg", cells(seats, outline), 3438)


def cells(seats: Any, outline: Any) -> Any:
    """The Voronoi cells of the points `seats`, within a polygon."""
    import shapely

    diagram = shapely.voronoi_polygons(shapely.multipoints(seats), extend_to=outline, ordered=True)
    return shapely.intersection(shapely.get_parts(diagram), outline)


def write_zones(path: Path, polygons: Any, crs: int) -> None:
    """Real zones follow streets, so each gets about 100 corners."""
    import geopandas as gpd

    zones = gpd.GeoSeries(polygons, crs=4269).to_crs(crs)
    gpd.GeoDataFrame({"zone": range(len(zones))}, geometry=zones.segmentize(zones.length / 100)).to_file(path)


def with_pandas(state: Path, zones_path: Path, output: Path, tuned: bool) -> None:
    import geopandas as gpd
    import pandas as pd

    zones, ends = gpd.read_file(zones_path), {"origin": "h_geocode", "destination": "w_geocode"}
    as_text = {"dtype": dict.fromkeys(["tabblk2010", *ends.values()], str)}
    options = {"engine": "pyarrow"} if tuned else as_text
    columns = ["tabblk2010", "blklondd", "blklatdd"]
    blocks = pd.read_csv(state / f"{state.name}_xwalk.csv.gz", usecols=columns, **options)
    points = gpd.GeoDataFrame(blocks, geometry=gpd.points_from_xy(blocks.blklondd, blocks.blklatdd), crs=4269)
    zone_of = gpd.sjoin(points.to_crs(zones.crs), zones, predicate="within").set_index("tabblk2010")["zone"]
    options |= {"usecols": [*ends.values(), "S000"]} if tuned else {}
    rows = pd.concat(pd.read_csv(path, **options) for path in state.glob(f"od/*_JT00_{YEAR}.csv.gz"))
    rows = rows.assign(**{end: rows[column].map(zone_of) for end, column in ends.items()})
    rows.groupby([*ends])["S000"].sum().rename("flow").reset_index().to_parquet(output)


def digest(path: Path) -> str:
    import pandas as pd

    flows = pd.read_parquet(path).astype("int64")
    weighted = flows["flow"] * (flows["origin"] % 1009 + 7 * (flows["destination"] % 997))
    return f"{len(flows):,} pairs, {flows['flow'].sum():,} jobs, digest {weighted.sum()}"


def with_odpipe(folder: Path, mirror: Path, state: str) -> dict[str, Run]:
    """The first query starts from an empty store, so it also copies and verifies the files."""
    os.environ.update(ODPIPE_DATA=str(folder / "data"), ODPIPE_MIRROR=str(mirror), ODPIPE_DATASET="census")

    def first_query(*arguments: object, **options: object) -> Run:
        shutil.rmtree(folder / "data", ignore_errors=True)
        return query(*arguments, **options)

    def query(*zones: object, output: str = "other.parquet", **options: object) -> Run:
        return measure_odpipe("lodes", *zones, "-o", folder / output, year=YEAR, **options)

    other = folder / "other_zones.gpkg"
    everything = {"segments": True, "external": "county", "zones_output": folder / "jobs.gpkg"}
    return {
        "odpipe, first query": quickest(first_query, folder / "zones.gpkg", output="odpipe.parquet"),
        "odpipe, second query, on other zones": quickest(query, other),
        "The same in Python": quickest(measure_function, "lodes", other, year=YEAR),
        "The whole state by block group": quickest(query, area=state, level="block_group"),
        "The whole state by block": quickest(query, area=state, level="block"),
        "With `--segments`, `--external county` and `--zones-output`": quickest(query, other, **everything),
        "That as a first query": quickest(first_query, other, **everything),
    }


def main() -> None:
    parser = folder_parser(__doc__)
    parser.add_argument("--mirror", type=Path)
    options = parser.parse_args()
    if mirror := options.mirror:
        state, folder = "ri", written(options.folder / "rhode-island", write_rhode_island, mirror)
    else:
        state, folder = "ca", written(options.folder / "synthetic-california", write_california)
        mirror = folder / "mirror"
    runs = with_odpipe(folder, mirror, state)
    ours, output = measure_call(digest, folder / "odpipe.parquet").result, folder / "peer.parquet"
    for label, tuned in PEERS.items():
        runs[label] = quickest(
            measure_call, with_pandas, mirror / LODES / state, folder / "zones.gpkg", output, tuned
        )
        if (theirs := measure_call(digest, output).result) != ours:
            sys.exit(f"The methods disagree:\n{ours}\n{theirs}")
    rows = ([label, f"{run.seconds:.1f}", f"{run.peak_mb:,.0f}"] for label, run in runs.items())
    print_table(folder.name, ["Query", "Seconds", "Peak MB"], rows)


if __name__ == "__main__":
    main()
