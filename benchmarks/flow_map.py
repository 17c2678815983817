"""Time `odpipe map` at the size of Los Angeles, beside pandas, geopandas and Matplotlib.

    python benchmarks/flow_map.py FOLDER

The published dataset must be imported under ODPIPE_DATA: it gives the polygons of Los Angeles. The flows are
synthetic, with every pair non-zero. The peer draws the same four panels as a PNG, without arrows or names.
FOLDER keeps the inputs and the maps.
"""

from collections.abc import Iterator
from pathlib import Path

from figures import print_table
from measure import folder_parser, measure_call, measure_odpipe, quickest, written

SIZES = {"12": 12, "Los Angeles: 2,344, with 5.5 M pairs": 2344}


def write_inputs(folder: Path, size: int) -> None:
    import numpy as np
    import pandas as pd
    from generate_cases import polygons

    from odpipe.geometry import distances_m, locate

    rng, zones = np.random.default_rng(0), polygons("06037")[:size]
    lon, lat, _ = locate(zones.geometry.to_numpy())
    pull = rng.lognormal(0, 1.3, len(zones)) / (distances_m(lon, lat) + 2000) ** 1.3
    flows = rng.uniform(500, 2500, (len(zones), 1)) * pull / pull.sum(axis=1, keepdims=True)
    pairs = pd.MultiIndex.from_product([zones["zone"]] * 2, names=["origin", "destination"])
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


def rows(root: Path) -> Iterator[list[object]]:
    for label, size in SIZES.items():
        folder = written(root / str(size), write_inputs, size)
        command = ["map", folder / "zones.geojson", folder / "synthetic.parquet", "-o"]
        page, picture = (
            quickest(measure_odpipe, *command, folder / name) for name in ("map.html", "map.png")
        )
        theirs, page_mb = quickest(measure_call, peer, folder), (folder / "map.html").stat().st_size / 1e6
        yield [label, page, f"{page_mb:.1f} MB", picture, theirs, f"{theirs.seconds / picture.seconds:.1f}"]


if __name__ == "__main__":
    header = ["Zones", "Page", "Its file", "Picture", "The peer's picture", "Times as fast"]
    print_table("maps", header, rows(folder_parser(__doc__).parse_args().folder))
