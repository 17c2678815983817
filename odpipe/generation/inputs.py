"""A request's zones as an area, with the evidence about its flows."""

import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from odpipe.area import Area
from odpipe.errors import InputError, StoreError
from odpipe.features import FEATURE_NAMES
from odpipe.generation.attributes import read_area, read_population
from odpipe.generation.counting import MEANINGS
from odpipe.generation.evidence import Evidence
from odpipe.generation.flow_files import with_flow_files
from odpipe.generation.request import Request
from odpipe.generation.totals import read_totals
from odpipe.io.choices import choose
from odpipe.io.labels import is_synthetic
from odpipe.io.sources import files_among
from odpipe.io.table import UserTable
from odpipe.io.zones import read_zones
from odpipe.states import SAMPLE_STATE


class Inputs(NamedTuple):
    """`table` has the zones' rows in the area's order, and `columns` are those of it that describe a zone."""

    area: Area
    given: Evidence
    table: UserTable
    columns: list[str]
    synthetic: bool = False


def input_paths(request: Request) -> list[Path]:
    """The files that a request reads. A county's `od` counts even if absent: nothing may pose as it."""
    paths = files_among(*request.tables)
    if request.county is not None:
        from odpipe.settings import load_settings
        from odpipe.storage.schemas import SCHEMAS
        from odpipe.storage.store import Store, area_name

        store = Store(load_settings(dataset=request.dataset).dataset_dir)
        paths += [store.path(name, area_name(request.county)) for name in SCHEMAS]
    return paths


def read_inputs(request: Request) -> Inputs:
    """Read and check all that a request names."""
    inputs = _read(request)
    area = inputs.area
    if request.counts is not None:
        area = replace(area, counts=choose("--counts", request.counts, MEANINGS))
    given = with_flow_files(inputs.given, area, inputs.table, request)
    synthetic = _is_sample(area.zones) or is_synthetic(*request.tables)
    return inputs._replace(area=area, given=given, synthetic=synthetic)


def _read(request: Request) -> Inputs:
    if (request.zones is None) == (request.county is None):
        raise InputError("Give either a file of zones or --county.")
    if request.county is not None:
        from odpipe.storage.store import load_area

        return _stored(load_area(request.county, request.dataset), request)
    if isinstance(request.zones, Area):
        return _stored(request.zones, request)
    zones = read_zones(
        request.zones,
        request.id,
        crs=request.crs,
        layer=request.layer,
        table=request.table,
        lon=request.lon,
        lat=request.lat,
    )
    people = read_population(zones.table, request.population)
    given = read_totals(zones.table, request, people)
    area, columns = read_area(zones, people, given)
    if people is not None:
        columns.insert(0, request.population or "population")
    return Inputs(area, given, zones.table, columns)


def _stored(area: Area, request: Request) -> Inputs:
    if request.population not in (None, "population"):
        raise InputError(f"{area.id} has its own population. Leave out --population.")
    if request.table is not None or request.lon or request.lat:
        raise InputError(f"--table, --lon and --lat describe a file of zones, and {area.id} is none.")
    if np.isnan(area.population).all():
        raise StoreError(
            f"The population of {area.id} is unknown in this dataset. Give a file of zones instead."
        )
    counts = {
        name: values
        for name, values in (("workers", area.workers), ("jobs", area.jobs))
        if values is not None
    }
    table = UserTable(area.zone_table().assign(**counts).set_axis(area.zones), f"The area {area.id}")
    known = [
        name for name, values in zip(FEATURE_NAMES, area.features.T, strict=True) if np.isfinite(values).any()
    ]
    given = read_totals(table, request, area.population)
    return Inputs(area.without_flows(), given, table, known)


def _is_sample(zones: tuple[str, ...]) -> bool:
    """Tracts of the synthetic state are known by their ids, wherever they were copied to."""
    return all(re.fullmatch(SAMPLE_STATE.fips + "[0-9]{9}", zone) for zone in zones)
