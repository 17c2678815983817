"""Arrays in zone order, laid out as the store's tables."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa
import shapely

from odpipe.area import Floats, Integers
from odpipe.geometry import Shapes, adjacency, distances_m, locate
from odpipe.storage.schemas import SCHEMAS


class CountyTables(NamedTuple):
    """One table of each county, by its FIPS code, and what their receipt should say."""

    tables: Iterable[tuple[str, pa.Table]]
    details: Mapping[str, Any] = {}


def zones_table(zones: Sequence[str], polygons: Shapes, land_area_m2: Floats) -> pa.Table:
    """A row a zone, with its centroid and its polygon in degrees on WGS 84."""
    lon, lat, _ = locate(polygons)
    return pa.table([list(zones), lon, lat, land_area_m2, shapely.to_wkb(polygons)], schema=SCHEMAS["zones"])


def distances_table(zones: pa.Table) -> pa.Table:
    """All pairs of a zones table, by origin and then destination."""
    origin, destination = np.indices((zones.num_rows,) * 2, dtype=np.int32).reshape(2, -1)
    distance = distances_m(zones["lon"].to_numpy(), zones["lat"].to_numpy())
    adjacent = adjacency(shapely.from_wkb(zones["geometry"].to_numpy()))
    ids = zones["zone"]
    return pa.table(
        [ids.take(origin), ids.take(destination), distance.ravel(), adjacent.ravel()],
        schema=SCHEMAS["distances"],
    )


def feature_table(name: Literal["demographics", "pois"], zones: Sequence[str], values: Floats) -> pa.Table:
    """`values` has a row a zone and the catalogue's columns; NaN becomes null."""
    schema = SCHEMAS[name]
    # One conversion and then slices: most counties have far more columns than rows.
    by_column = pa.array(values.T.ravel(), from_pandas=True).cast(schema.field(1).type)
    columns = [by_column.slice(start, len(zones)) for start in range(0, values.size, len(zones))]
    return pa.Table.from_arrays([pa.array(zones, pa.string()), *columns], schema=schema)


def od_table(zones: Sequence[str], flows: Floats | Integers) -> pa.Table:
    """The non-zero cells of an OD matrix."""
    origin, destination = np.nonzero(flows)
    ids = pa.array(zones, pa.string())
    jobs = pa.array(flows[origin, destination]).cast(pa.int64())
    return pa.table([ids.take(origin), ids.take(destination), jobs], schema=SCHEMAS["od"])
