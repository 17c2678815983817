"""The models as the paper has them."""

from dataclasses import replace

import numpy as np
import pytest

from odpipe.models import registry
from odpipe.models.gravity import GravityConfig, PowerGravity
from odpipe.models.inputs.pairs import PairGeometry
from odpipe.models.inputs.zones import Preprocessor
from tests.support import make_area

AREAS = [make_area(4 + seed, seed) for seed in range(8)]


@pytest.mark.parametrize("name", registry.select([], "paper"))
def test_it_fits_saves_and_reads_only_the_features_and_the_distance(name, tmp_path):
    entry = registry.find(name)
    config = entry.config({"steps": 4} if entry.neural else {}, schedule="short", protocol="paper")
    model = entry.model_type()(config)
    model.fit(AREAS[:6], AREAS[6:])
    model.save(tmp_path)
    area = make_area(9, 99).without_flows()
    prediction = model.predict(area)
    assert np.isfinite(prediction).all()
    assert prediction.min() >= 0
    other_sizes = replace(area, land_area_m2=area.land_area_m2 * 9)
    np.testing.assert_allclose(registry.load_fit(tmp_path).predict(other_sizes), prediction, rtol=1e-6)


def test_raw_features_run_from_minus_one_to_one():
    preprocessor = Preprocessor.fit(AREAS, ["raw_features"], "min_max")
    raw, scaled = (np.vstack([get(area) for area in AREAS]) for get in (lambda a: a.features, preprocessor))
    np.testing.assert_allclose(scaled, 2 * (raw - raw.min(0)) / np.ptp(raw, axis=0) - 1, atol=1e-5)


def test_unconstrained_gravity_recovers_its_own_law():
    def law(area):
        zones = np.arange(len(area))
        mass = (area.population + 1) / 4000
        return 900 * np.outer(mass**0.8, mass**0.6) * PairGeometry(area).trip_m(zones[:, None], zones) ** -0.4

    model = PowerGravity(GravityConfig(constrained=False, squared_error=True))
    model.fit([replace(area, flows=law(area)) for area in AREAS], [])
    np.testing.assert_allclose(model.predict(make_area(30)), law(make_area(30)), rtol=0.01)
