"""The residents of each zone, from a raster or from other shapes."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import shapely

from odpipe.area import Floats
from odpipe.errors import InputError
from odpipe.geometry import Shapes
from odpipe.io.labels import is_synthetic
from odpipe.io.locations import LAT_NAMES, LON_NAMES, WKT_NAMES, read_locations
from odpipe.io.read_table import read_table
from odpipe.io.sources import TableSource, file_of, unreadable
from odpipe.zoning.outlines import Outlines
from odpipe.zoning.overlay import share_out
from odpipe.zoning.raster import find_raster, raster_population

MAX_SOURCE_ROWS = 5_000_000
# Sums carry rounding errors far below a millionth of a person, and an empty zone must have exactly 0.
_DECIMALS = 6
# Five times the density of the densest city quarters.
_MOST_PER_KM2 = 1_000_000


class Population(NamedTuple):
    """`source_total` is that of all the source's shapes, inside the zones or not; None for a raster."""

    people: Floats
    synthetic: bool
    source_total: float | None = None


def read_population(source: TableSource, column: str | None, zones: Outlines) -> Population:
    """The people in each zone. `column` names the residents of polygons or points; a raster has none."""
    path = None if isinstance(source, pd.DataFrame) else file_of(source)
    if path and not path.exists():
        unreadable(path, "there is no such file")
    local = Outlines(zones.to(crs := zones.local_crs()), crs)
    if path and (raster := find_raster(path)):
        if column:
            raise InputError(f"{path} is a raster, which has no columns. Leave out --population-column.")
        found = Population(*raster_population(zones.in_degrees(), path, raster))
        _refuse_crowds(found.people, local.shapes, str(path))
    else:
        found = _from_shapes(source, column or "population", local)
    people = np.maximum(found.people.round(_DECIMALS), 0)
    if not people.any():
        raise InputError(f"{path or 'The population'} has nobody in the zones. Give a source of their area.")
    return found._replace(people=people)


def _from_shapes(source: TableSource, column: str, zones: Outlines) -> Population:
    expected = (column, *LON_NAMES, *LAT_NAMES, *WKT_NAMES)
    table = read_table(source, expected, "The population", shapes=True, max_zones=MAX_SOURCE_ROWS)
    table.column(column, "--population-column")
    if pd.api.types.is_string_dtype(table.frame.iloc[:, 0]):
        table = table.without_totals(str(table.frame.columns[0]))
    # The command's --crs describes the boundary, and not this file.
    places = read_locations(table, options=())
    # A national file may be far larger than the area, and may leave cells empty elsewhere.
    near = np.unique(shapely.STRtree(places.shapes).query(shapely.envelope(zones.in_degrees()))[1])
    people = table.take(near).counts(column)
    sources = Outlines.traced(places.drawn.to_numpy()[near], places.drawn.crs).to(zones.crs)
    total = float(np.nansum(np.maximum(table.numbers(column, allow_empty=True), 0)))
    return Population(share_out(people, sources, zones.shapes, table.name), is_synthetic(source), total)


def _refuse_crowds(people: Floats, zones: Shapes, source_name: str) -> None:
    density = people / shapely.area(zones) * 1e6
    if density.max() > _MOST_PER_KM2:
        raise InputError(
            f"{source_name} puts {density.max():,.0f} people on a km² of one zone. Its pixels must count "
            "people, and a value that marks no data must be declared, as in `rio edit-info --nodata 65535`."
        )
