"""A user's zones: polygons or points in any CRS, or a table with longitude and latitude."""

import logging
import os
from collections.abc import Collection
from dataclasses import dataclass, replace

import geopandas as gpd
import numpy as np
import pandas as pd

from odpipe.area import Area, Floats
from odpipe.errors import InputError
from odpipe.features import FEATURE_NAMES
from odpipe.geometry import Shapes, adjacency, distances_m, locate
from odpipe.io.ids import match_ids
from odpipe.io.joined import JoinedTable
from odpipe.io.limits import MAX_ZONES, refuse_past
from odpipe.io.locations import LAT_NAMES, LOCATION_OPTIONS, LON_NAMES, WKT_NAMES, parse_crs, read_locations
from odpipe.io.read_table import read_table
from odpipe.io.sources import TableSource
from odpipe.io.table import UserTable

log = logging.getLogger(__name__)

type ZoneSource = TableSource

_USUAL_COLUMNS = ("zone", "population", "workers", "jobs", "name", *LON_NAMES, *LAT_NAMES, *WKT_NAMES)


@dataclass(frozen=True, eq=False)
class Zones:
    """Zones in the order of their ids.

    Attributes:
        shapes: Polygons or points, in longitude and latitude on WGS 84.
        table: The source's other columns, in the same order.
        drawn: The shapes in the source's own CRS, in which their edges are straight.
    """

    ids: tuple[str, ...]
    shapes: Shapes
    table: UserTable
    drawn: gpd.GeoSeries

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
    source: ZoneSource,
    id_column: str = "zone",
    *,
    crs: str | None = None,
    layer: str | None = None,
    table: TableSource | None = None,
    lon: str | None = None,
    lat: str | None = None,
    limit: int = MAX_ZONES,
    options: Collection[str] = LOCATION_OPTIONS,
) -> Zones:
    """Read a file or check a (Geo)DataFrame.

    Args:
        crs: Replaces the CRS that the source names, or lacks.
        layer: The layer of a GIS file, or the sheet of a workbook.
        table: Further columns, joined on the id. They replace the source's columns of the same names.
        lon, lat: The columns of coordinates, if their names are not usual ones.
        limit: The most zones to accept.
        options: The `LOCATION_OPTIONS` that the command has, and that messages may therefore advise.
    """
    if not isinstance(source, pd.DataFrame | str | os.PathLike):
        raise InputError(f"The zones must be a GeoDataFrame or a path, not {type(source).__name__}.")
    expected = (id_column, *filter(None, (lon, lat)), *_USUAL_COLUMNS)
    rows = read_table(
        source, expected, "The zone table", part=layer, shapes=True, key=id_column, max_zones=limit
    )
    rows, ids = zone_rows(rows, id_column, "--id")
    refuse_past(limit, len(ids), rows.name)
    if table is not None:
        rows = _join(rows, ids, read_table(table, expected, "The joined table", key=id_column), id_column)
    places = read_locations(rows, parse_crs(crs), lon, lat, options=options)
    order = np.argsort(ids)
    rows = replace(rows, degrees=places.degrees).take(order)
    return Zones(
        tuple(ids[order]), places.shapes[order], rows, places.drawn.iloc[order].reset_index(drop=True)
    )


def zone_rows(table: UserTable, id_column: str, option: str | None = None) -> tuple[UserTable, pd.Index]:
    """The table without its totals, and its ids, which are distinct."""
    table.column(id_column, option)
    table = table.without_totals(id_column)
    if not len(table.frame):
        raise InputError(f"{table.name} has no zones.")
    ids = pd.Index(np.array(table.ids(id_column), dtype=object), dtype=object)
    table.refuse(id_column, ids.duplicated(), "repeats an earlier id; give each zone one row")
    return table, ids


def _join(zones: UserTable, ids: pd.Index, other: UserTable, id_column: str) -> UserTable:
    key = other.first_of((id_column, "zone"))
    if key is None:
        raise InputError(f"{other.lacks(id_column)} Give its ids that name, so that it joins the zones.")
    other, other_ids = zone_rows(other, key)
    rows = match_ids(ids, other_ids)
    problem = f"has no row in {other.name}, whose ids look like {other_ids[0]!r}; add one, or delete the zone"
    zones.refuse(id_column, rows < 0, problem)
    if len(unused := other_ids.delete(rows)):
        log.warning(
            "%s has rows for ids that %s lacks, such as %r (%s in all). They are left out.",
            *(other.name, zones.name, unused[0], f"{len(unused):,}"),
        )
    return JoinedTable.of(zones, other.take(rows), key)
