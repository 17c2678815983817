import json

import numpy as np
import pytest

from odpipe.generation.measured import UNCERTAINTY_FILE, Measured
from odpipe.generation.shipped import WEIGHTS, load_shipped
from odpipe.storage.files import file_digest
from scripts.intervals import binned, county_cases, curve, summarise, trials
from tests.support import make_area

KINDS = ("jobs/small", "jobs/tracts", "jobs/described", "jobs/large", "people/small", "people/large")


def test_the_stored_errors_are_those_of_the_shipped_weights():
    stored = json.loads((WEIGHTS / UNCERTAINTY_FILE).read_bytes())
    assert stored["weights"] == file_digest(WEIGHTS / "state.safetensors"), "run `make weights`"


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_zones_has_intervals_in_every_setting(kind):
    measured = Measured.beside(WEIGHTS)
    settings = [*measured.places[0]["cpc"], "external"]
    assert len(settings) == 8
    assert {f"{kind}/{setting}" for setting in settings} <= measured.intervals.keys()


def test_measuring_gives_what_generating_reads():
    rng = np.random.default_rng(0)
    figures = summarise(
        list(trials(load_shipped(), county_cases([make_area(20, s) for s in range(4)], rng), rng))
    )
    measured = Measured(**figures)
    assert {"jobs/described/both", "jobs/tracts/external"} <= measured.intervals.keys()
    assert all(place["cpc"]["both"] > place["cpc"]["none"] for place in measured.places)


def test_a_curve_finds_known_percentiles():
    rng = np.random.default_rng(0)
    predictions = rng.uniform(10, 200, (12, 40, 40))
    found = curve(
        [binned(flows * rng.uniform(0.5, 1.5, flows.shape), flows, 0, rng) for flows in predictions]
    )
    np.testing.assert_allclose(np.divide(found["low"], found["flow"]), 0.6, atol=0.03)
    np.testing.assert_allclose(np.divide(found["high"], found["flow"]), 1.4, atol=0.03)
