"""The columns of a user's zones that models read: land area and the catalogue's features."""

from dataclasses import replace

import numpy as np

from odpipe.area import Area, Floats
from odpipe.features import FEATURES
from odpipe.io.table import UserTable
from odpipe.io.zones import Zones

_SHAPEFILE_NAME_LENGTH = 10


def with_attributes(zones: Zones, population: Floats) -> tuple[Area, list[str]]:
    """The area with its features, and the names of the columns that gave them, population aside."""
    table, used = zones.table, []
    features = np.full((len(zones.ids), len(FEATURES)), np.nan)
    features[:, 0] = population
    for position, (name, unit, _) in enumerate(FEATURES[1:], 1):
        if column := _find(table, name):
            features[:, position] = values = table.counts(column, allow_empty=True)
            table.refuse(
                column, (values > 100) & (unit == "percent"), "is over 100, and should be a percentage"
            )
            used += [] if np.isnan(values).all() else [name]
    area = zones.area(features)
    if column := _find(table, "land_area_m2"):
        land = table.counts(column, allow_empty=True)
        area = replace(area, land_area_m2=np.where(np.isnan(land), area.land_area_m2, land))
        used.append("land_area_m2")
    return area, used


def _find(table: UserTable, name: str) -> str | None:
    """A shapefile cuts names short; the stump serves where no other feature has the same."""
    stump = name[:_SHAPEFILE_NAME_LENGTH]
    spellings = (name,) if sum(other.name.startswith(stump) for other in FEATURES) > 1 else (name, stump)
    return next((column for column in spellings if table.find(column) is not None), None)
