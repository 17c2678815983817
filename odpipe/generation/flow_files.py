"""Evidence from files of pairs: observed flows, a survey, flows between districts, and a skim."""

import math
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from odpipe.area import Area, Flags, Floats
from odpipe.errors import InputError
from odpipe.generation.evidence import SLACK, Evidence, Pairs, Survey
from odpipe.generation.list_defects import in_steps, zeros_are_suppressed
from odpipe.generation.listing import KINDS, RANDOM
from odpipe.generation.pair_files import PairFiles
from odpipe.generation.projection import DistrictFlows, sums_by
from odpipe.generation.request import Request
from odpipe.io.choices import choose
from odpipe.io.flows import FlowSource, FlowTable
from odpipe.io.numbering import is_external
from odpipe.io.table import UserTable, header_key

# Under these names, a row of a survey is a pair's sum rather than one respondent.
_SUMS = ("flow", "count", "trips")


def with_flow_files(given: Evidence, area: Area, table: UserTable, request: Request) -> Evidence:
    """Add all that the request names to the totals that are `given`, and refuse what contradicts them."""
    _check_options(request)
    kind = None if request.observed_kind is None else choose("--observed-kind", request.observed_kind, KINDS)
    files, districts, answers, listed = PairFiles(request.columns), None, None, None
    if request.district_flows is not None:
        districts = files.flows(request.district_flows, "The district flows")
    if request.survey is not None:
        answers = files.survey(request.survey, "The survey")
    if request.observed is not None:
        listed = _read_observed(request.observed, files)
    costs = None if request.costs is None else files.costs(request.costs, area)
    files.check_columns()

    given = replace(given, observed_kind=kind, costs=costs, mean_cost=request.mean_cost)
    if districts:
        given = _with_districts(given, districts, table, request)
    if answers:
        given = replace(given, survey=_survey(answers, area, table, given))
    if listed:
        observed = _observed(listed, area, table, given)
        if observed and kind != RANDOM and zeros_are_suppressed(observed):
            given = replace(given, suppressed_zeros=int((observed.flow == 0).sum()))
            observed = observed.where(observed.flow > 0)
        given = replace(given, observed=observed)
    return given


def _check_options(request: Request) -> None:
    if request.district is not None and request.district_flows is None:
        raise InputError("--district needs --district-flows, a file of the flows between these districts.")
    if request.observed_kind is not None and request.observed is None:
        raise InputError("--observed-kind describes the file of --observed, and there is none.")
    if request.mean_cost is not None and not 0 < request.mean_cost < math.inf:
        raise InputError(f"--mean-cost is {request.mean_cost}. Give a number above 0.")


def _inside(flows: FlowTable, zones: Collection[str], zones_name: str) -> tuple[Pairs, UserTable]:
    """The rows between `zones`, and their source. Rows of an external zone are about other commuters."""
    kept = np.ones(len(flows.flow), dtype=bool)
    for end in (flows.origin, flows.destination):
        outside = [is_external(zone) and zone not in zones for zone in end.categories]
        kept &= ~np.array(outside, dtype=bool)[end.codes]
    flows = flows.take(kept)
    return Pairs(*flows.locate(zones, zones_name), flows.flow), flows.source


def _read_observed(source: FlowSource, files: PairFiles) -> FlowTable:
    name = "The table of observed flows"
    try:
        return files.flows(source, name)
    except InputError as error:
        try:
            files.survey(source, name)
        except InputError:
            raise error from None
        raise InputError(f"{error} If its rows are respondents, give it to --survey.") from None


def _observed(flows: FlowTable, area: Area, table: UserTable, given: Evidence) -> Pairs | None:
    observed, source = _inside(flows, area.zones, table.name)
    origin, destination, flow = observed
    if not given.diagonal:
        problem = "is a flow inside a zone, which --no-diagonal rules out"
        source.refuse("flow", (origin == destination) & (flow > 0), problem)
    if given.costs is not None:
        problem = "is a flow between zones that --costs has no route for; give the pair a cost"
        source.refuse("flow", np.isinf(given.costs[origin, destination]) & (flow > 0), problem)
    for side, zone, word in ((given.origins, origin, "from"), (given.destinations, destination, "to")):
        if side.limits is not None:
            seen = np.bincount(zone, flow, len(side.limits))
            excess = seen > side.limits * (1 + SLACK)
            problem = f"is less than the {seen[excess.argmax()]:,.12g} observed {word} this zone"
            table.refuse(side.column, excess, f"{problem}; correct one, or give a sample to --survey")
    if given.districts:
        pair, between = given.districts.pair_of(origin, destination), given.districts.flows
        excess = np.bincount(pair, flow, between.size) > between.ravel() * (1 + SLACK)
        problem = "and the other observed flows of its districts exceed --district-flows; correct one of them"
        source.refuse("flow", excess[pair] & (flow > 0), problem)
    if given.total is not None and flow.sum() > given.total * (1 + SLACK):
        raise InputError(
            f"The observed flows add up to {flow.sum():,.12g}, more than --total {given.total:,.12g}. "
            "Correct one of them, or give a sample to --survey."
        )
    return observed if len(flow) else None


def _survey(answers: FlowTable, area: Area, table: UserTable, given: Evidence) -> Survey:
    """Respondents whom the matrix leaves out are left out too."""
    (origin, destination, weight), source = _inside(answers, area.zones, table.name)
    kept = (weight > 0) & ((origin != destination) | given.diagonal)
    if given.costs is not None:
        kept &= ~np.isinf(given.costs[origin, destination])
    if not kept.any():
        raise InputError(f"{source.name} has no respondent who commutes between these zones.")
    pairs = Pairs(origin[kept], destination[kept], weight[kept])
    respondents = np.ones(len(pairs.flow))
    if len(np.unique(pairs.origin.astype(np.int64) * len(area) + pairs.destination)) == len(pairs.flow):
        # Summed by pair, most of the smaller sums are still one respondent's.
        if in_steps(pairs.flow):
            respondents = np.round(pairs.flow / pairs.flow.min())
        elif header_key(source.aliases.get("flow", "flow")) in _SUMS:
            respondents = np.maximum(np.round(pairs.flow / np.quantile(pairs.flow, 0.25)), 1)
    return Survey(pairs, respondents)


def _with_districts(given: Evidence, flows: FlowTable, table: UserTable, request: Request) -> Evidence:
    column = request.district or "district"
    names = table.ids(column, option="--district")
    (origin, destination, flow), source = _inside(flows, names.categories, f"the column {column!r}")
    if not len(flow):
        raise InputError(f"{source.name} has no flows between the districts of {column!r}.")
    if request.integer:
        source.refuse("flow", flow % 1 != 0, "is not a whole number, so --integer cannot keep it; round it")
    between = np.full((len(names.categories),) * 2, np.nan)
    between[origin, destination] = flow
    district, total = names.codes.astype(np.int64), given.total
    if not given.diagonal:
        alone = np.bincount(district) == 1
        problem = "is inside a district of one zone, which --no-diagonal rules out"
        source.refuse("flow", (origin == destination) & alone[origin] & (flow > 0), problem)

    sides = ((given.origins, between, "from", "workers"), (given.destinations, between.T, "to", "jobs"))
    for side, rows, word, bound in sides:
        if side.limits is not None:
            listed, room = np.nansum(rows, axis=1), sums_by(district, side.limits)
            exact = np.isfinite(rows).all(axis=1) & (side.totals is not None)
            if (wrong := _differ(listed, room, exact)).any():
                first = wrong.argmax()
                remedy = "" if side.totals is not None else f", or leave the column out with --no-{bound}"
                raise InputError(
                    f"{source.name} has {listed[first]:,.12g} commuters {word} the district "
                    f"{names.categories[first]!r}, but {side.column!r} adds up to {room[first]:,.12g} "
                    f"there. Correct one of them{remedy}."
                )
    complete = np.isfinite(between).all()
    if total is not None and _differ(flow.sum(keepdims=True), total, complete):
        raise InputError(
            f"{source.name} adds up to {flow.sum():,.12g}, but --total is {total:,.12g}. Correct one of them."
        )
    total = float(flow.sum()) if complete and total is None else total
    return replace(given, districts=DistrictFlows(district, between), total=total)


def _differ(listed: Floats, room: Floats | float, exact: Flags | np.bool_) -> Flags:
    """Whether flows exceed their room or, where they must be `exact`, fall short of it."""
    wrong: Flags = (listed > room * (1 + SLACK)) | (exact & (listed < room * (1 - SLACK)))
    return wrong
