import numpy as np
import pandas as pd
import pytest

import odpipe
from odpipe.errors import InputError
from odpipe.geometry import distances_m
from tests.generation.town import BOTH, as_points, changed, matrix, pairs, town

ZONES = as_points(town())
KM = distances_m(ZONES["lon"].to_numpy(), ZONES["lat"].to_numpy()).astype(float) / 1000
IN_THREES = np.where(np.equal.outer(*[np.arange(12) // 3] * 2), KM, np.nan)
EVERY_SEVENTH = np.arange(KM.size).reshape(KM.shape) % 7 == 0
COUNTED = odpipe.generate(ZONES, integer=True)[["origin", "destination", "flow"]]
SPARSE = pairs(("0001", "0001", 300), ("0001", "0002", 90), ("0003", "0002", 120), ("0004", "0001", 40))


def listed(values, name="cost"):
    table = pd.DataFrame(values, ZONES["zone"].rename("origin"), ZONES["zone"].rename("destination"))
    return table.stack().rename(name).reset_index()


def with_zone(**values):
    new = {"zone": "new", "lon": -71.95, "lat": 44.12, "population": 0, "workers": 0, "jobs": 0} | values
    return pd.concat([ZONES, pd.DataFrame([new])], ignore_index=True)


def split_first():
    halves = ZONES.loc[[0, 0]].assign(zone=["0001", "0001b"], lon=ZONES["lon"][0] + np.array([-0.007, 0.007]))
    halves[["population", "workers", "jobs"]] /= 2
    return pd.concat([halves, ZONES[1:]], ignore_index=True)


SPLIT = split_first()
MERGED = changed(ZONES, 1, population=ZONES["population"][:2].sum(), lon=ZONES["lon"][:2].mean())[1:]


def sums(result, end, column="flow"):
    return result.groupby(end)[column].sum()


def test_pairs_that_are_empty_in_the_base_grow():
    base = COUNTED.query("origin > '0003' or destination != '0002'")
    result = odpipe.scenario(ZONES, changed(ZONES, 1, jobs=ZONES["jobs"][1] + 3000), base_flows=base)
    assert result.query("base == 0 and destination == '0002'")["flow"].sum() > 100


@pytest.mark.parametrize("observed", [False, True])
def test_a_new_zone_fills_its_jobs_and_sends_its_workers(observed):
    base = COUNTED if observed else None
    future = with_zone(population=2000, workers=900, jobs=4000)
    result = odpipe.scenario(ZONES, future, base_flows=base, external=True)
    assert sums(result, "destination")["new"] == pytest.approx(4000)
    assert sums(result, "origin")["new"] == pytest.approx(900)
    held = result.query("destination == 'new'").set_index("origin")["flow"]
    fresh = odpipe.generate(future, external=True).query("destination == 'new'").set_index("origin")["flow"]
    assert held["external"] == pytest.approx(fresh["external"], rel=0.2)
    assert held["0010"] / ZONES["workers"][9] > held["0004"] / ZONES["workers"][3]


def test_a_new_zone_with_residents_alone_gets_flows_like_a_generated_one():
    base, future = (z[["zone", "lon", "lat", "population"]] for z in (ZONES, with_zone(population=4000)))
    result, fresh = odpipe.scenario(base, future), odpipe.generate(future)
    for end in ("origin", "destination"):
        assert sums(result, end)["new"] == pytest.approx(sums(fresh, end)["new"], rel=0.25)


@pytest.mark.parametrize(("factor", "opens"), [(1.01, False), (20, True)])
def test_a_zone_without_workplaces_gets_some_only_as_a_new_town(factor, opens):
    future = changed(ZONES, 5, population=factor * ZONES["population"][5])
    base = COUNTED.query("destination != '0006'")
    result = odpipe.scenario(ZONES, future, base_flows=base, workers=False, jobs=False)
    assert ("0006" in sums(result, "destination")) == opens


def test_a_zone_that_the_future_lacks_loses_all():
    result = odpipe.scenario(ZONES, ZONES[1:], workers=False, jobs=False)
    gone = result.query("origin == '0001' or destination == '0001'")
    assert (gone["base"] > 0).all()
    assert (gone["flow"] == 0).all()


def test_a_route_can_close_and_open():
    closed = KM.copy()
    closed[0, 1] = np.inf
    closing = odpipe.scenario(ZONES, ZONES, costs=listed(KM), future_costs=listed(closed))
    opening = odpipe.scenario(ZONES, ZONES, costs=listed(closed), future_costs=listed(KM))
    usual = matrix(closing, ZONES, "base")[0, 1]
    assert matrix(closing, ZONES)[0, 1] == matrix(opening, ZONES, "base")[0, 1] == 0
    assert matrix(opening, ZONES)[0, 1] == pytest.approx(usual, rel=0.2)


@pytest.mark.parametrize("power", [0.8, 2.5])
def test_the_response_to_cost_is_that_of_the_base(power):
    short = np.median(np.sort(KM)[:, 1]) / 2
    flows = listed(500 * (1 + KM / short) ** -power, "flow")
    cheaper = KM.copy()
    cheaper[0, 11] = (KM[0, 11] + short) * 0.9 - short
    result = odpipe.scenario(
        ZONES, ZONES, base_flows=flows, costs=listed(KM), future_costs=listed(cheaper), jobs=False
    )
    growth = matrix(result, ZONES)[0, 11] / matrix(result, ZONES, "base")[0, 11]
    assert np.log(growth) / -np.log(0.9) == pytest.approx(power, rel=0.3)


def test_an_unchanged_skim_changes_no_flow():
    assert not odpipe.scenario(ZONES, ZONES, costs=listed(KM), future_costs=listed(KM)[::-1])["change"].any()


@pytest.mark.parametrize("unusual", ["costs", "future_costs", "base_flows costs future_costs", "base_flows"])
def test_columns_serve_whichever_files_have_them(unusual):
    halved = KM.copy()
    halved[:4] /= 2
    files = {"base_flows": COUNTED, "costs": listed(KM), "future_costs": listed(halved)}
    renamed = {name: files[name].set_axis(["von", "nach", "wert"], axis=1) for name in unusual.split()}
    result = odpipe.scenario(ZONES, ZONES, **files | renamed, columns="von,nach,wert")
    pd.testing.assert_frame_equal(result, odpipe.scenario(ZONES, ZONES, **files))


def test_halving_some_costs_adds_commuters():
    halved = KM.copy()
    halved[:4] /= 2
    assert odpipe.scenario(ZONES, ZONES, costs=listed(KM), future_costs=listed(halved))["change"].sum() > 0


def test_exact_totals_are_met():
    future = ZONES.assign(sent=ZONES["sent"][::-1].to_numpy() * 2, received=ZONES["received"] * 2)
    result = odpipe.scenario(ZONES, future, base_flows=odpipe.generate(ZONES, integer=True, **BOTH), **BOTH)
    np.testing.assert_allclose(sums(result, "origin"), future["sent"])
    np.testing.assert_allclose(sums(result, "destination"), future["received"])


def test_external_zones_of_the_base_are_kept():
    outside = pairs(("external:25", "0002", 700), ("external:09", "0002", 100), ("0001", "external:25", 50))
    base = pd.concat([COUNTED, outside])
    zones = ZONES.assign(
        workers=ZONES["zone"].map(sums(base, "origin")), jobs=ZONES["zone"].map(sums(base, "destination"))
    )
    same = odpipe.scenario(zones, zones, base_flows=base)
    assert same[["origin", "destination", "flow"]].to_numpy().tolist() == sorted(base.to_numpy().tolist())
    result = odpipe.scenario(zones, changed(zones, 1, jobs=zones["jobs"][1] + 1000), base_flows=base)
    gains = result.query("destination == '0002'").set_index("origin")["change"]
    assert gains.sum() == pytest.approx(1000)
    assert gains["external:25"] / gains["external:09"] == pytest.approx(7, rel=0.1)


def test_a_base_without_a_diagonal_gets_none():
    result = odpipe.scenario(
        ZONES, ZONES.assign(jobs=2 * ZONES["jobs"]), base_flows=COUNTED.query("origin != destination")
    )
    assert result["change"].sum() > 0
    assert result.query("origin == destination").empty


def test_workers_follow_the_residents_wherever_the_plan_leaves_them():
    future = changed(ZONES, 0, population=ZONES["population"][0] + 1000)
    future = changed(future, 1, population=9000, workers=ZONES["workers"][1] + 70)
    result = odpipe.scenario(ZONES, future[:-1], external=True)
    gains = sums(result, "origin", "change")
    assert gains[["0001", "0002", "0003"]].tolist() == pytest.approx([500, 70, 0], abs=0.5)
    assert "follow their residents: 0001." in result.attrs["assumptions"][1]


def test_new_residents_commute_at_the_rate_of_a_base_with_external_zones():
    zones = ZONES[["zone", "lon", "lat"]].assign(population=1000)
    base = pairs(
        *((zone, end, 100) for zone in zones["zone"] for end in (zone, "external")), ("0001", "0002", 1)
    )
    result = odpipe.scenario(zones, changed(zones, 5, population=2000), base_flows=base)
    assert sums(result, "origin")["0006"] == pytest.approx(400, abs=0.5)


def test_centres_from_another_source_change_no_flow():
    shifted = ZONES.assign(lon=ZONES["lon"] + np.random.default_rng(0).normal(0, 0.003, len(ZONES)))
    result = odpipe.scenario(ZONES, shifted)
    assert not result["change"].any()
    assert result.attrs["assumptions"][0].startswith("No flow changes.")


def test_a_zone_that_moves_far_loses_its_neighbours():
    change = matrix(odpipe.scenario(ZONES, changed(ZONES, 0, lon=-72.3)), ZONES, "change")
    assert change[0, 1] < -10


def test_a_cost_of_0_inside_a_zone_is_unknown():
    skims = listed(KM + 2), listed(KM + 2 * (KM > 0))
    for now, then in (skims, skims[::-1]):
        assert not odpipe.scenario(ZONES, ZONES, costs=now, future_costs=then)["change"].any()


def test_a_route_that_opens_does_not_double_those_who_already_took_it():
    closed = KM.copy()
    closed[0, 1] = np.inf
    result = odpipe.scenario(ZONES, ZONES, base_flows=COUNTED, costs=listed(closed), future_costs=listed(KM))
    assert matrix(result, ZONES)[0, 1] == pytest.approx(matrix(COUNTED, ZONES)[0, 1], rel=0.2)


def test_a_skim_may_stop_at_some_cost():
    near = listed(KM).query("cost < 3")
    assert odpipe.scenario(ZONES, ZONES, costs=near, future_costs=near.eval("cost = cost / 2"))[
        "change"
    ].any()


def test_a_base_may_lack_its_smallest_flows():
    base = COUNTED[COUNTED["flow"] > COUNTED["flow"].quantile(0.3)]
    assert odpipe.scenario(ZONES, ZONES, base_flows=base)["flow"].sum() == base["flow"].sum()


def test_a_small_weight_in_an_expanded_survey_is_no_cut():
    base = COUNTED.sample(50, random_state=0).assign(flow=[25] + [60] * 49)
    assert odpipe.scenario(ZONES, ZONES, base_flows=base)["flow"].sum() == base["flow"].sum()


def test_a_split_zone_shares_its_workers_and_jobs_as_the_plan_says():
    result = odpipe.scenario(ZONES, SPLIT, external=True)
    assert sums(result, "destination")[["0001", "0001b"]].tolist() == pytest.approx(
        [ZONES["jobs"][0] / 2] * 2
    )
    assert sums(result, "origin", "change")["external"] == pytest.approx(0, abs=0.01 * COUNTED["flow"].sum())


def test_ids_that_lost_their_zeros_are_the_same_zones():
    assert not odpipe.scenario(ZONES, ZONES.assign(zone=ZONES["zone"].astype(int)))["change"].any()


@pytest.mark.parametrize(
    ("future", "options", "message"),
    [
        (ZONES.drop(columns="jobs"), {}, "base zones have jobs, but the future zones do not"),
        (ZONES.drop(columns="population"), {}, "base zones have population, but the future zones do not"),
        (changed(ZONES, 2, jobs=None), {}, "In the future: .*'jobs', row 2.* is empty"),
        (ZONES[:2], {}, "lacks 10 of the base's 12 zones"),
        (SPLIT, {"jobs": False}, "redraw zones: residents of '0001' go, and '0001b'"),
        (MERGED, {"jobs": False}, "redraw zones: residents of '0001' go, and '0002'"),
        (ZONES, {"costs": listed(KM), "future_costs": listed(KM)[:12]}, "In the future: .* a plan changes"),
        (
            ZONES,
            {"costs": listed(KM), "future_costs": listed(IN_THREES).dropna()},
            "lack 108 of the base's 132",
        ),
        (ZONES, {"costs": listed(np.where(EVERY_SEVENTH, KM, np.inf))}, "close .* of the short routes"),
        (ZONES, {"costs": listed(KM), "columns": "a,b"}, "no file has them all"),
        (ZONES, {"base_flows": COUNTED, "columns": "origin,destination,n"}, "no file has them all"),
        (ZONES, {"costs": listed(KM)[::7]}, "of the short routes"),
        (ZONES, {"base_flows": COUNTED.eval("flow = flow // 20")}, "If they are a sample"),
        (ZONES, {"base_flows": COUNTED.nlargest(10, "flow")}, "largest flows only"),
        (ZONES, {"base_flows": COUNTED.eval("flow = 10 * flow")}, "count each commuter once"),
        (
            ZONES,
            {"base_flows": pd.concat([COUNTED, pairs(("0001", "external", 9))])},
            "even with their external",
        ),
        (ZONES.assign(zone="x" + ZONES["zone"]), {}, "share no zone"),
        (ZONES.assign(zone=ZONES["zone"][::-1].to_numpy()), {}, "lie elsewhere"),
        (ZONES, {"future_costs": listed(KM)}, "needs --costs"),
        (ZONES, {"costs": listed(KM), "future_costs": listed(60 * KM)}, "60 times the base's"),
        (with_zone(jobs=5), {"costs": listed(KM)}, "no costs for the zone 'new'"),
        (ZONES, {"base_flows": pairs(("0001", "0099", 4))}, "'0099' is not a zone of the base"),
        (ZONES, {"base_flows": pairs(("0001", "0002", 0))}, "no commuters"),
        (ZONES, {"base_flows": SPARSE, **BOTH}, "not the sum of the zone's base flows"),
        (ZONES, {"base_flows": SPARSE, "diagonal": False}, "--no-diagonal rules out"),
        (ZONES, {"external": True, "jobs": False}, "--external needs"),
        (ZONES, {"columns": "a,b,c"}, "flows or costs, and there is none"),
        (
            ZONES,
            {"base_flows": COUNTED.query("origin != destination"), "external": True},
            "nobody who works in their own zone",
        ),
    ],
)
def test_what_cannot_be_compared_is_refused(future, options, message):
    with pytest.raises(InputError, match=message):
        odpipe.scenario(ZONES, future, **options)


def test_synthetic_base_flows_make_a_synthetic_scenario():
    made_up = COUNTED.copy()
    made_up.attrs["synthetic"] = True
    assert odpipe.scenario(ZONES, ZONES, base_flows=made_up).attrs["synthetic"]
    assert not odpipe.scenario(ZONES, ZONES, base_flows=COUNTED).attrs["synthetic"]
