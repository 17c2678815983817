import numpy as np
import pandas as pd
import pytest

import odpipe
from odpipe.errors import InputError
from tests.generation.town import BOTH, changed, matrix, town

TOWN = town()
WITH_EXTERNAL = pd.DataFrame({"zone": [*TOWN["zone"], "external"]})


def total(zones, **options):
    return odpipe.generate(zones, **options)["flow"].sum()


def test_columns_named_jobs_and_workers_are_used_unless_switched_off():
    flows = odpipe.generate(TOWN)
    assert flows.attrs["given"] == {"workers": "workers", "jobs": "jobs"}
    pd.testing.assert_frame_equal(odpipe.generate(TOWN, jobs="jobs", workers="workers"), flows)
    without = odpipe.generate(TOWN.drop(columns=["jobs", "workers"]))
    pd.testing.assert_frame_equal(odpipe.generate(TOWN, jobs=False, workers=False), without)
    pd.testing.assert_frame_equal(odpipe.generate(TOWN.assign(jobs=np.nan, workers=None)), without)


def test_exact_totals_need_no_agreement_with_columns_that_nobody_named():
    assert "jobs" not in odpipe.generate(TOWN.assign(jobs=1), **BOTH).attrs["given"]


@pytest.mark.parametrize("west", [-72, 5])
@pytest.mark.parametrize("size", [8, 12, 40])
def test_the_counts_set_the_total(size, west):
    zones = town(size, west=west)
    half = zones.assign(jobs=zones["jobs"] / 2, workers=zones["workers"] / 2)
    assert total(half) < 0.7 * total(zones)
    assert total(zones.assign(jobs=half["jobs"])) < 0.9 * total(zones)
    assert total(zones.assign(workers=half["workers"])) < 0.9 * total(zones)
    assert total(zones.assign(jobs=2 * zones["jobs"])) > 1.02 * total(zones)


@pytest.mark.parametrize("integer", [False, True])
@pytest.mark.parametrize("given", [{}, BOTH, {"total": 5000}])
def test_the_external_zone_completes_every_count(given, integer):
    flows = odpipe.generate(TOWN, external=True, intervals=True, integer=integer, **given)
    whole, low, high = (matrix(flows, WITH_EXTERNAL, column) for column in ("flow", "low", "high"))
    np.testing.assert_allclose(whole[:-1].sum(axis=1), TOWN["workers"])
    np.testing.assert_allclose(whole[:, :-1].sum(axis=0), TOWN["jobs"])
    assert whole[-1, -1] == 0
    assert ((low >= 0) & (low <= whole) & (whole <= high)).all()
    assert (high[:-1, -1] <= TOWN["workers"] + 1e-3).all()
    assert (high - low)[-1, :-1].all()
    inside = odpipe.generate(TOWN, integer=integer, jobs="jobs", workers="workers", **given)
    np.testing.assert_array_equal(whole[:-1, :-1], matrix(inside, TOWN))


def test_a_few_empty_counts_are_estimated_with_a_warning():
    with pytest.warns(UserWarning, match="Empty cells of 'jobs' got the median"):
        flows = odpipe.generate(changed(TOWN, 3, jobs=None))
    assert matrix(flows, TOWN)[:, 3].sum() > 100


def test_one_zone_may_have_more_workers_than_residents():
    assert matrix(odpipe.generate(changed(TOWN, 3, population=0)), TOWN)[3].sum() > 100


@pytest.mark.parametrize(
    ("zones", "options", "message"),
    [
        (TOWN.assign(workers=5 * TOWN["population"]), {}, "'workers', row 0.*more than the zone's residents"),
        (changed(TOWN, 2, workers=30_000), {}, "'workers', row 2.*more than the zone's residents"),
        (TOWN.assign(jobs=[7, *[None] * 11]), {}, "'jobs', row 1.*empty, as in most rows"),
        (TOWN, {"external": True, "jobs": False}, "--external needs each zone's workers and jobs"),
        (TOWN, {"external": True, "diagonal": False}, "Leave out --no-diagonal"),
        (changed(TOWN, 2, zone="external"), {"external": True}, "has a zone 'external'"),
        (TOWN, {"counts": "trips"}, "--counts is 'trips'. Give one of jobs, people"),
    ],
)
def test_impossible_counts_are_refused(zones, options, message):
    with pytest.raises(InputError, match=message):
        odpipe.generate(zones, **options)
