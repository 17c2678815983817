import numpy as np
import pandas as pd
import pytest

import odpipe
from odpipe.errors import InputError
from odpipe.generation.summary import describe
from odpipe.metrics import cpc
from tests.generation.city import CITY, DISTRICT, SIZE, TRUTH, generate, respondents, score, table
from tests.generation.town import BOTH, matrix

RANDOM = np.random.default_rng(2).random(TRUTH.shape) < 0.1
LISTS = {
    "suppressed below 50": ("largest", TRUTH >= 50),
    "suppressed below 5": ("largest", TRUTH >= 5),
    "top 20": ("largest", np.sort(TRUTH, axis=None)[-20] <= TRUTH),
    "top 3 of each origin": ("by-origin", np.sort(TRUTH)[:, [-3]] <= TRUTH),
    "top 3 of each destination": ("by-destination", np.sort(TRUTH, axis=0)[-3] <= TRUTH),
    "without the diagonal": ("largest", (TRUTH >= 30) & ~np.eye(SIZE, dtype=bool)),
    "of two districts": ("within", (TRUTH >= 5) & np.outer(DISTRICT < 2, DISTRICT < 2)),
    "a few of the large": ("random", RANDOM & (TRUTH >= 10)),
    "random": ("random", RANDOM),
    "random without zeros": ("random", RANDOM & (TRUTH > 0)),
}


@pytest.mark.parametrize(("kind", "listed"), LISTS.values(), ids=LISTS)
def test_a_list_is_taken_for_what_it_is_and_improves_the_other_pairs(kind, listed):
    (flows, label), alone = generate(observed=table(TRUTH, listed)), generate()[0]
    assert f"(--observed-kind {kind})" in describe(label)
    np.testing.assert_array_equal(flows[listed], TRUTH[listed])
    assert cpc(TRUTH[~listed], flows[~listed]) > cpc(TRUTH[~listed], alone[~listed])
    error, without = (abs(found.sum() / TRUTH.sum() - 1) for found in (flows, alone))
    assert error < max(0.1, without)


def test_absent_pairs_and_their_intervals_stay_below_the_smallest_listed_flow():
    flows = odpipe.generate(CITY, observed=table(TRUTH, TRUTH >= 50), intervals=True, **BOTH)
    for column in ("flow", "high"):
        assert matrix(flows, CITY, column)[TRUTH < 50].max() <= 50
    np.testing.assert_allclose(matrix(flows, CITY).sum(axis=0), CITY["received"])


@pytest.mark.parametrize("listed", [TRUTH > 0, True])
def test_a_whole_table_comes_back_as_it_is(listed):
    np.testing.assert_array_equal(generate(observed=table(TRUTH, listed))[0], TRUTH)


def test_zeros_that_stand_for_suppressed_cells_are_not_kept():
    zeroed = TRUTH * (TRUTH >= 10)
    flows, label = generate(observed=table(zeroed))
    np.testing.assert_array_equal(flows, generate(observed=table(TRUTH, TRUTH >= 10))[0])
    assert f"{(TRUTH < 10).sum():,} zeros were taken for suppressed" in label["evidence"]["observed"]
    np.testing.assert_array_equal(generate(observed=table(zeroed), observed_kind="random")[0], zeroed)
    # If the small cells are blank, the zeros are true.
    assert not generate(observed=table(TRUTH, (TRUTH >= 10) | (TRUTH == 0)))[0][TRUTH == 0].any()


def test_a_row_a_respondent_is_sent_to_survey():
    with pytest.raises(InputError, match="respondents, give it to --survey"):
        generate(observed=respondents())


@pytest.mark.parametrize("typed", ["by_origin", "By Origin"])
def test_a_kind_may_be_spelled_as_loosely_as_any_other_choice(typed):
    label = generate(observed=table(TRUTH, TRUTH >= 50), observed_kind=typed)[1]
    assert "(--observed-kind by-origin)" in label["evidence"]["observed"]


def test_the_kind_can_be_named():
    observed = table(TRUTH, RANDOM & (TRUTH >= 10))
    flows, label = generate(observed=observed, observed_kind="largest")
    assert "all flows of 10 or more" in label["evidence"]["observed"]
    assert flows[~RANDOM].max() < 10 < generate(observed=observed)[0][~RANDOM].max()


@pytest.mark.parametrize(("how", "sign"), [("sum", "multiples of 33.33"), ("size", "raw counts")])
def test_a_sample_is_refused_and_sent_to_survey(how, sign):
    sample = respondents().groupby(["origin", "destination"])["weight"].agg(how).reset_index(name="flow")
    with pytest.raises(InputError, match=f"{sign}.*--survey"):
        generate(observed=sample)
    assert score(survey=sample) > score() + 0.1


def test_flows_that_an_agency_rounded_are_no_sample():
    rounded = np.round(TRUTH / 5) * 5
    assert score(observed=table(rounded, rounded > 0)) > 0.95


def test_random_pairs_of_far_towns_do_not_spoil_the_large_flows():
    """The model is right but for long trips, which have few commuters and make up nearly all pairs."""
    rng = np.random.default_rng(0)
    lon, lat = rng.uniform([[5], [47]], [[15], [54]], (2, 150))
    ids = np.array([f"t{number:03d}" for number in range(150)])
    towns = pd.DataFrame({"zone": ids, "lon": lon, "lat": lat, "population": rng.lognormal(11, 0.7, 150)})
    alone = matrix(odpipe.generate(towns), towns)
    truth = rng.poisson(alone * np.where(alone < 20, rng.lognormal(1, 0.7, 150), 1)).astype(float)
    observed = table(truth, rng.random(truth.shape) < 0.05, ids)
    assert cpc(truth, matrix(odpipe.generate(towns, observed=observed), towns)) > 0.95


@pytest.mark.parametrize("seed", range(4))
def test_totals_and_pairs_of_one_matrix_are_met_although_they_leave_few_cells_free(seed):
    rng = np.random.default_rng(seed)
    truth = (
        np.floor(rng.lognormal(2, 2.5, TRUTH.shape)) * (rng.random(TRUTH.shape) < 0.6) * (1 - np.eye(SIZE))
    )
    zones, known = CITY.assign(sent=truth.sum(1), received=truth.sum(0)), rng.random(truth.shape) < 0.93
    zones["population"] = 3 * zones["sent"] + 1
    flows = matrix(odpipe.generate(zones, observed=table(truth, known), diagonal=False, **BOTH), zones)
    np.testing.assert_array_equal(flows[known], truth[known])
    for axis in (0, 1):
        np.testing.assert_allclose(flows.sum(axis), truth.sum(axis), rtol=1e-7)
