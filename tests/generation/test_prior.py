import numpy as np

from odpipe.generation.balancing import balance
from odpipe.generation.evidence import Evidence, Side
from odpipe.generation.prior import prior, second_prior
from odpipe.generation.shipped import load_shipped
from odpipe.metrics import cpc
from tests.support import make_area


def test_it_has_the_first_priors_sums_and_the_pattern_of_a_model_that_knows_the_jobs():
    area, model = make_area(30), load_shipped()
    truth, hidden = area.flows, area.without_flows()
    sums = (truth.sum(axis=1), truth.sum(axis=0))
    first = prior(model, hidden, Evidence())
    second = second_prior(model, hidden, Evidence(), first, truth)
    for axis in (0, 1):
        np.testing.assert_allclose(second.sum(axis=axis), first.sum(axis=axis), rtol=0.01)
    told = prior(model, hidden, Evidence(*map(Side, sums)))
    first, second, told = (balance(matrix, *sums, truth.sum()) for matrix in (first, second, told))
    assert cpc(told, second) > 0.995 > cpc(told, first)
