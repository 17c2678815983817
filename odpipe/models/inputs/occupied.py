"""The zones that take part in commuting."""

import numpy as np

from odpipe.area import Area, Flags, Floats, Integers
from odpipe.features import DEMOGRAPHIC_NAMES


def occupied(area: Area, *counts: Floats | Integers | None) -> Flags:
    """(N,): the zones with residents, a point of interest, or any of `counts`, such as jobs.

    A zone whose population is unknown counts as occupied. Nothing tells the others from empty land, and
    leaving them out keeps them from changing any other flow.
    """
    signs = [area.population != 0, (area.features[:, len(DEMOGRAPHIC_NAMES) :] > 0).any(axis=1)]
    found: Flags = np.any([*signs, *(values > 0 for values in counts if values is not None)], axis=0)
    return found
