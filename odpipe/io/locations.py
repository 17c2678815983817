"""Where the rows of a table lie: its shapes, or its columns of coordinates."""

from collections.abc import Collection
from typing import NamedTuple

import geopandas as gpd
import numpy as np
import pandas as pd
import pyproj
import shapely

from odpipe.area import Flags
from odpipe.errors import InputError
from odpipe.geometry import Shapes
from odpipe.io.antimeridian import cut_at_antimeridian
from odpipe.io.numbers import MISSING
from odpipe.io.table import Unit, UserTable

# The later names are those of GMNS, of GIS programs, and of the Census Bureau's files.
_VINTAGES = ("", "10", "20")
LON_NAMES = (
    *("lon", "longitude", "lng", "long", "x", "x_coord", "xcoord", "point_x", "centroid_x", "centroid_lon"),
    *("centroid_longitude", "easting", "intptlong", *(f"intptlon{year}" for year in _VINTAGES)),
)
LAT_NAMES = (
    *("lat", "latitude", "y", "y_coord", "ycoord", "point_y", "centroid_y", "centroid_lat"),
    *("centroid_latitude", "northing", *(f"intptlat{year}" for year in _VINTAGES)),
)
WKT_NAMES = (
    *("wkt", "geometry", "geom", "the_geom", "wkt_geom", "wkb_geometry", "geometry_wkt", "geom_wkt"),
    *("shape", "boundary", "polygon"),
)

_WKT_START = r"(?i)\s*(multi)?(polygon|point|linestring|geometrycollection)[ zm]*\("
# PostGIS writes shapes as hexadecimal well-known binary, or as text after their CRS.
_HEX_WKB, _SRID = r"0[01][0-9A-Fa-f]{40,}", r"^SRID=([0-9]{1,6});"
# No town lies nearer to a pole, so such a latitude is a longitude in the wrong place.
_SOUTHMOST, _NORTHMOST = -60, 80
_WGS84 = "EPSG:4326"
# A point and the coordinates beside it may be written with different numbers of decimals.
_ROUNDING_DEGREES = 1e-3
# All options by which a user can say where the rows of a table lie.
LOCATION_OPTIONS = ("--crs", "--lon", "--lat", "--table")


class Locations(NamedTuple):
    """`shapes` are on WGS 84, and `drawn` the same in the source's CRS. `degrees` are as in `UserTable`."""

    shapes: Shapes
    drawn: gpd.GeoSeries
    degrees: tuple[str, ...] = ()


def parse_crs(crs: str | None) -> pyproj.CRS | None:
    """The CRS that `--crs` names, if it was given."""
    try:
        return pyproj.CRS.from_user_input(crs) if crs else None
    except pyproj.exceptions.CRSError:
        raise InputError(f"--crs {crs!r} is not a known CRS. Give a code such as EPSG:4326.") from None


def read_locations(
    table: UserTable,
    crs: pyproj.CRS | None = None,
    lon: str | None = None,
    lat: str | None = None,
    *,
    options: Collection[str],
) -> Locations:
    """A row's shape, or else its coordinates. Columns that the user names replace points, never polygons.

    `options` are the `LOCATION_OPTIONS` that the user can give for this table. Messages advise no other.
    """
    chosen = bool(lon or lat)
    lon, lat = lon or table.first_of(LON_NAMES), lat or table.first_of(LAT_NAMES)
    column, shapes, own_crs = _given_shapes(table, needed=not (lon and lat))
    crs = crs or own_crs
    placed = shapely.area(shapes) > 0 if chosen else ~(shapely.is_missing(shapes) | shapely.is_empty(shapes))
    if chosen or column is None:
        lon, lat = _require_coordinates(table, lon, lat, options)
    if column is None or (lon and lat and not placed.any()):
        return _points(table, str(lon), str(lat), crs, options, lenient=column is not None)
    if not (lon and lat):
        table.refuse(column, ~placed, "is empty; give the zone a polygon or a point, or delete the row")
    elif crs is None and own_crs is None and _agree(table, shapes, lon, lat):
        crs = pyproj.CRS(_WGS84)
    if crs is None or not (crs.is_geographic or crs.is_projected):
        remedy = _crs_remedy(options, f"name it, as in --crs {_WGS84}")
        raise InputError(
            f"{table.name}, column {column!r}, has no coordinate reference system (CRS); {remedy}. "
            "A shapefile keeps its CRS in its .prj file."
        )
    moved, drawn = shapes.copy(), shapes.copy()
    moved[placed] = _in_degrees(table.take(placed), shapes[placed], crs, column, column, options)
    if lon and lat and not placed.all():
        points = _points(table.take(~placed), lon, lat, crs, options, lenient=True)
        moved[~placed], drawn[~placed] = points.shapes, points.drawn.to_crs(crs).to_numpy()
        _refuse_null_island(table, lon, moved, ~placed & shapely.intersects_xy(moved, 0, 0))
    drawn = cut_at_antimeridian(shapely.force_2d(drawn)) if crs.is_geographic else shapely.force_2d(drawn)
    return Locations(cut_at_antimeridian(moved), gpd.GeoSeries(drawn, crs=crs))


def _given_shapes(table: UserTable, needed: bool) -> tuple[str | None, Shapes, pyproj.CRS | None]:
    """The column of shapes, if there is one; its shapes, with None for an empty cell; and its CRS."""
    frame = table.frame
    if isinstance(frame, gpd.GeoDataFrame) and frame.active_geometry_name:
        return frame.active_geometry_name, frame.geometry.to_numpy(), frame.crs
    for column in (name for name in WKT_NAMES if table.find(name) is not None):
        cells = table.column(column)
        if isinstance(next(iter(cells.dropna()), None), bytes):
            empty = cells.isna()
            shapes = shapely.from_wkb(cells.to_numpy(na_value=None), on_invalid="ignore")
        else:
            text = cells.astype("str").fillna("").str.strip()
            empty = text.isin(MISSING)
            if (shapes := _parse_shapes(text, needed and not empty.all())) is None:
                continue
        problem = "is not a whole shape in well-known text (WKT); Excel cuts a cell at 32,767 characters"
        table.refuse(column, shapely.is_missing(shapes) & ~empty.to_numpy(), problem)
        codes = set(shapely.get_srid(shapes[~empty.to_numpy()]).tolist())
        return column, shapes, parse_crs(f"EPSG:{min(codes)}") if len(codes) == 1 and min(codes) > 0 else None
    return None, np.full(len(frame), None), None


def _parse_shapes(text: pd.Series, needed: bool) -> Shapes | None:
    """None for a column that is about something else. A cell that is no shape gives None in its place."""
    if text.str.fullmatch(_HEX_WKB).any():
        return np.asarray(shapely.from_wkb(text.to_numpy(), on_invalid="ignore"))
    plain = text.str.replace(_SRID, "", regex=True)
    if not (needed or plain.str.match(_WKT_START).any()):
        return None
    codes = text.str.slice(0, 12).str.extract(_SRID, expand=False).fillna("0").to_numpy(dtype=np.intc)
    return np.asarray(shapely.set_srid(shapely.from_wkt(plain.to_numpy(), on_invalid="ignore"), codes))


def _require_coordinates(
    table: UserTable, lon: str | None, lat: str | None, options: Collection[str]
) -> tuple[str, str]:
    lon, lat = lon or "lon", lat or "lat"
    remedy = "Give a file with shapes, such as a GeoPackage."
    if "--lon" in options:
        remedy = "Name the coordinates with --lon and --lat."
    if "--table" in options:
        remedy += " If the shapes are in another file, give that one as the zones, and this one with --table."
    for column in (lon, lat):
        if table.find(column) is None:
            raise InputError(f"{table.lacks(column)} {remedy}")
    return lon, lat


def _crs_remedy(options: Collection[str], with_option: str) -> str:
    if "--crs" in options:
        return with_option
    return "no option sets this file's CRS, so save it with the right one, as in a GeoPackage"


def _agree(table: UserTable, shapes: Shapes, lon: str, lat: str) -> bool:
    """Whether shapes without a CRS lie at their rows' coordinates, and so are in degrees as those are."""
    x, y = (table.numbers(column, allow_empty=True, unit="degrees") for column in (lon, lat))
    known = (np.abs(x) <= 360) & (np.abs(y) <= 90)
    points = shapely.points(x, y)[known]
    return bool(shapely.dwithin(shapely.envelope(shapes[known]), points, _ROUNDING_DEGREES).any())


def _points(
    table: UserTable, lon: str, lat: str, crs: pyproj.CRS | None, options: Collection[str], lenient: bool
) -> Locations:
    """If `lenient`, the CRS is that of shapes, and the coordinates beside them may still be degrees."""
    if crs is None or (lenient and not crs.is_geographic and _are_degrees(table, lon, lat)):
        crs = pyproj.CRS(_WGS84)
    unit: Unit = "degrees" if crs.is_geographic else "count"
    x, y = (table.numbers(column, unit=unit) for column in (lon, lat))
    points = shapely.points(x, y)
    moved = _in_degrees(table, points, crs, lon, lat, options)
    _refuse_null_island(table, lon, moved, (x == 0) & (y == 0))
    return Locations(moved, gpd.GeoSeries(points, crs=crs), (lon, lat) if crs.is_geographic else ())


def _are_degrees(table: UserTable, lon: str, lat: str) -> bool:
    try:
        return all((np.abs(table.numbers(column, unit="degrees")) <= 360).all() for column in (lon, lat))
    except InputError:
        return False


def _refuse_null_island(table: UserTable, column: str, shapes: Shapes, zero: Flags) -> None:
    """Exports write 0, 0 for a place that they do not know."""
    if 0 < zero.sum() < len(zero) and not shapely.dwithin(shapes[~zero], shapes[zero][0], 3).any():
        table.refuse(
            column, zero, "puts the zone at 0, 0, far from the others; give its place or delete the row"
        )


def _in_degrees(
    table: UserTable, shapes: Shapes, crs: pyproj.CRS, lon: str, lat: str, options: Collection[str]
) -> Shapes:
    """Project to WGS 84. `lon` and `lat` name the columns to blame for a place that cannot be."""
    remedy = _crs_remedy(options, "name their CRS with --crs")
    projected = f"is not in degrees; if the coordinates are projected, {remedy}"
    extent = np.abs(shapely.bounds(shapes))
    if crs.is_geographic:
        table.refuse(lon, ~(extent[:, ::2] <= 360).all(axis=1), projected)
        table.refuse(lat, ~(extent[:, 1::2] <= 180).all(axis=1), projected)
        _refuse_poles(table, shapes, lat, "longitude and latitude seem swapped")
    elif crs.axis_info[0].unit_conversion_factor < 2 and (extent <= [180, 90, 180, 90]).all():
        remedy = _crs_remedy(options, f"give --crs {_WGS84}")
        problem = f"seems to be in degrees, but the CRS {crs.name!r} is not; {remedy}"
        table.refuse(lon, np.ones(len(shapes), dtype=bool), problem)
    try:
        moved: Shapes = gpd.GeoSeries(shapely.force_2d(shapes), crs=crs).to_crs(_WGS84).to_numpy()
    except pyproj.exceptions.ProjError, shapely.errors.GEOSException:
        raise InputError(f"{table.name} cannot be placed on Earth with the CRS {crs.name!r}.") from None
    remedy = _crs_remedy(options, "name the right one with --crs")
    _refuse_poles(table, moved, lat, f"the CRS {crs.name!r} seems wrong; {remedy}")
    return moved


def _refuse_poles(table: UserTable, shapes: Shapes, column: str, cause: str) -> None:
    _, south, _, north = shapely.bounds(shapes).T
    inhabited = (north >= _SOUTHMOST) & (south <= _NORTHMOST) & (south >= -90) & (north <= 90)
    table.refuse(column, ~inhabited, f"lies near a pole or beyond; {cause}")
