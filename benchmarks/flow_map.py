"""Time `odpipe map` at the size of Los Angeles, beside pandas, geopandas and Matplotlib.

    python benchmarks/flow_map.py FOLDER [--zones data/published/zones/06037.parquet]

Zones are synthetic unless a file is given, and flows always are, with every pair non-zero. The peer draws the
same four panels as a PNG, without arrows or names. Seconds and memory are those of the whole process, in the
quickest of three runs. FOLDER keeps the inputs and the maps.
"""

import argparse
from pathlib import Path

from measure import folder_parser, measure_odpipe, measure_part

SIZES = {"small": 12, "large": 2344}
REPEATS = 3


def generate(folder: Path, zones_file: str, size: int) -> None:
    import geopandas as gpd
    import numpy as np
    import pandas as pd
    import shapely

    from odpipe.geometry import distances_m, locate

    rng = np.random.default_rng(0)
    if zones_file:
        zones = gpd.read_parquet(zones_file)
    else:
        frame = shapely.box(-118.9, 33.6, -117.6, 34.6)
        seeds = shapely.multipoints(rng.normal([-118.25, 34.1], [0.15, 0.11], (size, 2)))
        cells = shapely.intersection(shapely.get_parts(shapely.voronoi_polygons(seeds)), frame)
        ids = [f"{number:011d}" for number in range(size)]
        zones = gpd.GeoDataFrame({"zone": ids}, geometry=shapely.segmentize(cells, 0.002), crs=4326)
    lon, lat, _ = locate(zones.geometry.to_numpy())
    pull = rng.lognormal(0, 1.3, len(zones)) / (distances_m(lon, lat) + 2000) ** 1.3
    flows = rng.uniform(500, 2500, (len(zones), 1)) * pull / pull.sum(axis=1, keepdims=True)
    pairs = pd.MultiIndex.from_product([zones["zone"]] * 2, names=["origin", "destination"])
    folder.mkdir(parents=True, exist_ok=True)
    zones[["zone", "geometry"]].to_file(folder / "zones.geojson")
    pd.DataFrame({"flow": flows.ravel()}, pairs).reset_index().to_parquet(folder / "synthetic.parquet")


def peer(folder: Path) -> None:
    import geopandas as gpd
    import numpy as np
    import pandas as pd
    import shapely
    from matplotlib.figure import Figure

    zones = gpd.read_file(folder / "zones.geojson").set_index("zone")
    zones = zones.to_crs(zones.estimate_utm_crs())
    flows = pd.read_parquet(folder / "synthetic.parquet")
    figure = Figure((10, 10.4), layout="constrained")
    lines, lengths, *totals = figure.subplots(2, 2).flat
    for axes, end in zip(totals, ("destination", "origin"), strict=True):
        zones.assign(total=flows.groupby(end)["flow"].sum()).plot("total", ax=axes, legend=True)
    centres = zones.centroid.get_coordinates()
    ends = np.sort([zones.index.get_indexer(flows[end]) for end in ("origin", "destination")], axis=0)
    pairs = flows["flow"].groupby(list(ends)).sum().rename_axis(["a", "b"]).reset_index().query("a != b")
    points = centres.to_numpy()[pairs[["a", "b"]].to_numpy()]
    lengths.hist(np.linalg.norm(points[:, 0] - points[:, 1], axis=1), 24, weights=pairs["flow"])
    top = pairs["flow"].reset_index(drop=True).nlargest(1500)
    zones.plot(ax=lines, color="lightgrey")
    gpd.GeoSeries(shapely.linestrings(points[top.index])).plot(ax=lines, linewidth=5 * top / top.max())
    figure.savefig(folder / "peer.png", dpi=150)


def compare(folder: Path) -> None:
    command = ["map", folder / "zones.geojson", folder / "synthetic.parquet", "-o"]
    outputs = ("map.html", "map.png")
    runs = {name: measure_odpipe(*command, folder / name, repeats=REPEATS) for name in outputs}
    runs["peer.png"] = measure_part(folder, "--part", "peer", repeats=REPEATS)
    print(runs["map.html"].output.partition(": ")[2])
    for name, run in runs.items():
        size_mb = (folder / name).stat().st_size / 1e6
        print(f"  {name:<9} {run.seconds:5.1f} s {run.peak_mb:6.0f} MB of memory {size_mb:6.2f} MB on disk")


def main() -> None:
    parser = folder_parser(__doc__)
    parser.add_argument("--zones", default="", help="GeoParquet with a zone column, for the large case")
    parser.add_argument("--part", choices=["peer", *SIZES], help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.part == "peer":
        peer(options.folder)
    elif options.part:
        generate(options.folder, options.zones if options.part == "large" else "", SIZES[options.part])
    else:
        for size in SIZES:
            measure_part(options.folder / size, "--part", size, "--zones", options.zones)
            compare(options.folder / size)


if __name__ == "__main__":
    main()
