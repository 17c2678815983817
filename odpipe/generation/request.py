"""The options of `odpipe generate` and `odpipe.generate`."""

import os
from dataclasses import dataclass

from odpipe.area import Area
from odpipe.io.flows import FlowSource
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
    population: str | None = None
    jobs: str | bool | None = None
    workers: str | bool | None = None
    origin_totals: str | None = None
    destination_totals: str | None = None
    total: float | None = None
    observed: FlowSource | None = None
    counts: str | None = None
    external: bool = False
    diagonal: bool = True
    intervals: bool = False
    integer: bool = False
    model: str | os.PathLike[str] | None = None
