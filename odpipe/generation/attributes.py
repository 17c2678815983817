"""The columns of a zone table that the model reads: population, land area and the catalogue's features."""

from odpipe.area import Area, Floats
from odpipe.generation.evidence import Evidence
from odpipe.io.attributes import with_attributes
from odpipe.io.table import UserTable
from odpipe.io.zones import Zones

# Commuters who stay inside their county, per resident: the median over the training counties.
_STAYERS_PER_RESIDENT = 0.18
# Employed residents per resident, roughly, in the United States.
_WORKERS_PER_RESIDENT = 0.45


def read_area(zones: Zones, population: str | None, given: Evidence) -> tuple[Area, list[str]]:
    """The area with its features, and the names of the columns that gave them."""
    people, used = _population(zones.table, population, given)
    area, columns = with_attributes(zones, people)
    return area, used + columns


def _population(table: UserTable, column: str | None, given: Evidence) -> tuple[Floats, list[str]]:
    if column is None and table.find("population") is None:
        if given.origins.bounds is not None:
            return given.origins.bounds / _WORKERS_PER_RESIDENT, []
        if given.origins.totals is not None:
            return given.origins.totals / _STAYERS_PER_RESIDENT, []
    column = column or "population"
    table.column(column, "--population, or give --origin-totals")
    return table.counts(column), [column]
