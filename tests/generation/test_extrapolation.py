import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely

import odpipe
from odpipe.generation.extrapolation import COUNTY_CPC
from odpipe.metrics import cpc
from tests.generation.town import BOTH, changed, matrix, town


@pytest.mark.parametrize(
    ("step", "factor", "message"),
    [
        (0.7, 20, r"county-sized.*Kansas.*0\.855"),
        (0.1, 30, r"very populous.*merged tracts, 0\.\d+"),
        (0.005, 0.03, "few residents.*No error has been measured"),
    ],
)
def test_far_zones_get_a_warning_and_a_plausible_number_of_commuters(step, factor, message):
    zones = town(step=step)
    zones["population"] *= factor
    with pytest.warns(UserWarning, match=message):
        flows = odpipe.generate(zones, intervals=True)
    assert 0.1 < flows["flow"].sum() / zones["population"].sum() < 0.5


def test_a_remote_island_keeps_its_commuters_unless_the_totals_say_otherwise():
    zones = changed(town(), 11, geometry=shapely.box(-65, 32, -64.97, 32.03))
    flows = matrix(odpipe.generate(zones), zones)
    assert flows[11, 11] > 100
    assert flows[11, :11].sum() + flows[:11, 11].sum() < 1e-3
    np.testing.assert_allclose(matrix(odpipe.generate(zones, **BOTH), zones).sum(0), zones["received"])


def test_flows_change_gradually_at_the_edge_of_the_range():
    zones = town()
    inside, outside = (odpipe.generate(zones.assign(population=people))["flow"] for people in (7499, 7501))
    np.testing.assert_allclose(inside, outside, rtol=0.01)


@pytest.mark.filterwarnings("ignore:These zones are county-sized")
def test_the_quoted_errors_are_those_measured_on_real_counties(samples):
    kansas = pd.read_csv(samples / "kansas_2000/zones.csv", dtype={"fips": str}).rename(
        columns={"fips": "zone"}
    )
    between = pd.read_csv(samples / "kansas_2000/od_matrix.csv", index_col=0).to_numpy()
    folder = samples / "ny_counties_2011"
    new_york = gpd.read_file(folder / "NY_counties_2011.geojson").rename(columns={"tile_id": "zone"})
    within = matrix(pd.read_csv(folder / "NY_commuting_flows_2011.csv", dtype={1: str, 2: str}), new_york)
    scores = []
    for totals in ({}, BOTH):
        for zones, truth in ((kansas, between), (new_york, within)):
            given = zones.assign(sent=truth.sum(1), received=truth.sum(0))
            flows = odpipe.generate(given, **totals, diagonal=truth.diagonal().any())
            scores.append(cpc(truth, matrix(flows, zones)))
    np.testing.assert_allclose(scores, COUNTY_CPC, atol=0.0006)
