"""The numbers that a page holds."""

import numpy as np
import pytest
import shapely
from scipy import sparse

from odpipe.io.limits import MAX_ZONES
from odpipe.maps.flow_map import FlowMap
from odpipe.maps.ground import Ground
from odpipe.maps.names import Names
from odpipe.maps.page import write_page
from tests.maps.support import draw, page_data, points_map, totals


def test_the_page_holds_the_totals_and_each_direction(town, tmp_path):
    result = draw(*town(), "-o", tmp_path / "map.html")
    data = page_data(tmp_path / "map.html")["measures"]["flow"]
    assert "3 zones, 200 commuters, 50% of them inside one zone" in result.output
    assert totals(tmp_path / "map.html") == {"inflow": [110, 30, 60], "outflow": [190, 10, 0]}
    assert (data["inside"], data["lines"]) == ([100, 0, 0], [[0, 2, 60], [0, 1, 30], [1, 0, 10]])
    assert (data["destinations"][0], data["origins"][0]) == (
        [[2, 1], [60, 30], 0, 90, 0],
        [[1], [10], 0, 10, 0],
    )


def test_partners_that_the_page_leaves_out_are_counted(tmp_path):
    flows = np.zeros((131, 131))
    flows[0] = np.arange(131)
    write_page(points_map(np.linspace(0, 1, 131), np.zeros(131), flows), tmp_path / "map.html")
    zones, _, rest, whole, largest = page_data(tmp_path / "map.html")["measures"]["flow"]["destinations"][0]
    assert (len(zones), rest, whole, largest) == (100, sum(range(31)), sum(range(131)), 30)


@pytest.mark.slow
def test_the_page_of_the_most_zones_is_under_15_mb(tmp_path):
    rng = np.random.default_rng(0)
    lon, lat = rng.uniform(0, 2, (2, MAX_ZONES))
    ground = Ground.of(shapely.buffer(shapely.points(lon, lat), 0.005, quad_segs=32))
    flows = sparse.random_array((MAX_ZONES + 1,) * 2, density=0.002, rng=rng, format="csr")
    ids = [f"{number:011d}" for number in range(MAX_ZONES)]
    names = Names(ids, ground, [f"Census tract {zone}" for zone in ids])
    write_page(FlowMap("Many", names, flows, ["external"], base=0.9 * flows), tmp_path / "map.html")
    assert (tmp_path / "map.html").stat().st_size < 15e6
