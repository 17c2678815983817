from dataclasses import replace

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from scipy import sparse

from odpipe.geometry import WGS84
from odpipe.io.zones import read_zones
from odpipe.maps.reading import zones_map
from tests.maps.support import points_map


def test_trip_lengths_are_those_between_zones(town):
    zones, flows = town()
    trips = zones_map(read_zones(zones), flows).trip_lengths()
    assert trips.mean_km == pytest.approx(11.132 * (0.4 + 2 * 0.6), rel=1e-3)
    assert trips.shares[trips.shares > 0] == pytest.approx([0.4, 0.6])
    assert trips.edges_km[np.flatnonzero(trips.shares)[0]] == 11


@pytest.mark.parametrize(
    ("lon", "lat"), [((179.9, -179.9), (-17, -17)), ((-122, -71), (47, 42)), ((20, 26), (68, 70))]
)
def test_lengths_hold_anywhere(lon, lat):
    geodesic_km = WGS84.inv(lon[0], lat[0], lon[1], lat[1])[2] / 1000
    assert points_map(lon, lat, [[0, 5], [0, 0]]).trip_lengths().mean_km == pytest.approx(
        geodesic_km, rel=1e-3
    )


def test_fractions_inside_zones_leave_no_trips_between_them():
    flows = np.diag(np.random.default_rng(0).random(200))
    assert points_map(np.linspace(0, 1, 200), np.zeros(200), flows).between == 0


def test_the_map_opens_on_the_busy_part_and_on_what_a_plan_changes():
    lon = np.r_[np.tile(np.linspace(0, 0.1, 11), 11), 3]
    lat = np.r_[np.repeat(np.linspace(0, 0.1, 11), 11), 3]
    today = points_map(lon, lat, np.eye(len(lon)))
    west, _, east, _ = today.focus()
    assert 11 < east - west < 15
    plan = replace(today, flows=sparse.csr_array(np.diag([1.0] * 121 + [2])), base=today.flows)
    assert plan.focus()[2] > plan.ground.centres[-1, 0]


def test_the_frame_the_title_and_the_labels_leave_out_zones_without_commuters(tmp_path):
    # A row of cells from Rotterdam to Arnhem, with commuters only east of Gouda.
    edges = np.linspace(4.3, 6.1, 61)
    cells = gpd.GeoDataFrame(
        {"zone": np.arange(60)}, geometry=shapely.box(edges[:-1], 51.9, edges[1:], 52.12), crs=4326
    )
    cells.to_file(tmp_path / "zones.gpkg")
    pd.DataFrame({"origin": range(20, 60), "destination": 27, "flow": 1}).to_csv(
        tmp_path / "od.csv", index=False
    )
    flow_map = zones_map(read_zones(tmp_path / "zones.gpkg"), tmp_path / "od.csv")
    assert (flow_map.title, flow_map.note) == ("Commuting around Utrecht", "Flows from od.csv.")
    assert {label.text for label in flow_map.labels} & {"Rotterdam", "Gouda", "Arnhem"} == {"Arnhem"}
    assert flow_map.focus()[0] == pytest.approx(4.9 * 111.32, abs=0.1)
