import numpy as np
import pytest

from odpipe.models.inputs.pair_tables import sample_pairs
from tests.support import make_area


@pytest.mark.parametrize("size", [1, 5, 60])
def test_sampled_pairs_are_distinct_and_stand_for_all_pairs(size):
    area, rng = make_area(size), np.random.default_rng(0)
    samples = [sample_pairs(area, 200, rng) for _ in range(100)]
    assert len(set(zip(*samples[0][:2], strict=True))) == min(200, size**2)
    assert np.mean([pairs.weight @ pairs.flow for pairs in samples]) == pytest.approx(
        area.flows.sum(), rel=0.05
    )
