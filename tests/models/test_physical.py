from dataclasses import replace

import numpy as np
import pytest

from odpipe.models.gravity import ExponentialGravity, PowerGravity
from odpipe.models.inputs.pairs import PairGeometry
from odpipe.models.radiation import Radiation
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


def test_radiation_on_three_zones_in_a_row():
    area = make_area(3)
    area.features[:, 0] = [1e6, 2e6, 3e6]
    area = replace(area, distance_m=1000.0 * np.array([[0, 1, 3], [1, 0, 2], [3, 2, 0]]))
    model = Radiation()
    model.restore({"shares": np.array([0.5, 0.2])})
    # From the first zone: 1·2/(1·3) to the second, and 1·3/(3·6) past it to the third, which is 4 to 1.
    assert model.predict(area)[0] == pytest.approx(5e5 * np.array([0.2, 0.8 * 0.8, 0.8 * 0.2]), rel=1e-4)
