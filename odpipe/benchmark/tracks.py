"""What a model is told of an area in each track of the benchmark.

In the main track it gets all features and no flows. With both totals, it also gets the row sums and the
column sums of the true matrix. With population only, it is fitted anew and scored with no other feature.
"""

from dataclasses import replace

import numpy as np

from odpipe.area import Area, Floats
from odpipe.features import FEATURE_NAMES
from odpipe.generation.balancing import balance

# IPF cannot fill a row or a column of zeros, which a model that clips its flows may predict.
_SMALLEST_FLOW = 1e-6
_TOLERANCE = 1e-8


def with_population_only(area: Area) -> Area:
    """The area with no other feature. Zones keep their places and sizes, which every map gives."""
    return replace(area, features=np.where(np.array(FEATURE_NAMES) == "population", area.features, np.nan))


def unanswered(area: Area) -> Area:
    """The area as a model gets it. Counts of workers and jobs go too: they are often the flows' own sums."""
    return replace(area, flows=None, workers=None, jobs=None)


def totals_of(area: Area) -> tuple[Floats, Floats]:
    """The commuters who live in each zone, and those who work in it."""
    return area.known_flows.sum(1, dtype=np.float64), area.known_flows.sum(0, dtype=np.float64)


def balanced(prediction: Floats, area: Area) -> Floats:
    """A copy of `prediction`, scaled by IPF to the true row sums and column sums."""
    rows, columns = totals_of(area)
    seed = np.maximum(prediction, _SMALLEST_FLOW, dtype=np.float64)
    return balance(seed, rows, columns, float(rows.sum()), _TOLERANCE)
