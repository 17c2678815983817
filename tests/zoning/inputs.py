"""Boundaries and rasters of synthetic people, placed in km on a UTM grid."""

import geopandas as gpd
import numpy as np
import rasterio
import shapely

from odpipe.geometry import locate

UTM, EAST, NORTH = "EPSG:32632", 400_000, 5_000_000


def boxes(*bounds_km, **columns):
    shapes = shapely.box(*(np.array(bounds_km) * 1000 + [EAST, NORTH] * 2).T)
    return gpd.GeoDataFrame(columns, geometry=shapes, crs=UTM)


SQUARE = boxes((0, 0, 4, 4))


def raster(path, pixels, area=SQUARE, crs=UTM, **options):
    """Synthetic people over the rectangle around `area`."""
    pixels = np.array(pixels, ndmin=3)
    count, height, width = pixels.shape
    west, south, east, north = area.to_crs(crs or UTM).total_bounds
    options.setdefault(
        "transform", rasterio.Affine((east - west) / width, 0, west, 0, (south - north) / height, north)
    )
    with rasterio.open(path, "w", "GTiff", width, height, count, crs, dtype=pixels.dtype, **options) as file:
        file.write(pixels)
        file.update_tags(SYNTHETIC="YES")
    return path


def area_m2(zones):
    return locate(zones.to_crs(4326).geometry.to_numpy()).area_m2
