from dataclasses import replace

import numpy as np

from odpipe.models.inputs.pairs import PairGeometry
from tests.support import make_area


def test_ties_in_distance_share_a_rank():
    area = make_area(3)
    area = replace(area, distance_m=np.array([[0, 5, 5], [5, 0, 9], [5, 9, 0]], dtype=np.float32))
    zones, people = PairGeometry(area).nearer
    assert zones.tolist() == [[0, 1, 1], [1, 0, 2], [1, 2, 0]]
    assert people[1].tolist() == [area.population[1], 0, area.population[:2].sum()]
