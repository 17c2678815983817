"""The columns of a zone table that the model reads: population, land area and the catalogue's features."""

from dataclasses import replace

import numpy as np

from odpipe.area import Area, Floats
from odpipe.features import FEATURES
from odpipe.generation.evidence import Evidence
from odpipe.io.table import UserTable
from odpipe.io.zones import Zones

# Commuters who stay inside their county, per resident: the median over the training counties.
_STAYERS_PER_RESIDENT = 0.18
# Employed residents per resident, roughly, in the United States.
_WORKERS_PER_RESIDENT = 0.45
_SHAPEFILE_NAME_LENGTH = 10


def read_area(zones: Zones, population: str | None, given: Evidence) -> tuple[Area, list[str]]:
    """The area with its features, and the names of the columns that gave them."""
    table = zones.table
    features = np.full((len(zones.ids), len(FEATURES)), np.nan)
    features[:, 0], used = _population(table, population, given)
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


def _population(table: UserTable, column: str | None, given: Evidence) -> tuple[Floats, list[str]]:
    if column is None and table.find("population") is None:
        if given.origins.bounds is not None:
            return given.origins.bounds / _WORKERS_PER_RESIDENT, []
        if given.origins.totals is not None:
            return given.origins.totals / _STAYERS_PER_RESIDENT, []
    column = column or "population"
    table.column(column, "--population, or give --origin-totals")
    return table.counts(column), [column]


def _find(table: UserTable, name: str) -> str | None:
    """A shapefile cuts names short; the stump serves where no other feature has the same."""
    stump = name[:_SHAPEFILE_NAME_LENGTH]
    spellings = (name,) if sum(other.name.startswith(stump) for other in FEATURES) > 1 else (name, stump)
    return next((column for column in spellings if table.find(column) is not None), None)
