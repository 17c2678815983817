from dataclasses import replace

import numpy as np
import pytest

from odpipe.models.nn import batching
from odpipe.models.wedan import Wedan, WedanConfig, laplacian_encodings
from tests.support import make_area


@pytest.fixture(scope="module")
def wedan():
    model = Wedan(WedanConfig(steps=10, checks=1, sampling_steps=3, samples=3, antithetic=False))
    model.fit([make_area(8, seed) for seed in range(3)], [make_area(5)])
    return model


def test_a_prediction_is_the_mean_of_single_samples_that_differ(wedan):
    area = make_area(9).without_flows()
    samples = wedan.sample(area, 3)
    assert samples.shape == (3, 9, 9)
    assert not np.allclose(samples[0], samples[1])
    np.testing.assert_allclose(samples.mean(axis=0), wedan.predict(area), rtol=1e-5)


def test_antithetic_samples_cancel_most_of_the_sampling_noise(wedan):
    def spread(antithetic):
        predictions = []
        for seed in range(8):
            model = Wedan(replace(wedan.config, samples=2, antithetic=antithetic), seed)
            model.restore(wedan.state())
            predictions.append(model.predict(make_area(9).without_flows()))
        return np.log1p(predictions).std(axis=0).mean()

    assert spread(antithetic=True) < 0.6 * spread(antithetic=False)


def test_blocks_of_rows_do_not_change_the_result(wedan, monkeypatch):
    area = make_area(20).without_flows()
    whole = wedan.predict(area)
    monkeypatch.setitem(batching._CELLS_PER_BLOCK, "cpu", 200)
    monkeypatch.setattr(batching, "_MAX_CELLS_KEPT", 0)
    np.testing.assert_allclose(wedan.predict(area), whole, rtol=1e-3, atol=1e-3)


def test_laplacian_encodings_are_orthogonal_and_padded():
    encodings = laplacian_encodings(make_area(5), 8)
    np.testing.assert_allclose(encodings.T @ encodings / 5, np.diag([1] * 4 + [0] * 4), atol=1e-5)
