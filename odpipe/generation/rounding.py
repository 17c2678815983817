"""Controlled rounding: each cell, each row sum, each column sum and the total go to a neighbouring integer.

So a sum that was whole stays as it was. A cell goes up with a chance close to its fraction: rounding to the
nearest would erase the many small flows between far zones, and shorten the mean trip. The draw is seeded.
"""

import numpy as np

from odpipe.area import Flags, Floats, Integers
from odpipe.errors import InputError
from odpipe.generation.projection import membership

# Sums count as whole while their errors add up to less than this. Together they then move no whole commuter.
_MOST_ERROR = 0.1
_SEARCH_SECONDS = 30


class _NoRoundingError(Exception):
    """The cells cannot be rounded to these sums."""


def round_flows(matrix: Floats, district: Integers | None = None) -> Floats:
    """Round float64 flows in place. With each zone's `district`, sums between districts are kept too."""
    if district is None:
        return _round(matrix)
    try:
        matrix[:] = _round_in_stages(matrix, district)
    except _NoRoundingError:
        _round_by_search(matrix, district)
    return matrix


def _round_in_stages(matrix: Floats, district: Integers) -> Floats:
    """The flows between districts, then those from each zone to each district, and then the cells."""
    inside = membership(district, district.max() + 1)
    sent, rounded = matrix @ inside.T, np.empty_like(matrix)
    between = _round(inside @ sent)
    for number in (numbers := np.unique(district)):
        sent[district == number] = _round(sent[district == number].T.copy(), between[number]).T
    for number in numbers:
        rounded[:, district == number] = _round(matrix[:, district == number], sent[:, number])
    return rounded


def _round_by_search(matrix: Floats, district: Integers) -> None:
    """An integer program, for the rare matrix with so few free cells that the stages run into a corner."""
    from scipy.optimize import LinearConstraint, milp

    origin, destination = np.nonzero(matrix % 1)
    fractions, constraints = matrix[origin, destination] % 1, []
    pair = district[origin] * (district.max() + 1) + district[destination]
    for group in (origin, destination, pair, np.zeros_like(origin)):
        members = membership(group, int(group.max()) + 1)
        sums = members @ fractions
        above = np.round(sums + (gap := _gap(sums)))
        constraints.append(LinearConstraint(members, above - (gap > 0), above))
    options = {"time_limit": _SEARCH_SECONDS, "mip_rel_gap": 1}
    found = milp(1 - fractions, constraints=constraints, integrality=1, bounds=(0, 1), options=options)
    if found.x is None:
        raise InputError(
            "No whole flows were found that keep both the totals and --district-flows. Leave out --integer."
        )
    matrix[origin, destination] = np.floor(matrix[origin, destination]) + np.round(found.x)


def _round(matrix: Floats, row_sums: Floats | None = None) -> Floats:
    """In place. Without `row_sums` to reach, a rounding always exists."""
    # A spare row and column make every sum whole.
    fractions = np.zeros((matrix.shape[0] + 1, matrix.shape[1] + 1), dtype=np.float32)
    rows, columns = matrix.sum(axis=1), matrix.sum(axis=0)
    fractions[-1, :-1] = _gap(columns)
    if row_sums is None:
        fractions[:-1, -1], fractions[-1, -1] = _gap(rows), _gap(-rows.sum(keepdims=True)).item()
    for row, cells in enumerate(matrix):
        fractions[row, :-1], cells[:] = np.modf(cells)
    counts = fractions.sum(axis=1, dtype=np.float64).round().astype(np.int64)
    needs = fractions.sum(axis=0, dtype=np.float64).round().astype(np.int64)
    if row_sums is not None:
        counts[:-1] = row_sums - matrix.sum(axis=1)
        counts[-1] = needs.sum() - counts[:-1].sum()
    raised = _draw(fractions, counts, needs)
    for column in np.repeat(np.arange(len(needs)), np.maximum(needs, 0)):
        _pass_one(int(column), fractions, raised, needs)
    matrix += raised[:-1, :-1]
    return matrix


def _gap(sums: Floats) -> Floats:
    """The way up to the next integer, and 0 for the sums that are whole but for the error of balancing."""
    error = np.abs(sums - np.round(sums))
    order, whole = np.argsort(error), np.empty(len(sums), dtype=bool)
    whole[order] = np.cumsum(error[order]) < _MOST_ERROR
    return np.where(whole, 0, np.ceil(sums) - sums)


def _draw(fractions: Floats, counts: Integers, shortfall: Integers) -> Flags:
    """Raise `counts` cells in each row (Rosén's Pareto sampling), favouring the columns that lag.

    What each column gets is taken off its `shortfall`.
    """
    rng = np.random.default_rng(0)
    raised = np.zeros(fractions.shape, dtype=bool)
    to_come = fractions.sum(axis=0, dtype=np.float64)
    for row in rng.permutation(len(fractions)):
        chance = fractions[row].astype(np.float64)
        if count := counts[row]:
            if not 0 < count <= np.count_nonzero(chance):
                raise _NoRoundingError
            luck = rng.uniform(1e-12, 1, len(chance))
            lag = np.maximum(shortfall, 1e-3) / np.maximum(to_come, 1e-3)
            odds = lag * chance / (1 + 1e-12 - chance) * (1 - luck) / luck
            chosen = np.argpartition(odds, -count)[-count:]
            raised[row, chosen] = True
            shortfall[chosen] -= 1
        to_come -= chance
    return raised


def _pass_one(short: int, fractions: Floats, raised: Flags, shortfall: Integers) -> None:
    """Move a unit to the column `short` from one with too many, along the shortest chain of rows."""
    giver_of: dict[int, tuple[int, int]] = {}
    unseen_rows, unseen_columns = (np.ones(size, dtype=bool) for size in raised.shape)
    unseen_columns[short] = False
    queue = [short]
    for taker in queue:
        rows = np.flatnonzero(unseen_rows & ~raised[:, taker] & (fractions[:, taker] > 0))
        unseen_rows[rows] = False
        for row in rows[np.argsort(-fractions[rows, taker])]:
            givers = np.flatnonzero(raised[row] & unseen_columns)
            if len(spare := givers[shortfall[givers] < 0]):
                giver = int(spare[fractions[row, spare].argmin()])
                shortfall[giver] += 1
                shortfall[short] -= 1
                giver_of[giver] = (row, taker)
                while giver != short:
                    link, receiver = giver_of[giver]
                    raised[link, giver], raised[link, receiver] = False, True
                    giver = receiver
                return
            unseen_columns[givers] = False
            giver_of |= dict.fromkeys(givers.tolist(), (row, taker))
            queue += givers.tolist()
    raise _NoRoundingError
