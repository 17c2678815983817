"""A user's zones: polygons or points in any CRS, or a table with longitude and latitude."""

import json
import os
import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyogrio
import pyproj
import shapely

from odpipe.area import Area, Floats
from odpipe.errors import InputError
from odpipe.features import FEATURE_NAMES
from odpipe.geometry import Shapes, adjacency, distances_m, locate
from odpipe.io.read_table import PARQUET_SUFFIXES, read_table, unreadable
from odpipe.io.table import UserTable

MAX_ZONES = 20_000

ZoneSource: TypeAlias = pd.DataFrame | str | os.PathLike[str]

_TEXT_SUFFIXES = {".csv", ".tsv", ".txt"}
_SHEET_SUFFIXES = {".xlsx", ".ods"}
_WKT_NAMES = ("wkt", "geometry")
_LON_NAMES = ("lon", "longitude", "lng", "long", "x")
_LAT_NAMES = ("lat", "latitude", "y")
# No town lies nearer to a pole, so such a latitude is a longitude in the wrong place.
_SOUTHMOST, _NORTHMOST = -60, 80
_WGS84 = "EPSG:4326"


@dataclass(frozen=True, eq=False)
class Zones:
    """Zones in the order of their ids.

    Attributes:
        shapes: Polygons or points, in longitude and latitude on WGS 84.
        table: The source's other columns, in the same order.
    """

    ids: tuple[str, ...]
    shapes: Shapes
    table: UserTable

    def area(self, features: Floats | None = None) -> Area:
        """Centroids, distances and adjacency. Points have no land area and no neighbours."""
        lon, lat, area_m2 = locate(self.shapes)
        polygonal = area_m2 > 0
        return Area(
            id=self.table.name,
            zones=self.ids,
            lon=lon,
            lat=lat,
            land_area_m2=np.where(polygonal, area_m2, np.nan),
            features=np.full((len(lon), len(FEATURE_NAMES)), np.nan) if features is None else features,
            distance_m=distances_m(lon, lat),
            adjacent=adjacency(np.where(polygonal, self.shapes, np.array(None))),
        )


def read_zones(
    source: ZoneSource, id_column: str = "zone", *, crs: str | None = None, layer: str | None = None
) -> Zones:
    """Read a file or check a (Geo)DataFrame. `crs` replaces the one that the source names, or lacks."""
    table = _open(source, id_column, layer)
    if len(table.frame) > MAX_ZONES:
        raise InputError(
            f"{table.name} has more than {MAX_ZONES:,} zones, the most that odpipe takes. "
            "Merge zones, or split the area."
        )
    if table.find(id_column) is None and id_column in table.frame.index.names:
        table = replace(table, frame=table.frame.reset_index(id_column))
    table = replace(table, frame=table.frame.dropna(how="all"))
    if not len(table.frame):
        raise InputError(f"{table.name} has no zones.")
    ids = np.array(table.ids(id_column, option="--id"), dtype=object)
    table.refuse(id_column, pd.Index(ids).duplicated(), "repeats an earlier id; give each zone one row")
    shapes = _places(table, _parse_crs(crs) if crs else None)
    order = np.argsort(ids)
    return Zones(tuple(ids[order]), shapes[order], replace(table, frame=table.frame.iloc[order]))


def _open(source: ZoneSource, id_column: str, layer: str | None) -> UserTable:
    if isinstance(source, pd.DataFrame):
        return UserTable(source, "The zone table")
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"The zones must be a GeoDataFrame or a path, not {type(source).__name__}.")
    path = Path(source)
    if not path.exists():
        unreadable(path, "there is no such file")
    if Path(path.name.lower().removesuffix(".gz")).suffix in _TEXT_SUFFIXES:
        return read_table(path, (id_column, "population", *_LON_NAMES, *_LAT_NAMES))
    try:
        frame = _read_spatial(path, layer)
    except InputError:
        raise
    except (RuntimeError, OSError, ValueError, pa.ArrowException, shapely.errors.ShapelyError) as error:
        reason = str(error).splitlines()[0].partition(";")[0].rstrip(".")
        unreadable(path, f"{reason}. Give a GeoJSON, GeoPackage, shapefile, GeoParquet or CSV file")
    first_row = 2 if path.suffix.lower() in _SHEET_SUFFIXES else 1
    return UserTable(frame.set_axis(range(first_row, first_row + len(frame))), str(path))


def _read_spatial(path: Path, layer: str | None) -> pd.DataFrame:
    suffix = path.suffix.lower()
    if suffix in (*PARQUET_SUFFIXES, ".geoparquet", ".feather"):
        if suffix == ".feather":
            frame = gpd.read_feather(path)
        else:
            spatial = b"geo" in (pq.read_schema(path).metadata or {})
            frame = gpd.read_parquet(path) if spatial else pd.read_parquet(path)
        return frame.reset_index(drop=not any(frame.index.names))
    layers = dict(pyogrio.list_layers(path).tolist())
    # QGIS keeps its styles in a layer without shapes.
    choices = [layer] if layer else [name for name, kind in layers.items() if kind] or list(layers)
    if len(choices) != 1 or choices[0] not in layers:
        raise InputError(f"{path} has the layers {', '.join(map(repr, layers))}. Choose one with --layer.")
    with warnings.catch_warnings():
        # This is about a column that mixes text and numbers, which gets a better message if it is used.
        warnings.filterwarnings("ignore", "Could not parse column")
        frame = pyogrio.read_dataframe(path, layer=choices[0], max_features=MAX_ZONES + 1, on_invalid="fix")
    if suffix in (".geojson", ".json") and len(frame) <= MAX_ZONES:
        # GDAL skips a malformed feature without a word, and a zone would go missing.
        listed = json.loads(path.read_bytes(), object_hook=lambda member: member.get("features")) or ()
        if (skipped := len(listed) - len(frame)) > 0:
            unreadable(path, f'{skipped} of its features lack "type": "Feature". Correct them')
    return frame


def _parse_crs(crs: str) -> pyproj.CRS:
    try:
        return pyproj.CRS.from_user_input(crs)
    except pyproj.exceptions.CRSError:
        raise InputError(f"--crs {crs!r} is not a known CRS. Give a code such as EPSG:4326.") from None


def _places(table: UserTable, crs: pyproj.CRS | None) -> Shapes:
    """The table's geometry, or else its longitude and latitude, or else its column of well-known text."""
    frame = table.frame
    if isinstance(frame, gpd.GeoDataFrame) and frame.active_geometry_name:
        return _shapes(table, frame.active_geometry_name, frame.geometry.to_numpy(), crs or frame.crs)
    lon, lat, wkt = (
        next((name for name in names if table.find(name) is not None), None)
        for names in (_LON_NAMES, _LAT_NAMES, _WKT_NAMES)
    )
    if wkt is None or (lon and lat):
        return _points(table, lon or "lon", lat or "lat", crs or pyproj.CRS(_WGS84))
    shapes = shapely.from_wkt(table.column(wkt).astype("str").fillna("").to_numpy(), on_invalid="ignore")
    table.refuse(wkt, shapely.is_missing(shapes), "is not a whole shape in well-known text (WKT)")
    return _shapes(table, wkt, shapes, crs)


def _shapes(table: UserTable, column: str, shapes: Shapes, crs: pyproj.CRS | None) -> Shapes:
    if crs is None or not (crs.is_geographic or crs.is_projected):
        raise InputError(
            f"{table.name}, column {column!r}, has no coordinate reference system (CRS). Name it, as in "
            "--crs EPSG:4326; a shapefile keeps it in its .prj file."
        )
    table.refuse(
        column,
        shapely.is_missing(shapes) | shapely.is_empty(shapes),
        "is empty; give the zone a polygon or a point, or delete the row",
    )
    return _in_degrees(table, shapes, crs, column, column)


def _points(table: UserTable, lon: str, lat: str, crs: pyproj.CRS) -> Shapes:
    x, y = (table.numbers(column, grouped=not crs.is_geographic) for column in (lon, lat))
    points = _in_degrees(table, shapely.points(x, y), crs, lon, lat)
    # Exports write 0, 0 for a place that they do not know.
    unplaced = (x == 0) & (y == 0)
    if 0 < unplaced.sum() < len(x) and not shapely.dwithin(points[~unplaced], points[unplaced][0], 3).any():
        table.refuse(
            lon, unplaced, "puts the zone at 0, 0, far from the others; give its place or delete the row"
        )
    return points


def _in_degrees(table: UserTable, shapes: Shapes, crs: pyproj.CRS, lon: str, lat: str) -> Shapes:
    """Project to WGS 84. `lon` and `lat` name the columns to blame for a place that cannot be."""
    projected = "is not in degrees; if the coordinates are projected, name their CRS with --crs"
    extent = np.abs(shapely.bounds(shapes))
    if crs.is_geographic:
        table.refuse(lon, ~(extent[:, ::2] <= 360).all(axis=1), projected)
        table.refuse(lat, ~(extent[:, 1::2] <= 180).all(axis=1), projected)
        _refuse_poles(table, shapes, lat, "longitude and latitude seem swapped")
    elif crs.axis_info[0].unit_conversion_factor < 2 and (extent <= [180, 90, 180, 90]).all():
        problem = f"seems to be in degrees, but the CRS {crs.name!r} is not; give --crs {_WGS84}"
        table.refuse(lon, np.ones(len(shapes), dtype=bool), problem)
    try:
        moved: Shapes = gpd.GeoSeries(shapely.force_2d(shapes), crs=crs).to_crs(_WGS84).to_numpy()
    except (pyproj.exceptions.ProjError, shapely.errors.GEOSException):
        raise InputError(f"{table.name} cannot be placed on Earth with the CRS {crs.name!r}.") from None
    _refuse_poles(table, moved, lat, f"the CRS {crs.name!r} seems wrong, so name the right one with --crs")
    return moved


def _refuse_poles(table: UserTable, shapes: Shapes, column: str, cause: str) -> None:
    _, south, _, north = shapely.bounds(shapes).T
    inhabited = (north >= _SOUTHMOST) & (south <= _NORTHMOST) & (south >= -90) & (north <= 90)
    table.refuse(column, ~inhabited, f"lies near a pole or beyond; {cause}")
