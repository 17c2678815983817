"""What must hold of the shipped weights however a place is cut into zones."""

from dataclasses import replace

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely

import odpipe
from odpipe.generation.counting import usual_counts
from tests.generation.town import BOTH, as_points, changed, matrix, pairs, town
from tests.support import make_area

pytestmark = pytest.mark.filterwarnings("ignore:These zones are unlike")

WESTS = {"jobs": -72.0, "people": 5.0}
POPULATION_ONLY = {"jobs": False, "workers": False}


def with_empty_zones(zones, offsets):
    lon, lat = zones.total_bounds[:2, None] + np.transpose(offsets)
    columns = {name: 0 for name in zones.columns if name not in ("zone", "geometry")}
    ids = [f"{number:04d}x" for number in range(len(lon))]
    empty = gpd.GeoDataFrame(
        {"zone": ids, **columns}, geometry=shapely.box(lon, lat, lon + 0.03, lat + 0.03), crs=4326
    )
    return pd.concat([zones, empty], ignore_index=True)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("form", [lambda zones: zones, as_points], ids=["polygons", "points"])
@pytest.mark.parametrize("options", [POPULATION_ONLY, {}, BOTH, {"observed": pairs(("0002", "0005", 30))}])
def test_zones_without_residents_or_jobs_change_no_other_flow(options, form, seed):
    rng = np.random.default_rng(seed)
    zones = town(int(rng.integers(6, 30)), west=rng.choice(list(WESTS.values())))
    wider = with_empty_zones(zones, [(-0.03, 0), (0, 2.7), *rng.uniform(-0.5, 0.5, (20, 2))])
    before, after = (odpipe.generate(form(each), **options) for each in (zones, wider))
    pd.testing.assert_frame_equal(after, before, rtol=1e-3)
    assert after.attrs["figures"]["empty_zones"] == 22


@pytest.mark.parametrize("west", WESTS.values())
@pytest.mark.parametrize("people", [0, 3])
def test_a_remote_zone_that_is_empty_or_nearly_so_leaves_the_total(west, people):
    zones = town(west=west)
    wider = changed(with_empty_zones(zones, [(0, 2.7)]), 12, population=people)
    before, after = (odpipe.generate(each, **POPULATION_ONLY)["flow"].sum() for each in (zones, wider))
    assert after == pytest.approx(before, rel=0.01)


def on_a_grid(zones, side_m):
    """With the population shared out by area, and with the bounding box's empty cells."""
    flat = zones[["population", "geometry"]].to_crs(zones.estimate_utm_crs())
    west, south, east, north = flat.total_bounds
    x, y = (
        axis.ravel() for axis in np.meshgrid(np.arange(west, east, side_m), np.arange(south, north, side_m))
    )
    cells = shapely.box(x, y, x + side_m, y + side_m)
    shares = (
        shapely.area(shapely.intersection(cells[:, None], flat.geometry.to_numpy())) / flat.area.to_numpy()
    )
    people = shares @ flat["population"].to_numpy()
    return gpd.GeoDataFrame({"zone": range(len(cells)), "population": people}, geometry=cells, crs=flat.crs)


def county(seed, west):
    """Tracts of like population, small in the town and large around it."""
    rng = np.random.default_rng(seed)
    size, centre = int(rng.integers(25, 120)), np.array([west, 43.5])
    seeds = shapely.multipoints(centre + np.clip(rng.laplace(0, 0.05, (size, 2)), -0.2, 0.2))
    border = shapely.Point(centre).buffer(0.3)
    tracts = shapely.intersection(
        shapely.get_parts(shapely.voronoi_polygons(seeds, extend_to=border)), border
    )
    columns = {"zone": range(len(tracts)), "population": rng.integers(2000, 6000, len(tracts))}
    return gpd.GeoDataFrame(columns, geometry=tracts, crs=4326)


@pytest.mark.parametrize("west", WESTS.values())
@pytest.mark.parametrize("seed", range(3))
def test_regridding_a_county_leaves_its_total(seed, west):
    tracts = county(seed, west)
    total = odpipe.generate(tracts)["flow"].sum()
    for side_m in (3000, 8000):
        assert odpipe.generate(on_a_grid(tracts, side_m))["flow"].sum() == pytest.approx(total, rel=0.15)


@pytest.mark.parametrize("west", WESTS.values())
@pytest.mark.parametrize(("step", "factor"), [(0.7, 20), (0.1, 30), (0.005, 0.03)])
def test_zones_of_any_size_get_a_plausible_number_of_commuters(step, factor, west):
    zones = town(step=step, west=west)[["zone", "population", "geometry"]]
    flows = odpipe.generate(zones.assign(population=zones["population"] * factor), intervals=True)
    assert 0.01 < flows.attrs["figures"]["commuters_per_resident"] < 0.55


@pytest.mark.parametrize("form", [lambda zones: zones, as_points], ids=["polygons", "points"])
@pytest.mark.parametrize("west", WESTS.values())
def test_a_remote_island_keeps_its_commuters_unless_the_totals_say_otherwise(west, form):
    zones = form(changed(town(west=west), 11, geometry=shapely.box(west + 7, 32, west + 7.03, 32.03)))
    flows = matrix(odpipe.generate(zones, **POPULATION_ONLY), zones)
    assert flows[11, 11] > 100
    assert flows[11, :11].sum() + flows[:11, 11].sum() < 0.05 * flows[11, 11]
    np.testing.assert_allclose(matrix(odpipe.generate(zones, **BOTH), zones).sum(0), zones["received"])


@pytest.mark.parametrize(
    ("lon", "lat", "counts"),
    [
        (-83.05, 42.36, "jobs"),  # Detroit
        (-83.02, 42.29, "people"),  # Windsor
        (-79.38, 43.65, "people"),  # Toronto
        (-117.02, 32.5, "people"),  # Tijuana
        (-149.9, 61.2, "jobs"),  # Anchorage
        (202.1, 21.3, "jobs"),  # Honolulu
        (8.5, 47.4, "people"),  # Zurich
    ],
)
def test_flows_count_jobs_in_the_united_states(lon, lat, counts):
    assert usual_counts(replace(make_area(1), lon=np.array([lon]), lat=np.array([lat]))) == counts


def test_more_people_than_jobs_stay_in_their_zone():
    default, people = (odpipe.generate(town(), counts=counts).attrs for counts in (None, "people"))
    assert (default["counts"], people["counts"]) == ("jobs", "people")
    assert people["figures"]["share_in_own_zone"] > default["figures"]["share_in_own_zone"]
