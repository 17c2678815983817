"""Make the model's matrix fall off with cost as an observed one does."""

from contextlib import suppress

from odpipe.area import Floats
from odpipe.generation.balancing import BalanceError, balance
from odpipe.generation.costs import mean_of
from odpipe.generation.projection import MeanCost

# The relative error that the sums and the mean may keep.
_ROUGHLY = 1e-3


def match_decay(expected: Floats, observed: Floats, log_costs: Floats, rows: Floats, columns: Floats) -> None:
    """Give `expected` these sums and the mean of `log_costs` that `observed` has, in place.

    Sparse flows can have a mean, or sums, that only a matrix with their own zeros has. Those are left unmet.
    """
    mean = mean_of(log_costs, observed)
    for mean_cost in (None, MeanCost(log_costs, mean)) if mean else (None,):
        with suppress(BalanceError):
            balance(expected, rows, columns, float(rows.sum()), _ROUGHLY, mean_cost=mean_cost)
