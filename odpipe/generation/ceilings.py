"""A negative binomial count against the ceilings of a listing, from tables: the exact functions are slow."""

import numpy as np
from scipy.special import betainc

from odpipe.area import Floats, Integers
from odpipe.generation.listing import Listing

_STEP = 0.05
# The tables' columns, as log(mean / ceiling). Their rows are the logs of the ceilings, in the same steps.
_EXCESS = np.arange(-20, 6, _STEP)
_TINY = 1e-300


class Ceilings:
    """Methods take finite ceilings of the listing, or its smallest flow."""

    def __init__(self, listing: Listing, shape: float) -> None:
        ceilings = np.r_[listing.from_origin, listing.to_destination, listing.least]
        self._least = listing.least
        ceiling = (
            self._least
            * np.exp(_STEP * np.arange(self._row(ceilings[np.isfinite(ceilings)]).max() + 1))[:, None]
        )
        mean = ceiling * np.exp(_EXCESS)
        below = np.maximum(betainc(shape, ceiling, shape / (shape + mean)), _TINY)
        self._log_below = np.log(below)
        self._log_above = np.log(np.maximum(betainc(ceiling, shape, mean / (shape + mean)), _TINY))
        self._share_kept = betainc(shape + 1, np.maximum(ceiling - 1, 1e-12), shape / (shape + mean)) / below

    def _row(self, ceiling: Floats) -> Integers:
        row: Integers = np.round(np.log(ceiling / self._least) / _STEP).astype(int)
        return row

    def _look_up(self, table: Floats, log_mean: Floats, ceiling: Floats) -> tuple[Floats, Floats]:
        """The table's values, which go on straight beyond its ends, and their slopes."""
        place = (log_mean - np.log(ceiling) - _EXCESS[0]) / _STEP
        left = np.clip(place, 0, len(_EXCESS) - 2).astype(int)
        cell = self._row(ceiling) * len(_EXCESS) + left
        value = table.take(cell)
        rise = table.take(cell + 1) - value
        return value + rise * (place - left), rise / _STEP

    def log_below(self, log_mean: Floats, ceiling: Floats) -> tuple[Floats, Floats]:
        """The log of the chance of a count below the ceiling, and its slope in `log_mean`."""
        return self._look_up(self._log_below, log_mean, ceiling)

    def log_above(self, log_mean: Floats, ceiling: Floats) -> tuple[Floats, Floats]:
        """The same, of a count at the ceiling or above."""
        return self._look_up(self._log_above, log_mean, ceiling)

    def mean_below(self, mean: Floats, ceiling: Floats) -> Floats:
        """The mean of a count that is known to be below its ceiling."""
        nearby = np.clip(mean, ceiling * np.exp(_EXCESS[0]), ceiling * np.exp(_EXCESS[-1]))
        share = self._look_up(self._share_kept, np.log(nearby), ceiling)[0]
        flows: Floats = np.where(ceiling > 1, np.minimum(mean, nearby) * share, 0)
        return flows
