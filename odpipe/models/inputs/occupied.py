"""The zones that take part in commuting."""

import numpy as np

from odpipe.area import Area, Flags, Floats, Integers
from odpipe.features import DEMOGRAPHIC_NAMES


def occupied(area: Area, *counts: Floats | Integers | None) -> Flags:
    """Zones with residents, a point of interest, or any of `counts`, such as jobs. Unknown residents count.

    Nothing tells any other zone from a field. Leaving these out is what makes them change no other flow.
    """
    signs = [area.population != 0, (area.features[:, len(DEMOGRAPHIC_NAMES) :] > 0).any(axis=1)]
    found: Flags = np.any([*signs, *(values > 0 for values in counts if values is not None)], axis=0)
    return found
