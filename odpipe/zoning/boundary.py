"""A user's polygons: as one boundary to fill with cells, or as zones to keep."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import shapely

from odpipe.errors import InputError
from odpipe.features import FEATURE_NAMES
from odpipe.io.limits import MAX_ZONES
from odpipe.io.locations import WKT_NAMES, parse_crs, read_locations
from odpipe.io.numbers import are_numbers
from odpipe.io.read_table import read_table
from odpipe.io.sources import TableSource
from odpipe.io.table import UserTable, header_key
from odpipe.io.zones import zone_rows
from odpipe.zoning.outlines import Outlines

_MAX_PARTS = 1_000_000
_COUNTS = {*FEATURE_NAMES, "workers", "jobs", "land_area_m2"}
# The output has its own shapes, and a GeoPackage its own key.
_NOT_KEPT = {*WKT_NAMES, "fid"}
# As a number, it would lose a leading zero or its last digits.
_CODE = r"\s*(0\d|\d{16})"


class GivenZones(NamedTuple):
    """`columns` begins with `zone`. `shapes` are the outlines on WGS 84, with the user's own corners."""

    columns: pd.DataFrame
    shapes: np.ndarray
    outlines: Outlines
    name: str


def read_boundary(source: TableSource, crs: str | None, layer: str | None) -> Outlines:
    """All polygons of the source. Exports from OpenStreetMap add points, such as the town hall."""
    table = read_table(source, WKT_NAMES, "The boundary", part=layer, shapes=True, max_zones=_MAX_PARTS)
    drawn = read_locations(table, parse_crs(crs), options=["--crs"]).drawn
    shapes, own_crs = Outlines.traced(drawn.to_numpy(), drawn.crs)
    if not (polygons := shapely.area(shapes) > 0).any():
        raise InputError(
            f"{table.name} has no polygon. Give the boundary as an area, not as lines or points."
        )
    return Outlines(shapes[polygons], own_crs)


def read_given_zones(
    source: TableSource, id_column: str | None, crs: str | None, layer: str | None
) -> GivenZones:
    """In the source's order. Without a column of ids, the zones are numbered from 1."""
    key = id_column or "zone"
    table = read_table(
        source, (key, *WKT_NAMES), "The zones", part=layer, shapes=True, key=key, max_zones=MAX_ZONES
    )
    if id_column is None and table.find(key) is None:
        ids = [str(number) for number in range(1, len(table.frame) + 1)]
    else:
        table, found = zone_rows(table, key, "--id")
        ids = list(found)
    if not ids:
        raise InputError(f"{table.name} has no zones.")
    places = read_locations(table, parse_crs(crs), options=["--crs"])
    outlines = Outlines.traced(places.drawn.to_numpy(), places.drawn.crs)
    if len(flat := np.flatnonzero(shapely.area(outlines.shapes) == 0)):
        raise InputError(
            f"The zone {ids[flat[0]]!r} of {table.name} is no polygon, so nothing can lie in it. Give it an "
            "area, or delete it."
        )
    return GivenZones(_kept_columns(table, ids, key), places.shapes, outlines, table.name)


def _kept_columns(table: UserTable, ids: list[str], key: str) -> pd.DataFrame:
    if header_key(key) != "zone" and table.find("zone") is not None:
        raise InputError(f"{table.name} has a column 'zone', the name that {key!r} would get. Rename it.")
    columns = {"zone": pd.array(ids, dtype="str")}
    for header, values in table.frame.items():
        if header_key(header) not in {"", "zone", *_NOT_KEPT} and values.dtype != "geometry":
            columns[str(header)] = _typed(table, str(header))
    return pd.DataFrame(columns)


def _typed(table: UserTable, column: str) -> pd.api.extensions.ExtensionArray:
    """Numbers are read here, since only the source shows what its decimal mark is. Codes stay text."""
    values = table.column(column)
    if not (pd.api.types.is_object_dtype(values) or isinstance(values.dtype, pd.StringDtype)):
        return values.array
    text = values.astype("str")
    # A GIS file or a DataFrame says itself which columns are text.
    declared = table.delimiter is None and header_key(column) not in _COUNTS
    if declared or not are_numbers(text) or text.str.match(_CODE).any():
        return text.array
    return pd.Series(table.numbers(column, allow_empty=True)).convert_dtypes().array
