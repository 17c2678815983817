from dataclasses import replace

import numpy as np
import pytest

from odpipe.models.gravity import ExponentialGravity, PowerGravity
from odpipe.models.inputs.pairs import PairGeometry
from tests.support import make_area


@pytest.mark.parametrize(
    ("model_type", "decay"),
    [(PowerGravity, lambda m: m**-1.5), (ExponentialGravity, lambda m: np.exp(-1.5 * m / 1e4))],
)
def test_gravity_recovers_its_parameters(model_type, decay):
    def obeying(area):
        zones, mass = np.arange(len(area)), (area.population + 1) / 4000
        pull = mass**0.7 * decay(PairGeometry(area).trip_m(zones[:, None], zones))
        return replace(area, flows=900 * mass[:, None] ** 1.1 * pull / pull.sum(axis=1, keepdims=True))

    model = model_type()
    model.fit([obeying(make_area(5 + seed, seed)) for seed in range(8)], [])
    assert model.parameters == pytest.approx([np.log(900), 1.1, 0.7, -1.5], abs=0.01)
