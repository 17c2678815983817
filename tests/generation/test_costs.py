import numpy as np
import openmatrix
import pandas as pd
import pytest

from odpipe.errors import InputError
from odpipe.metrics import cpc
from tests.generation.city import DISTRICT, IDS, KM, SIZE, TRUTH, generate, table
from tests.generation.town import BOTH

EAST = DISTRICT % 2 == 1
WESTWARD = EAST[:, None] & ~EAST
MINUTES = np.round(2 + 1.5 * KM + 20 * WESTWARD, 1)


def skim(values, where=True):
    return table(values, where, name="minutes")


@pytest.mark.parametrize("unit", [1e-3, 1, 60])
def test_costs_in_proportion_to_distance_change_nothing(unit):
    assert cpc(generate()[0], generate(costs=skim(KM * unit))[0]) > 0.998


def test_a_barrier_in_one_direction_holds_back_that_direction_in_any_unit():
    alone, flows = generate()[0], generate(costs=skim(MINUTES))[0]
    assert flows[WESTWARD].sum() < 0.7 * alone[WESTWARD].sum()
    assert flows[WESTWARD.T].sum() > 0.9 * alone[WESTWARD.T].sum()
    np.testing.assert_allclose(generate(costs=skim(MINUTES * 60))[0], flows, rtol=1e-3)


def test_long_square_and_omx_files_agree(tmp_path):
    skim(MINUTES)[::-1].to_csv(tmp_path / "long.csv", index=False)
    pd.DataFrame(MINUTES, IDS, IDS).to_csv(tmp_path / "square.csv")
    with openmatrix.open_file(tmp_path / "skims.omx", "w") as omx:
        omx["car"], omx["walk"] = MINUTES, KM
        omx.create_mapping("zone", IDS.astype("S"))
    expected = generate(costs=skim(MINUTES))[0]
    for name in ("long.csv", "square.csv", "skims.omx:car"):
        np.testing.assert_allclose(generate(costs=tmp_path / name)[0], expected)


def in_german(rows, **more):
    return rows.set_axis(["von", "nach", "wert"], axis=1).assign(**more)


@pytest.fixture(scope="module")
def with_minutes():
    return generate(costs=skim(MINUTES))[0]


@pytest.mark.parametrize(
    ("more", "columns"),
    [({}, "von,nach"), ({}, "von,nach,wert"), ({"cost": 1}, "von,nach,wert")],
)
def test_columns_name_those_of_a_skim(more, columns, with_minutes):
    costs = in_german(skim(MINUTES), **more)
    np.testing.assert_array_equal(generate(costs=costs, columns=columns)[0], with_minutes)


@pytest.mark.parametrize(("part", "columns"), [("", "taz,taz,car"), (":car", "taz,taz")])
def test_columns_choose_among_the_lookups_of_a_skim(tmp_path, part, columns, with_minutes):
    with openmatrix.open_file(path := tmp_path / "skims.omx", "w") as omx:
        omx["car"], omx["walk"] = MINUTES, KM
        for lookup, ids in {"reversed": IDS[::-1], "taz": IDS}.items():
            omx.create_mapping(lookup, ids.astype("S"))
    with pytest.raises(InputError, match="--columns ROWS,COLUMNS,car"):
        generate(costs=f"{path}:car")
    np.testing.assert_array_equal(generate(costs=f"{path}{part}", columns=columns)[0], with_minutes)


def test_the_column_of_flows_is_never_taken_for_the_costs():
    largest = table(TRUTH, TRUTH >= 50)
    both = in_german(table(TRUTH), cost=MINUTES.ravel())
    named = generate(observed=in_german(largest), costs=both, columns="von,nach,wert")[0]
    np.testing.assert_array_equal(named, generate(observed=largest, costs=skim(MINUTES))[0])


@pytest.mark.filterwarnings("ignore:Most pairs have no cost")
@pytest.mark.parametrize("fewest", [1, 6])
def test_a_skim_of_only_the_pairs_with_commuters_is_refused_unless_it_closes_the_others(fewest):
    commuted = np.random.default_rng(0).poisson(TRUTH / 5) >= fewest
    commuted |= np.eye(SIZE, dtype=bool)
    with pytest.raises(InputError, match=r"lack \d+% of the short routes.* inf only where there is no route"):
        generate(costs=skim(MINUTES, commuted))
    flows = generate(costs=skim(np.where(commuted, MINUTES, np.inf)))[0]
    np.testing.assert_array_equal(flows > 0, commuted)


@pytest.mark.parametrize("listed", [MINUTES < 35, KM < 15])
def test_a_skim_may_stop_at_some_cost_or_distance(listed):
    np.testing.assert_array_equal(generate(costs=skim(MINUTES, listed))[0] > 0, listed)


@pytest.mark.parametrize("mark", [np.inf, np.nan, 99999])
def test_nobody_commutes_where_there_is_no_route(mark):
    costs = skim(np.where(WESTWARD, mark, MINUTES)).dropna()
    flows, label = generate(costs=costs, origin_totals="sent")
    np.testing.assert_array_equal(flows == 0, WESTWARD)
    np.testing.assert_allclose(flows.sum(axis=1), TRUTH.sum(axis=1))
    assert f"without commuters: {WESTWARD.sum():,} of" in label["evidence"]["costs"]


def test_half_a_table_holds_both_ways():
    half = skim(KM**0.8, np.triu(KM > 0))
    np.testing.assert_allclose(generate(costs=half)[0], generate(costs=skim(KM**0.8))[0])


def test_a_zone_without_any_route_keeps_its_commuters():
    island = np.arange(SIZE) == 0
    flows = generate(costs=skim(np.where(island[:, None] != island, np.inf, MINUTES)))[0]
    assert flows[0, 0] == flows[0].sum() == flows[:, 0].sum() > 0


@pytest.mark.parametrize("totals", [{}, {"destination_totals": "received"}, BOTH])
@pytest.mark.parametrize("mean", [12, 20])
def test_the_mean_cost_is_met_and_moves_nobody_out_of_work(totals, mean):
    flows, label = generate(costs=skim(MINUTES), mean_cost=mean, **totals)
    assert np.average(MINUTES, weights=flows) == pytest.approx(mean) == label["figures"]["mean_cost"]
    assert flows.sum() == pytest.approx(generate(costs=skim(MINUTES), **totals)[0].sum())


@pytest.mark.parametrize("totals", [{}, BOTH])
def test_a_rounded_mean_is_accepted_where_no_flow_is_free_and_a_wrong_one_is_not(totals):
    options, mean = {"costs": skim(MINUTES), "observed": table(TRUTH)}, np.average(MINUTES, weights=TRUTH)
    np.testing.assert_array_equal(generate(mean_cost=round(mean, 1), **options, **totals)[0], TRUTH)
    with pytest.raises(InputError, match=r"cannot be met together with .*the observed flows"):
        generate(mean_cost=1.1 * mean, **options, **totals)


def test_without_a_skim_the_mean_is_in_km():
    assert generate(mean_cost=7)[1]["figures"]["mean_trip_km"] == pytest.approx(7, abs=1e-3)


def test_a_mean_in_another_unit_gets_a_warning():
    with pytest.warns(UserWarning, match="--mean-cost 18 is far from .* check its unit"):
        generate(mean_cost=18)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mean_cost": 0}, "--mean-cost is 0"),
        ({"mean_cost": 7000}, "--mean-cost 7000, in km, cannot be met"),
        ({"mean_cost": 1.5, **BOTH}, "--mean-cost 1.5, in km, cannot be met together with the other totals"),
        ({"costs": skim(MINUTES * ~WESTWARD)}, "are 0 from .* km apart"),
        ({"costs": in_german(skim(MINUTES))}, "--columns ORIGIN,DESTINATION,COST"),
        ({"costs": in_german(skim(MINUTES)), "columns": "von,nach,zeit"}, "no column 'zeit'"),
        ({"costs": skim(MINUTES), "columns": "von,nach"}, "no file has them all. The costs has 'origin'"),
        ({"costs": skim(MINUTES[1:, 1:])}, "no costs for the zone 'z47'"),
        ({"costs": skim(np.where(WESTWARD, np.inf, KM)), "observed": table(TRUTH)}, "has no route for"),
        ({"costs": skim(np.where(WESTWARD | WESTWARD.T, np.inf, KM)), **BOTH}, "--costs has no route for"),
    ],
)
def test_bad_costs_are_named(options, message):
    with pytest.raises(InputError, match=message):
        generate(**options)
