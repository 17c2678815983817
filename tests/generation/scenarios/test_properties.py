"""What must hold for any plan, on synthetic towns with a generated base and with a sparse observed one."""

from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

import odpipe
from odpipe.geometry import distances_m
from tests.generation.town import matrix

NOISE = 1e-5


class Town(NamedTuple):
    """With the zone in which a plan adds `more`, and the factor by which it lowers a cost."""

    zones: pd.DataFrame
    flows: pd.DataFrame | None
    zone: int
    more: int
    cheaper: float

    def run(self, future=None, **options):
        future = self.zones if future is None else future
        return odpipe.scenario(self.zones, future, base_flows=self.flows, **options)

    def change(self, future=None, **options):
        return matrix(self.run(future, **options), self.zones, "change")

    def with_more(self, column, zone, more):
        return self.zones.assign(**{column: self.zones[column] + more * (self.zones.index == zone)})

    @property
    def km(self):
        return distances_m(self.zones["lon"].to_numpy(), self.zones["lat"].to_numpy()).astype(float) / 1000

    def listed(self, values):
        origin, destination = np.indices(values.shape).reshape(2, -1)
        ids = self.zones["zone"].to_numpy()
        return pd.DataFrame({"origin": ids[origin], "destination": ids[destination], "flow": values.ravel()})

    def skim(self, costs):
        return self.listed(costs).rename(columns={"flow": "cost"})


def make_town(number, columns, observed, openness):
    rng = np.random.default_rng(number)
    size = (2, 14, 3, 6, 9)[number % 5]
    lon, lat = rng.normal([[-72], [44]], rng.choice([0.02, 0.3]), (2, size))
    flows = rng.poisson(rng.lognormal(1, 2, (size, size))) + np.eye(size, dtype=int)
    # A closed area has no more workers or jobs than its matrix holds.
    workers, jobs = (openness * flows.sum(axis=axis) for axis in (1, 0))
    zones = pd.DataFrame({"zone": [f"z{n:02d}" for n in range(size)], "lon": lon, "lat": lat})
    counts = {"population": 2 * workers, "workers": workers, "jobs": jobs}
    zones = zones.assign(**{name: counts[name] for name in ["population", *columns]})
    town = Town(zones, None, rng.integers(2), (1, 40, 5000)[number % 3], rng.choice([0.01, 0.5, 0.99]))
    return town._replace(flows=town.listed(flows).query("flow > 0")) if observed else town


def each_town(*needed):
    """Every mix of columns, base and openness once, which random draws would need far more runs to reach."""
    kinds = product([[], ["jobs"], ["workers"], ["workers", "jobs"]], [False, True], [1, 2])
    towns = [make_town(number, *kind) for number, kind in enumerate(kinds) if set(needed) <= set(kind[0])]
    return pytest.mark.parametrize("town", towns)


@pytest.mark.filterwarnings("ignore:These zones are unlike")
@each_town()
def test_unchanged_inputs_give_the_base_exactly(town):
    result = town.run(town.zones[::-1])
    base = odpipe.generate(town.zones) if town.flows is None else town.flows
    for column in ("base", "flow"):
        np.testing.assert_array_equal(matrix(result, town.zones, column), matrix(base, town.zones))
    assert not result["change"].any()


@each_town("jobs")
def test_more_jobs_lower_no_flow_to_their_zone_nor_the_total(town):
    change = town.change(town.with_more("jobs", town.zone, town.more))
    assert change[:, town.zone].min() >= -NOISE
    assert change[:, town.zone].sum() > 0
    assert change.sum() >= -NOISE


@each_town()
def test_more_homes_lower_no_flow_from_their_zone_nor_the_total(town):
    future = town.with_more("population", town.zone, 2 * town.more)
    if "workers" in future and len(future) % 2:
        future = town._replace(zones=future).with_more("workers", town.zone, town.more)
    change = town.change(future)
    assert change[town.zone].min() >= -NOISE
    assert change[town.zone].sum() > 0
    assert change.sum() >= -NOISE


@each_town()
def test_uniform_growth_or_decline_scales_the_base(town):
    factor, counts = 0.8 + town.more / 100, town.zones.filter(["population", "workers", "jobs"])
    result = town.run(town.zones.assign(**counts * factor))
    np.testing.assert_allclose(result["flow"], factor * result["base"], rtol=1e-6)


@each_town()
def test_a_cheaper_pair_gains(town):
    cheaper, both_ways = town.km, len(town.zones) % 2
    cheaper[0, 1] *= town.cheaper
    cheaper[1, 0] *= town.cheaper if both_ways else 1
    change = town.change(costs=town.skim(town.km), future_costs=town.skim(cheaper))
    assert change[0, 1] > 0
    assert change[1, 0] > 0 or not both_ways


@each_town("workers", "jobs")
def test_added_jobs_are_filled_and_no_other_count_moves(town):
    result = town.run(town.with_more("jobs", town.zone, town.more), external=True)
    filled, working = (
        result.groupby(end)["change"].sum()[town.zones["zone"]] for end in ("destination", "origin")
    )
    np.testing.assert_allclose(filled, town.more * (town.zones.index == town.zone), atol=NOISE)
    np.testing.assert_allclose(working, 0, atol=NOISE)
    assert result["flow"].min() >= 0


@each_town()
def test_costs_proportional_to_distance_change_nothing(town):
    skim, future = town.skim((1 / 1.609, 1000)[town.zone] * town.km), town.with_more("population", 0, 500)
    change = town.change(future, costs=skim, future_costs=skim)
    assert change == pytest.approx(town.change(future), rel=0.01, abs=0.05)
