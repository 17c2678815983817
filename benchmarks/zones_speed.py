"""Time `odpipe zones` on a synthetic raster of 100 million pixels, beside exactextract and rasterstats.

    python benchmarks/zones_speed.py FOLDER

The raster is laid out like a tile of GHSL: 10,000 by 10,000 pixels of 100 m in the Mollweide projection, in
compressed blocks, with the sea as nodata. The boundary takes in nearly all of it, and makes 10,000 cells. A
peer makes such cells with geopandas; exactextract runs with each of its two strategies. A town of 100 cells
follows, and then the sums alone, on the same 10,000 cells. FOLDER keeps the inputs and the zones.
"""

import time
from functools import partial
from pathlib import Path
from typing import Any

from figures import print_table
from measure import both_interfaces, folder_parser, measure_call, quickest, written

PIXELS = 10_000
CELL_M = 10_000
INSET_M = 2_000
TOWN_M = 5_000
SIDES_M = {"boundary": CELL_M, "town": 1_000}
PEERS = {
    "feature-sequential": "exactextract, cell by cell",
    "raster-sequential": "exactextract, along the raster",
    "rasterstats": "rasterstats",
}
MOLLWEIDE = "ESRI:54009"


def write_inputs(folder: Path) -> None:
    import geopandas as gpd
    import numpy as np
    import rasterio
    import shapely
    from rasterio.windows import Window

    rng, west, north = np.random.default_rng(0), -10_000, 490_000
    layout = {"width": PIXELS, "height": PIXELS, "count": 1, "dtype": "float32", "tiled": True}
    place = {"crs": MOLLWEIDE, "transform": rasterio.Affine(100, 0, west, 0, -100, north), "nodata": -200}
    with rasterio.open(folder / "synthetic.tif", "w", compress="lzw", **layout, **place) as raster:
        for top in range(0, PIXELS, 1024):
            y, x = np.ogrid[top : min(top + 1024, PIXELS), :PIXELS]
            towns = np.sin(x / 90) * np.sin(y / 70) + rng.normal(0, 0.3, (len(y), PIXELS))
            people = np.where(towns > 0.6, rng.lognormal(1, 1, towns.shape), 0)
            people[x + 200 * np.sin(y / 500) < 1000] = -200
            raster.write(people.astype("float32"), 1, window=Window(0, top, PIXELS, len(y)))
    tile = shapely.box(west, north - 100 * PIXELS, west + 100 * PIXELS, north)
    boundary = gpd.GeoSeries([tile.buffer(-INSET_M).segmentize(500)], crs=MOLLWEIDE)
    boundary.to_crs(4326).to_file(folder / "boundary.gpkg")
    boundary.centroid.buffer(TOWN_M).to_crs(4326).to_file(folder / "town.gpkg")


def peer_sums(raster: Path, cells: Any, name: str) -> Any:
    if name == "rasterstats":
        from rasterstats import zonal_stats

        return [
            cell["sum"] or 0 for cell in zonal_stats(cells.to_crs(MOLLWEIDE).geometry, raster, stats="sum")
        ]
    from exactextract import exact_extract

    return exact_extract(raster, cells.to_crs(MOLLWEIDE), "sum", strategy=name, output="pandas")["sum"]


def peer(name: str, folder: Path, area_name: str, side_m: int) -> None:
    import geopandas as gpd
    import numpy as np
    import shapely

    boundary = gpd.read_file(folder / f"{area_name}.gpkg")
    boundary = boundary.to_crs(boundary.estimate_utm_crs())
    west, south, east, north = boundary.total_bounds
    x, y = np.mgrid[west:east:side_m, south:north:side_m].reshape(2, -1)
    cells = gpd.GeoDataFrame(geometry=shapely.box(x, y, x + side_m, y + side_m), crs=boundary.crs)
    area = boundary.geometry[0]
    shapely.prepare(area)
    cells = cells[shapely.intersects(area, cells.geometry)].reset_index(drop=True)
    edge = ~shapely.contains(area, cells.geometry)
    cells.loc[edge, "geometry"] = cells[edge].intersection(area)
    cells = cells.assign(zone=cells.index, population=peer_sums(folder / "synthetic.tif", cells, name))
    cells.to_crs(4326).to_file(folder / f"{name}.gpkg")


def sums_alone(folder: Path) -> dict[str, tuple[float, float]]:
    """Each method's seconds, and its largest difference from odpipe's residents in a cell."""
    import exactextract  # noqa: F401  Imports stay out of the timings.
    import numpy as np
    import rasterio  # noqa: F401

    import odpipe
    from odpipe.zoning.raster import raster_population

    raster, cells = folder / "synthetic.tif", odpipe.zones(folder / "boundary.gpkg", grid=CELL_M)
    methods = {"odpipe": lambda: raster_population(cells.geometry.to_numpy(), raster, str(raster))[0]}
    methods |= {name: partial(peer_sums, raster, cells[["geometry"]], name) for name in PEERS}
    sums, results = {}, {}
    for name, method in methods.items():
        start = time.perf_counter()
        sums[name] = np.array(method())
        results[name] = time.perf_counter() - start, float(np.abs(sums[name] - sums["odpipe"]).max())
    return results


def main() -> None:
    folder = written(folder_parser(__doc__).parse_args().folder, write_inputs)

    def ours(area: str, **cells: int) -> Any:
        raster, output = folder / "synthetic.tif", folder / "zones.gpkg"
        return both_interfaces("zones", [folder / f"{area}.gpkg"], output, population=raster, **cells)

    command, in_python = zip(*(ours(area, grid=side_m) for area, side_m in SIDES_M.items()), strict=True)
    sums = measure_call(sums_alone, folder).result
    rows = [
        ["`odpipe zones`", *command, f"{sums['odpipe'][0]:.1f} s"],
        ["`odpipe.zones`, in Python", *in_python],
        ["`odpipe zones`, with H3 cells of resolution 5", ours("boundary", h3=5)[0]],
    ]
    for name, label in PEERS.items():
        runs = (quickest(measure_call, peer, name, folder, *size) for size in SIDES_M.items())
        rows.append([label, *runs, f"{sums[name][0]:.1f} s", f"{sums[name][1]:.3g}"])
    header = [
        "Program",
        "10,000 squares",
        "A town of 100",
        "Summing alone",
        "Largest gap in a cell's residents",
    ]
    print_table("programs", header, rows)


if __name__ == "__main__":
    main()
