"""A county's flows from those of an earlier year, which say far more than any model of its zones."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import gammaln

from odpipe.area import Area, Floats, Integers
from odpipe.generation.costs import trip_costs
from odpipe.generation.decay import match_decay
from odpipe.generation.estimate import estimate
from odpipe.generation.evidence import Evidence, Side
from odpipe.generation.intervals import Intervals
from odpipe.generation.measured import Profile, setting_of
from odpipe.generation.model_choice import Chosen
from odpipe.generation.summary import figures_of, scope
from odpipe.io.matrix import Flows

# The range in which the gamma distribution's shape is searched. At the top, only the model counts.
_SHAPES = (0.1, 1000)


def from_earlier_year(
    area: Area, earlier: Integers, year: int, chosen: Chosen, *, synthetic: bool = False
) -> Flows:
    """The (N, N) jobs of `year`, their small cells drawn towards a model with the same totals and decay."""
    observed = earlier.astype(float)
    sent, received = observed.sum(axis=1), observed.sum(axis=0)
    given = Evidence(Side(sent), Side(received), float(sent.sum()))
    expected = estimate(chosen.model, area.without_flows(), given)
    match_decay(expected, observed, np.log1p(trip_costs(area, None)), sent, received)
    matrix = _shrunk(observed, expected)
    matrix *= observed.sum() / matrix.sum()
    assert chosen.measured is not None
    # An old matrix is about as far off as the model with today's totals. Its own totals bound nothing.
    curve = chosen.measured.curve(Profile.of(area), setting_of(given))
    label = {
        "generated": True,
        "synthetic": synthetic,
        "counts": area.counts,
        "scope": scope(area, external=False, origin=f"from LODES {year}, not observed in this year"),
        "model": chosen.name,
        "given": {"earlier_year": year},
        "figures": figures_of(matrix, area, Evidence()),
    }
    intervals = Intervals.around(matrix, curve, None, Evidence())
    return Flows(area.zones, area.lon, area.lat, {"flow": matrix}, intervals=intervals, label=label)


def _shrunk(observed: Floats, expected: Floats) -> Floats:
    """The gamma-Poisson posterior mean, with the likeliest shape: the worse the model, the less it counts."""

    def surprise(log_shape: float) -> float:
        shape = np.exp(log_shape)
        cells = gammaln(observed + shape) - (observed + shape) * np.log(expected + shape)
        return float(observed.size * (gammaln(shape) - shape * log_shape) - cells.sum())

    shape = np.exp(minimize_scalar(surprise, bounds=np.log(_SHAPES), options={"xatol": 0.02}).x)
    mean: Floats = expected * (observed + shape) / (expected + shape)
    return mean
