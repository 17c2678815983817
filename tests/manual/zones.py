"""The synthetic inputs of docs/zones.md, and a stand-in for the extract of Monaco that a guide reads."""

import itertools

import geopandas as gpd
import numpy as np
import osmium
import rasterio
import shapely
from osmium.osm import mutable

SIDE = 6


def write_files(folder):
    town = gpd.GeoDataFrame(geometry=[shapely.box(7.41, 43.72, 7.43, 43.74)], crs=4326)
    town.to_file(folder / "boundary.geojson")
    town.assign(population=5000).to_file(folder / "census.gpkg")
    place = {"crs": "EPSG:4326", "transform": rasterio.Affine(0.01, 0, 7.4, 0, -0.01, 43.75)}
    with rasterio.open(
        folder / "population.tif", "w", width=4, height=4, count=1, dtype="float32", **place
    ) as raster:
        raster.write(np.full((4, 4), 1250), 1)
    write_extract(folder)


def write_extract(folder):
    """A grid of streets with a cafe at each crossing, inside a boundary with Monaco's tags."""
    rows = [[row * SIDE + column + 1 for column in range(SIDE)] for row in range(SIDE)]
    ring = [rows[0][0], rows[0][-1], rows[-1][-1], rows[-1][0], rows[0][0]]
    boundary = {"type": "boundary", "boundary": "administrative", "admin_level": "8", "name": "Monaco"}
    with osmium.SimpleWriter(folder / "monaco.osm.pbf") as writer:
        for row, column in itertools.product(range(SIDE), repeat=2):
            place = 7.415 + 0.003 * column, 43.73 + 0.002 * row
            writer.add_node(mutable.Node(id=rows[row][column], location=place, tags={"amenity": "cafe"}))
        for number, street in enumerate([*rows, *zip(*rows, strict=True)], 1):
            writer.add_way(mutable.Way(id=number, nodes=street, tags={"highway": "residential"}))
        writer.add_way(mutable.Way(id=100, nodes=ring))
        writer.add_relation(mutable.Relation(id=1, members=[("w", 100, "outer")], tags=boundary))
