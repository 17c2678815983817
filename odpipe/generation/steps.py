"""The steps from a request to its flows."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import numpy as np

from odpipe.area import Area, Flags, Floats
from odpipe.errors import InputError, SettingError, StoreError
from odpipe.features import FEATURE_NAMES
from odpipe.generation.attributes import read_area, read_population
from odpipe.generation.balancing import BalanceError
from odpipe.generation.counting import parse_counts
from odpipe.generation.estimate import estimate
from odpipe.generation.evidence import Evidence, read_evidence
from odpipe.generation.external import check_external, with_external
from odpipe.generation.intervals import Intervals
from odpipe.generation.measured import Profile, setting_of
from odpipe.generation.model_choice import choose_model
from odpipe.generation.request import Request
from odpipe.generation.rounding import round_flows
from odpipe.generation.summary import figures_of, scope, warning
from odpipe.io.flows import EXTERNAL
from odpipe.io.matrix import Flows
from odpipe.io.table import UserTable
from odpipe.io.zones import read_zones
from odpipe.models.base import Model
from odpipe.states import SAMPLE_STATE


class _Inputs(NamedTuple):
    area: Area
    given: Evidence
    table: UserTable
    columns: list[str]
    synthetic: bool = False


def make_flows(request: Request) -> Flows:
    area, given, table, columns, synthetic = _read(request)
    if request.counts is not None:
        area = replace(area, counts=parse_counts(request.counts))
    if request.external:
        check_external(area, given, table)
    chosen = choose_model(request.model, request.dataset)
    if request.intervals and chosen.measured is None:
        raise SettingError(
            "Intervals are measured for the shipped weights only. Leave out --intervals or --model."
        )
    try:
        matrix = estimate(chosen.model, area, given)
    except BalanceError as error:
        _refuse_totals(error, table, given)
    unrounded = matrix.astype(np.float32) if request.intervals and request.integer else matrix
    if request.integer:
        round_flows(matrix)

    profile, setting = Profile.of(area), setting_of(given)
    figures = figures_of(matrix, area, given)
    similar = chosen.measured.similar(profile, setting) if chosen.measured else []
    ignored = _ignored(columns, chosen.model)
    label = {
        "generated": True,
        "synthetic": synthetic or chosen.synthetic,
        "counts": area.counts,
        "scope": scope(area, external=request.external),
        "model": chosen.name,
        "features": [column for column in columns if column not in ignored],
        "ignored": ignored,
        "given": _describe(request, given),
        "figures": figures,
        "similar": similar,
        "warning": warning(figures, similar, given),
    }

    zones, lon, lat = area.zones, area.lon, area.lat
    if request.external:
        zones, lon, lat = (*zones, EXTERNAL), np.r_[lon, np.nan], np.r_[lat, np.nan]
        same, matrix = unrounded is matrix, with_external(matrix, given)
        unrounded = matrix if same else with_external(unrounded, given)
    intervals = None
    if request.intervals and chosen.measured:
        external_curve = chosen.measured.curve(profile, EXTERNAL) if request.external else None
        intervals = Intervals.around(
            unrounded, chosen.measured.curve(profile, setting), external_curve, given
        )
    return Flows(zones, lon, lat, matrix, _observed(matrix, given), request.integer, intervals, label)


def _ignored(columns: list[str], model: Model[Any]) -> list[str]:
    """A learner reads only the features that its training saw."""
    unread = {*FEATURE_NAMES, "land_area_m2"} - {"population", *model.columns_read}
    return [column for column in columns if column in unread]


def input_paths(request: Request) -> list[Path]:
    """The files that a request reads. A county's `od` counts even if absent: nothing may pose as it."""
    paths = [Path(path) for path in (request.zones, request.observed) if isinstance(path, str | os.PathLike)]
    if request.county is not None:
        from odpipe.settings import load_settings
        from odpipe.storage.schemas import SCHEMAS
        from odpipe.storage.store import Store, area_name

        store = Store(load_settings(dataset=request.dataset).dataset_dir)
        paths += [store.path(name, area_name(request.county)) for name in SCHEMAS]
    return paths


def _read(request: Request) -> _Inputs:
    if (request.zones is None) == (request.county is None):
        raise InputError("Give either a file of zones or --county.")
    if request.county is not None:
        from odpipe.storage.store import load_area

        return _stored(load_area(request.county, request.dataset), request)
    if isinstance(request.zones, Area):
        return _stored(request.zones, request)
    zones = read_zones(request.zones, request.id, crs=request.crs, layer=request.layer)
    people = read_population(zones.table, request.population)
    given = read_evidence(zones.table, zones.ids, request, people)
    area, columns = read_area(zones, people, given)
    if people is not None:
        columns.insert(0, request.population or "population")
    return _Inputs(area, given, zones.table, columns, _is_sample(zones.ids))


def _stored(area: Area, request: Request) -> _Inputs:
    if request.population not in (None, "population"):
        raise InputError(f"{area.id} has its own population. Leave out --population.")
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
    given = read_evidence(table, area.zones, request, area.population)
    return _Inputs(area.without_flows(), given, table, known, _is_sample(area.zones))


def _is_sample(zones: tuple[str, ...]) -> bool:
    """Tracts of the synthetic state are known by their ids, wherever they were copied to."""
    return all(re.fullmatch(SAMPLE_STATE.fips + "[0-9]{9}", zone) for zone in zones)


def _refuse_totals(error: BalanceError, table: UserTable, given: Evidence) -> NoReturn:
    sides = (given.origins, given.destinations)
    side = sides[error.side == "column"]
    causes = [
        *(["the other totals"] if all(side.column for side in sides) else []),
        *(["the observed flows"] if given.observed else []),
        *([] if given.diagonal else ["--no-diagonal"]),
        *([] if given.origins.column else ["the zones' population"]),
    ]
    problem = f"cannot be met together with {' and '.join(causes)}; correct one of them"
    if side.column:
        table.refuse(side.column, np.arange(len(table.frame)) == error.index, problem)
    named = next(
        (f"{table.name}, column {side.column!r}," for side in sides if side.totals is not None), "--total"
    )
    raise InputError(f"{named} {problem}.") from None


def _describe(request: Request, given: Evidence) -> dict[str, object]:
    columns = {
        "origin_totals": request.origin_totals,
        "destination_totals": request.destination_totals,
        "workers": given.origins.bounds_column,
        "jobs": given.destinations.bounds_column,
    }
    described: dict[str, object] = {name: column for name, column in columns.items() if column}
    if request.total is not None:
        described["total"] = given.total
    if given.observed:
        described["observed_pairs"] = len(given.observed.flow)
    return described if given.diagonal else described | {"diagonal": False}


def _observed(matrix: Floats, given: Evidence) -> Flags:
    observed = np.zeros(matrix.shape, dtype=bool)
    if given.observed:
        observed[given.observed.origin, given.observed.destination] = True
    return observed
