from dataclasses import replace

import numpy as np
import pytest

from odpipe.models.radiation import Radiation
from tests.support import make_area


def test_radiation_on_three_zones_in_a_row():
    area = make_area(3)
    area.features[:, 0] = [1e6, 2e6, 3e6]
    area = replace(area, distance_m=1000.0 * np.array([[0, 1, 3], [1, 0, 2], [3, 2, 0]]))
    model = Radiation()
    model.restore({"shares": np.array([0.5, 0.2])})
    # From the first zone: 1·2/(1·3) to the second, and 1·3/(3·6) past it to the third, which is 4 to 1.
    assert model.predict(area)[0] == pytest.approx(5e5 * np.array([0.2, 0.8 * 0.8, 0.8 * 0.2]), rel=1e-4)
