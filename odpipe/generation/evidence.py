"""What a user knows about the flows: totals, upper bounds and observed pairs, checked against each other."""

import math
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from odpipe.area import Floats, Integers
from odpipe.errors import InputError
from odpipe.generation.request import Request
from odpipe.io.flows import bare_id, read_flows
from odpipe.io.table import UserTable

# Sums of decimals differ in their last digits; a real difference is larger.
SLACK = 1e-9


class Side(NamedTuple):
    """Knowledge of the row sums, or of the column sums. `column` is the user's name for `limits`."""

    totals: Floats | None = None
    bounds: Floats | None = None
    column: str = ""

    @property
    def limits(self) -> Floats | None:
        return self.bounds if self.totals is None else self.totals


class Observed(NamedTuple):
    origin: Integers
    destination: Integers
    flow: Floats


@dataclass(frozen=True, eq=False)
class Evidence:
    """`total` is set whenever either side has totals."""

    origins: Side = field(default_factory=Side)
    destinations: Side = field(default_factory=Side)
    total: float | None = None
    observed: Observed | None = None
    diagonal: bool = True


def read_evidence(table: UserTable, zones: tuple[str, ...], request: Request) -> Evidence:
    origins = _side(table, request.origin_totals, request.workers, request.integer)
    destinations = _side(table, request.destination_totals, request.jobs, request.integer)
    total = _total(table, (origins, destinations), request)
    origins, destinations = (_scaled(side, total) for side in (origins, destinations))
    given = Evidence(origins, destinations, total, diagonal=request.diagonal)
    if not request.diagonal:
        _refuse_self_supply(table, given)
    if request.observed is not None:
        given = replace(given, observed=_observed(table, zones, request))
        _refuse_excess(table, given)
    return given


def _side(table: UserTable, totals_column: str | None, bounds_column: str | None, integer: bool) -> Side:
    bounds = None if bounds_column is None else table.counts(bounds_column)
    if integer and bounds is not None:
        bounds = np.floor(bounds)
    if totals_column is None:
        return Side(None, bounds, bounds_column or "")
    totals = table.counts(totals_column)
    table.refuse(
        totals_column,
        (totals % 1 != 0) & integer,
        "is not a whole number, so --integer cannot keep it; round the column",
    )
    if bounds is not None:
        table.refuse(totals_column, totals > bounds, f"is more than {bounds_column!r}, which includes it")
    return Side(totals, bounds, totals_column)


def _total(table: UserTable, sides: tuple[Side, Side], request: Request) -> float | None:
    claims = {f"{side.column!r} adds up to": side.totals.sum() for side in sides if side.totals is not None}
    if request.total is not None:
        if not 0 <= request.total < math.inf or (request.integer and request.total % 1):
            kind = "a whole number" if request.integer else "a number"
            raise InputError(f"--total is {request.total}. Give {kind}, 0 or more.")
        claims["--total is"] = request.total
    if not claims:
        return None
    (first, total), *others = claims.items()
    for other, value in others:
        if not math.isclose(total, value, rel_tol=SLACK):
            raise InputError(
                f"{table.name}: {first} {total:,.12g} but {other} {value:,.12g}, and both count the same "
                "commuters. Scale one of them; counts that include commuters across the area's edge go "
                "to --workers and --jobs."
            )
    for side in sides:
        if side.bounds is not None and side.bounds.sum() < total * (1 - SLACK):
            raise InputError(
                f"{table.name}: {first} {total:,.12g}, but {side.column!r} has room for only "
                f"{side.bounds.sum():,.12g}. Lower the first or raise the second."
            )
    return float(total)


def _scaled(side: Side, total: float | None) -> Side:
    """Close the gap that `SLACK` allows."""
    if side.limits is None or not total or (side.totals is None and side.limits.sum() >= total):
        return side
    limits = side.limits * (total / side.limits.sum())
    return side._replace(bounds=limits) if side.totals is None else side._replace(totals=limits)


def _refuse_self_supply(table: UserTable, given: Evidence) -> None:
    """Without the diagonal, the other zones must take all of a zone's commuters, and fill all its jobs."""
    for side, other in ((given.origins, given.destinations), (given.destinations, given.origins)):
        if side.totals is not None and other.limits is not None:
            table.refuse(
                side.column,
                side.totals > other.limits.sum() * (1 + SLACK) - other.limits,
                f"is more than {other.column!r} of all other zones, so it cannot be met with --no-diagonal",
            )


def _observed(table: UserTable, zones: tuple[str, ...], request: Request) -> Observed | None:
    assert request.observed is not None
    flows = read_flows(request.observed, "The table of observed flows")
    origin, destination = flows.positions(pd.Index(zones))
    for column, ids, position in (("origin", flows[0], origin), ("destination", flows[1], destination)):
        if (unknown := position < 0).any():
            twin = {bare_id(zone): zone for zone in zones}.get(bare_id(ids[unknown.argmax()]))
            remedy = f"write it as {twin!r}" if twin else "correct it or delete the row"
            flows.source.refuse(column, unknown, f"is not among the zones; {remedy}")
    flows.source.refuse(
        "flow",
        (origin == destination) & (flows.flow > 0) & (not request.diagonal),
        "is a flow inside a zone, which --no-diagonal rules out",
    )
    return Observed(origin, destination, flows.flow) if len(flows.flow) else None


def _refuse_excess(table: UserTable, given: Evidence) -> None:
    if given.observed is None:
        return
    origin, destination, flow = given.observed
    for side, zone, word in ((given.origins, origin, "from"), (given.destinations, destination, "to")):
        if side.limits is not None:
            seen = np.bincount(zone, flow, len(side.limits))
            excess = seen > side.limits * (1 + SLACK)
            problem = f"is less than the {seen[excess.argmax()]:,.12g} observed {word} this zone"
            table.refuse(side.column, excess, f"{problem}; correct one of them")
    if given.total is not None and flow.sum() > given.total * (1 + SLACK):
        raise InputError(
            f"The observed flows add up to {flow.sum():,.12g}, more than --total {given.total:,.12g}. "
            "Correct one of them."
        )
