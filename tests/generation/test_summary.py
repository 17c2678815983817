import numpy as np
import pytest

import odpipe
from odpipe.generation.summary import describe
from odpipe.io.zones import read_zones
from tests.generation.town import BOTH, changed, matrix, pairs, town

TOWN = town()


def test_the_figures_are_those_of_the_flows():
    result = odpipe.generate(TOWN)
    flows, figures, area = matrix(result, TOWN), result.attrs["figures"], read_zones(TOWN).area()
    trips_km = (area.distance_m + np.diag(0.4 * np.sqrt(area.land_area_m2))) / 1000
    expected = {
        "commuters_per_resident": flows.sum() / TOWN["population"].sum(),
        "share_in_own_zone": flows.trace() / flows.sum(),
        "mean_trip_km": np.average(trips_km, weights=flows),
        "share_of_jobs": flows.sum() / TOWN["jobs"].sum(),
    }
    assert {name: figures[name] for name in expected} == pytest.approx(expected, abs=1e-3)


def test_the_error_is_quoted_from_like_places_with_as_much_given():
    (county, *_), (with_totals, *_) = (
        odpipe.generate(TOWN, jobs=False, **t).attrs["similar"] for t in ({}, BOTH)
    )
    assert county["place"].startswith("US counties")
    assert with_totals["cpc"] > county["cpc"] + 0.1
    abroad = odpipe.generate(town(west=5)).attrs
    assert not any(place["place"].lower().startswith("us") for place in abroad["similar"])
    assert "people at their place of work" in describe(abroad)


def test_what_is_doubtful_is_said():
    flows = odpipe.generate(changed(TOWN, 3, population=0), jobs=False, workers=False)
    assert "no flows: 1. If they have jobs, add a column jobs." in describe(flows.attrs)
    with pytest.warns(UserWarning, match="more commuters than there are residents"):
        odpipe.generate(TOWN.assign(population=TOWN["population"] / 10), **BOTH)
    with pytest.warns(UserWarning, match="unlike all on which the error was measured"):
        odpipe.generate(town(step=3).assign(population=2e7))


def test_flows_of_nobody_can_be_described():
    assert describe(odpipe.generate(TOWN.assign(population=0, jobs=0, workers=0)).attrs).startswith(
        "0 commuters"
    )


@pytest.mark.parametrize("option", ["zones", "table", "observed", "survey"])
def test_one_synthetic_input_makes_the_flows_synthetic(option):
    rows = pairs(("0001", "0002", 30))
    inputs = {"zones": TOWN, "table": TOWN[["zone", "jobs"]], "observed": rows, "survey": rows}
    made_up = inputs[option].copy()
    made_up.attrs["synthetic"] = True
    assert odpipe.generate(**{"zones": TOWN, option: made_up}).attrs["synthetic"]
    assert not odpipe.generate(**{"zones": TOWN, option: inputs[option]}).attrs["synthetic"]


def test_a_synthetic_file_does_so_too(tmp_path):
    rows = pairs(("0001", "0002", 30))
    rows.attrs = {"generated": True, "synthetic": True}
    odpipe.export(TOWN, rows, tmp_path / "seen.csv")
    assert "synthetic" in describe(odpipe.generate(TOWN, observed=tmp_path / "seen.csv").attrs)
