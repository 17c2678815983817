"""The options of `odpipe generate` and `odpipe.generate`."""

import os
from dataclasses import dataclass

from odpipe.area import Area
from odpipe.io.flows import Columns, FlowSource
from odpipe.io.sources import TableSource
from odpipe.io.zones import ZoneSource


@dataclass(frozen=True, eq=False)
class Request:
    """`odpipe.generate` describes the fields."""

    zones: ZoneSource | Area | None = None
    county: str | int | None = None
    dataset: str | None = None
    id: str = "zone"
    crs: str | None = None
    layer: str | None = None
    table: TableSource | None = None
    lon: str | None = None
    lat: str | None = None
    population: str | None = None
    jobs: str | bool | None = None
    workers: str | bool | None = None
    origin_totals: str | None = None
    destination_totals: str | None = None
    total: float | None = None
    observed: FlowSource | None = None
    observed_kind: str | None = None
    survey: FlowSource | None = None
    district: str | None = None
    district_flows: FlowSource | None = None
    costs: TableSource | None = None
    mean_cost: float | None = None
    columns: Columns = None
    counts: str | None = None
    external: bool = False
    diagonal: bool = True
    intervals: bool = False
    integer: bool = False
    model: str | os.PathLike[str] | None = None

    @property
    def tables(self) -> tuple[object, ...]:
        """All fields that may hold a file or a DataFrame."""
        return self.zones, self.table, self.observed, self.survey, self.district_flows, self.costs
