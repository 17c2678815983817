from dataclasses import replace

import numpy as np

from odpipe.features import FEATURE_NAMES
from odpipe.models.inputs.zones import Preprocessor
from tests.support import make_area


def with_feature(area, name, value):
    features = area.features.copy()
    features[:, FEATURE_NAMES.index(name)] = value
    return replace(area, features=features)


def test_a_column_that_training_never_saw_is_ignored():
    preprocessor = Preprocessor.fit(
        [with_feature(make_area(9, seed), "poi_office", np.nan) for seed in range(5)]
    )
    area = make_area(7)
    np.testing.assert_array_equal(
        *(preprocessor(with_feature(area, "poi_office", value)) for value in (np.nan, 500))
    )


def test_unknown_is_neither_zero_nor_the_mean():
    areas = [
        with_feature(make_area(9, seed), "median_earnings", [np.nan, 30, 30][seed % 3]) for seed in range(6)
    ]
    preprocessor = Preprocessor.fit(areas)
    unknown, mean = (preprocessor(with_feature(areas[0], "median_earnings", value)) for value in (np.nan, 30))
    assert np.isfinite(unknown).all()
    assert not np.allclose(unknown, mean)
