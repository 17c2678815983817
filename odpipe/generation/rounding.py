"""Controlled rounding: each cell, each row sum, each column sum and the total go to a neighbouring integer.

So a sum that was whole stays as it was. A cell goes up with a chance close to its fraction: rounding to the
nearest would erase the many small flows between far zones, and shorten the mean trip. The draw is seeded.
"""

import numpy as np

from odpipe.area import Flags, Floats, Integers


def round_flows(matrix: Floats) -> Floats:
    """Round a float64 matrix in place."""
    size = len(matrix)
    # A spare row and column make every sum whole, and a rounding that keeps whole sums always exists.
    fractions = np.empty((size + 1, size + 1), dtype=np.float32)
    fractions[:-1, -1], fractions[-1, :-1] = _gap(matrix.sum(axis=1)), _gap(matrix.sum(axis=0))
    fractions[-1, -1] = _gap(-matrix.sum(keepdims=True)).item()
    for row, cells in enumerate(matrix):
        fractions[row, :-1], cells[:] = np.modf(cells)
    raised, shortfall = _draw(fractions)
    for column in np.repeat(np.arange(size + 1), np.maximum(shortfall, 0)):
        _pass_one(int(column), fractions, raised, shortfall)
    matrix += raised[:-1, :-1]
    return matrix


def _gap(sums: Floats) -> Floats:
    """The way up to the next integer, and 0 for a sum that is whole but for the error of balancing."""
    whole = np.isclose(sums, np.round(sums), rtol=1e-8, atol=1e-8)
    return np.where(whole, 0, np.ceil(sums) - sums)


def _draw(fractions: Floats) -> tuple[Flags, Integers]:
    """Raise the right number of cells in each row (Rosén's Pareto sampling), favouring columns that lag."""
    rng = np.random.default_rng(0)
    raised = np.zeros(fractions.shape, dtype=bool)
    to_come = fractions.sum(axis=0, dtype=np.float64)
    shortfall = np.round(to_come).astype(np.int64)
    for row in rng.permutation(len(fractions)):
        chance = fractions[row].astype(np.float64)
        if count := round(chance.sum()):
            luck = rng.uniform(1e-12, 1, len(chance))
            lag = np.maximum(shortfall, 1e-3) / np.maximum(to_come, 1e-3)
            odds = lag * chance / (1 + 1e-12 - chance) * (1 - luck) / luck
            chosen = np.argpartition(odds, -count)[-count:]
            raised[row, chosen] = True
            shortfall[chosen] -= 1
        to_come -= chance
    return raised, shortfall


def _pass_one(short: int, fractions: Floats, raised: Flags, shortfall: Integers) -> None:
    """Move a unit to the column `short` from one with too many, along the shortest chain of rows."""
    giver_of: dict[int, tuple[int, int]] = {}
    unseen_rows, unseen_columns = np.ones((2, len(raised)), dtype=bool)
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
    raise AssertionError("whole sums always have a rounding")
