"""A zone table as an area: its population, its features, and what its flows count."""

from dataclasses import replace

from odpipe.area import Area, Floats
from odpipe.generation.counting import usual_counts
from odpipe.generation.evidence import Evidence
from odpipe.io.attributes import with_attributes
from odpipe.io.table import UserTable
from odpipe.io.zones import Zones

# Employed residents per resident, roughly.
WORKERS_PER_RESIDENT = 0.45
# Commuters who stay inside the area, per resident: in the median US county, and in the places abroad.
_STAYERS_PER_RESIDENT = {"jobs": 0.18, "people": 0.4}


def read_population(table: UserTable, column: str | None) -> Floats | None:
    """Each zone's residents, or None if the table has no column `population` and no other is named."""
    if column is None and table.find("population") is None:
        return None
    table.column(column or "population", "--population")
    return table.counts(column or "population")


def read_area(zones: Zones, people: Floats | None, given: Evidence) -> tuple[Area, list[str]]:
    """The area, and the columns that gave its features. Without `people`, they are inferred from `given`."""
    known = next((v for v in (people, given.origins.bounds, given.origins.totals) if v is not None), None)
    if known is None:
        zones.table.column(
            "population",
            "--population, join a file that has it with --table, or give --workers or --origin-totals",
        )
    assert known is not None
    area, columns = with_attributes(zones, known)
    area = replace(area, counts=usual_counts(area))
    if people is None:
        workers = given.origins.bounds is not None
        area.features[:, 0] /= WORKERS_PER_RESIDENT if workers else _STAYERS_PER_RESIDENT[area.counts]
    return area, columns
