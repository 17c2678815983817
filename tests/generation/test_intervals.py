import numpy as np
import pytest

from odpipe.generation.intervals import measured
from odpipe.generation.shipped import WEIGHTS
from odpipe.models.inputs.merging import merge_tracts
from odpipe.storage.files import file_digest
from scripts.intervals import curve, measure
from tests.support import make_area


def test_the_stored_errors_are_those_of_the_shipped_weights():
    remedy = "run `python -m scripts.intervals`"
    assert measured()["weights"] == file_digest(WEIGHTS / "state.safetensors"), remedy


def test_measuring_covers_every_stored_kind():
    figures = measure([make_area(36, seed) for seed in range(10)])
    assert figures["intervals"].keys() == measured()["intervals"].keys()
    assert figures["cpc"]["features"]["both"] > figures["cpc"]["features"]["none"]


def test_a_curve_finds_known_percentiles():
    rng = np.random.default_rng(0)
    predictions = rng.uniform(10, 200, (12, 40, 40))
    found = curve([(flows * rng.uniform(0.5, 1.5, flows.shape), flows) for flows in predictions])
    np.testing.assert_allclose(np.divide(found["low"], found["flow"]), 0.6, atol=0.03)
    np.testing.assert_allclose(np.divide(found["high"], found["flow"]), 1.4, atol=0.03)


def test_merging_keeps_people_and_flows():
    area = make_area(40)
    merged = merge_tracts(area, 8)
    assert len(merged) == 5
    assert merged.flows.sum() == area.flows.sum()
    assert merged.population.sum() == pytest.approx(area.population.sum())
