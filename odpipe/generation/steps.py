"""The steps from a request to its flows."""

from typing import Any, NoReturn

import numpy as np

from odpipe.area import Flags, Floats
from odpipe.errors import InputError, SettingError
from odpipe.features import FEATURE_NAMES
from odpipe.generation.balancing import BalanceError
from odpipe.generation.estimate import weigh_evidence
from odpipe.generation.evidence import Evidence
from odpipe.generation.external import check_external, with_external
from odpipe.generation.inputs import read_inputs
from odpipe.generation.intervals import Intervals
from odpipe.generation.measured import Profile, setting_of
from odpipe.generation.model_choice import choose_model
from odpipe.generation.request import Request
from odpipe.generation.rounding import round_flows
from odpipe.generation.summary import figures_of, readings, scope, warning
from odpipe.io.flows import EXTERNAL
from odpipe.io.matrix import Flows
from odpipe.io.table import UserTable
from odpipe.models.base import Model


def make_flows(request: Request) -> Flows:
    """Read the request's files, estimate the matrix, and label it with what was used and what to check."""
    area, given, table, columns, synthetic = read_inputs(request)
    if request.external:
        check_external(area, given, table)
    chosen = choose_model(request.model, request.dataset)
    if request.intervals and chosen.measured is None:
        raise SettingError(
            "Intervals are measured for the shipped weights only. Leave out --intervals or --model."
        )
    try:
        matrix, listing, sample, own_mean_cost = weigh_evidence(chosen.model, area, given)
    except BalanceError as error:
        _refuse_totals(error, table, given, request)
    unrounded = matrix.astype(np.float32) if request.intervals and request.integer else matrix
    if request.integer:
        round_flows(matrix, given.districts and given.districts.district)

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
        "evidence": readings(matrix, given, listing, sample),
        "figures": figures,
        "similar": similar,
        "warning": warning(figures, similar, given, own_mean_cost),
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
            unrounded, chosen.measured.curve(profile, setting), external_curve, given, listing
        )
    return Flows(
        zones, lon, lat, {"flow": matrix}, _observed(matrix, given), request.integer, intervals, label
    )


def _ignored(columns: list[str], model: Model[Any]) -> list[str]:
    """A learner reads only the features that its training saw."""
    unread = {*FEATURE_NAMES, "land_area_m2"} - {"population", *model.columns_read}
    return [column for column in columns if column in unread]


def _refuse_totals(error: BalanceError, table: UserTable, given: Evidence, request: Request) -> NoReturn:
    sides = (given.origins, given.destinations)
    unreachable = given.costs is not None and np.isinf(given.costs).any()
    side = sides[error.side == "column"] if error.side in ("row", "column") else None
    causes = [
        *(["the other totals"] if sum(bool(s.column) for s in sides) > bool(side and side.column) else []),
        *(["the observed flows"] if given.observed else []),
        *(["--district-flows"] if given.districts and (given.mean_cost or (side and side.column)) else []),
        *(["the pairs that --costs has no route for"] if unreachable else []),
        *([] if given.diagonal else ["--no-diagonal"]),
        *([] if given.origins.column else ["the zones' population"]),
    ]
    problem = f"cannot be met together with {' and '.join(causes) or 'these zones'}; correct one of them"
    if given.mean_cost:
        unit = "km" if request.costs is None else "the unit of --costs"
        raise InputError(f"--mean-cost {given.mean_cost:g}, in {unit}, {problem}.") from None
    if side and side.column:
        table.refuse(side.column, np.arange(len(table.frame)) == error.index, problem)
    totals = [f"{table.name}, column {s.column!r}," for s in sides if s.totals is not None]
    named = "--district-flows" if given.districts else totals[0] if totals else "--total"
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
    if given.survey:
        described["respondents"] = round(given.survey.respondents.sum())
    if given.districts:
        described["district_pairs"] = int(np.isfinite(given.districts.flows).sum())
    if given.costs is not None:
        described["costs"] = True
    if given.mean_cost:
        described["mean_cost"] = given.mean_cost
    return described if given.diagonal else described | {"diagonal": False}


def _observed(matrix: Floats, given: Evidence) -> Flags:
    observed = np.zeros(matrix.shape, dtype=bool)
    if given.observed:
        observed[given.observed.origin, given.observed.destination] = True
    return observed
