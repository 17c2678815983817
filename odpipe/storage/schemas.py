"""The five county tables: their columns, and the ranges that their values must keep."""

import math
from typing import Literal, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from odpipe.errors import StoreError
from odpipe.features import DEMOGRAPHICS, POI_NAMES

TableName = Literal["zones", "distances", "demographics", "pois", "od"]


class Column(NamedTuple):
    """A table's column. `bounds` are inclusive, and in the unit that its name or the catalogue gives."""

    name: str
    type: pa.DataType
    bounds: tuple[float, float] | None = None
    nullable: bool = False


_NON_NEGATIVE = (0, math.inf)
_ZONE = Column("zone", pa.string())
_PAIR = (Column("origin", pa.string()), Column("destination", pa.string()))

COLUMNS: dict[TableName, tuple[Column, ...]] = {
    "zones": (
        _ZONE,
        Column("lon", pa.float64(), (-180, 180)),
        Column("lat", pa.float64(), (-90, 90)),
        Column("land_area_m2", pa.float64(), _NON_NEGATIVE),
        Column("geometry", pa.binary()),
    ),
    "distances": (*_PAIR, Column("distance_m", pa.float32(), (0, 2.1e7)), Column("adjacent", pa.bool_())),
    "demographics": (
        _ZONE,
        *(
            Column(name, pa.float64(), (0, 100) if unit == "percent" else _NON_NEGATIVE, nullable=True)
            for name, unit, _ in DEMOGRAPHICS
        ),
    ),
    "pois": (_ZONE, *(Column(name, pa.int32(), _NON_NEGATIVE, nullable=True) for name in POI_NAMES)),
    "od": (*_PAIR, Column("flow", pa.int64(), (1, math.inf))),
}

SCHEMAS = {
    table: pa.schema(pa.field(column.name, column.type, column.nullable) for column in columns)
    for table, columns in COLUMNS.items()
}


def validate(name: TableName, county: str, table: pa.Table) -> None:
    """Raise unless `table` has the schema of `name` and every value is in range."""
    if not table.schema.equals(SCHEMAS[name]):
        raise StoreError(f"The {name} table of {county} has other columns or types than its schema.")
    for column, values in zip(COLUMNS[name], table.columns, strict=True):
        if values.null_count and not column.nullable:
            raise StoreError(f"The {name} table of {county} has an empty value in {column.name}.")
        if column.bounds and values.null_count < len(values):
            low, high = (extreme.as_py() for extreme in pc.min_max(values).values())
            if not column.bounds[0] <= low <= high <= column.bounds[1]:
                raise StoreError(
                    f"The {name} table of {county} has {column.name} from {low} to {high}, "
                    f"outside {column.bounds[0]} to {column.bounds[1]}. Check the source file."
                )
