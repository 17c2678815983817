"""The zones' totals, workers and jobs, read from their table and checked against each other."""

import math

import numpy as np

from odpipe.area import Floats
from odpipe.errors import InputError
from odpipe.generation.evidence import SLACK, Evidence, Side
from odpipe.generation.request import Request
from odpipe.io.table import UserTable

# Counts from other years or sources leave some zones with more workers than residents, but not this many.
_MOST_SURPLUS_WORKERS = 0.2


def read_totals(table: UserTable, request: Request, people: Floats | None) -> Evidence:
    """`people` are the zones' residents, if they are known."""
    workers = _bounds_column(table, "workers", request.workers, request.origin_totals, request)
    jobs = _bounds_column(table, "jobs", request.jobs, request.destination_totals, request)
    origins = _side(table, request.origin_totals, workers, people, request.integer)
    destinations = _side(table, request.destination_totals, jobs, people, request.integer)
    _refuse_surplus_workers(table, origins, people)
    total = _total(table, (origins, destinations), request)
    origins, destinations = (_scaled(side, total) for side in (origins, destinations))
    given = Evidence(origins, destinations, total, diagonal=request.diagonal)
    if not request.diagonal:
        _refuse_self_supply(table, given)
    return given


def _bounds_column(
    table: UserTable, name: str, chosen: str | bool | None, totals: str | None, request: Request
) -> str | None:
    """A column called `name` serves unasked, unless exact totals leave it nothing to say."""
    if isinstance(chosen, str):
        return chosen
    if chosen is not None:
        return name if chosen else None
    useful = (totals is None or request.external) and table.find(name) is not None
    return name if useful and not np.isnan(table.counts(name, allow_empty=True)).all() else None


def _bounds(table: UserTable, column: str, people: Floats | None) -> tuple[Floats, int]:
    """The counts, and how many were empty. Those get the median count per resident."""
    counts = table.counts(column, allow_empty=people is not None)
    empty = np.isnan(counts)
    if people is None or not empty.any():
        return counts, 0
    known = ~empty & (people > 0)
    if known.sum() < empty.sum():
        table.refuse(column, empty, "is empty, as in most rows; give a number, and 0 where there are none")
    guess = np.nan_to_num(people) * np.median(counts[known] / people[known])
    return np.where(empty, guess, counts), int(empty.sum())


def _refuse_surplus_workers(table: UserTable, origins: Side, people: Floats | None) -> None:
    if origins.bounds is None or people is None:
        return
    surplus = np.fmax(origins.bounds - people, 0)
    if (share := surplus.sum() / (origins.bounds.sum() or 1)) > _MOST_SURPLUS_WORKERS:
        problem = (
            f"is more than the zone's residents; such surpluses are {share:.0%} of all workers. Give the "
            "employed people who live in each zone, or use --no-workers"
        )
        table.refuse(origins.bounds_column, surplus > 0, problem)


def _side(
    table: UserTable,
    totals_column: str | None,
    bounds_column: str | None,
    people: Floats | None,
    integer: bool,
) -> Side:
    side = Side()
    if bounds_column is not None:
        bounds, filled = _bounds(table, bounds_column, people)
        side = Side(None, np.floor(bounds) if integer else bounds, bounds_column, bounds_column, filled)
    if totals_column is None:
        return side
    totals = table.counts(totals_column)
    table.refuse(
        totals_column,
        (totals % 1 != 0) & integer,
        "is not a whole number, so --integer cannot keep it; round the column",
    )
    if side.bounds is not None:
        excess = totals > table.counts(side.bounds_column, allow_empty=True)
        table.refuse(totals_column, excess, f"is more than {bounds_column!r}, which includes it")
        side = side._replace(bounds=np.maximum(side.bounds, totals))
    return side._replace(totals=totals, column=totals_column)


def _total(table: UserTable, sides: tuple[Side, Side], request: Request) -> float | None:
    claims = {f"{s.column!r} adds up to": float(s.totals.sum()) for s in sides if s.totals is not None}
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
                f"{table.name}: {first} {total:,.12g}, but {side.bounds_column!r} has room for only "
                f"{side.bounds.sum():,.12g}. Lower the first, raise the second, or leave it out with "
                f"--no-{'workers' if side is sides[0] else 'jobs'}."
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
