import geopandas as gpd
import numpy as np
import pytest
import shapely

import odpipe
from odpipe.geometry import WGS84, adjacency, distances_m, locate, wrap

FAR_APART = {
    "antipodes": [(0, 0), (180, 0)],
    "a town and its antipode": [(10, 40), (10, 40), (-170, -40)],
    "poles": [(0, 89.9), (0, 89.9), (0, -89.9)],
    "globe": [(lon, lat) for lon in range(-180, 180, 20) for lat in range(-80, 81, 20)],
}


def geodesic_area_m2(shape):
    return abs(WGS84.geometry_area_perimeter(shapely.segmentize(shape, 0.1))[0])


@pytest.mark.parametrize(("reach_m", "tolerance"), [(5e3, 1e-6), (1e6, 2e-5), (1e7, 2e-3), (1.99e7, 0.05)])
def test_distances_match_geodesics_anywhere(reach_m, tolerance):
    rng = np.random.default_rng(0)
    for lon, lat, bearing in rng.uniform([-180, -90, 0], [180, 90, 360], (200, 3)):
        far_lon, far_lat, _ = WGS84.fwd(lon, lat, bearing, reach_m)
        distance = distances_m(np.array([lon, far_lon]), np.array([lat, far_lat]))
        assert distance == pytest.approx(np.array([[0, reach_m], [reach_m, 0]]), rel=tolerance)


def test_a_zone_across_the_antimeridian_has_its_centroid_there():
    islands = shapely.MultiPolygon(
        [shapely.box(179.6, 52, 179.8, 52.2), shapely.box(-179.8, 52, -179.6, 52.2)]
    )
    lon, lat, area_m2 = locate(np.array([islands]))
    assert (abs(lon[0]), lat[0]) == pytest.approx((180, 52.1), abs=0.01)
    assert area_m2[0] == pytest.approx(abs(WGS84.geometry_area_perimeter(islands)[0]), rel=1e-4)


def test_the_centroid_of_a_self_crossing_polygon_is_inside_its_bounds():
    lon, lat, area_m2 = locate(np.array([shapely.Polygon([(0, 0), (0.1, 0.1), (0.1, 0), (0, 0.1)])]))
    assert (lon[0], lat[0]) == pytest.approx((0.05, 0.05), abs=1e-4)
    assert area_m2[0] > 0


@pytest.mark.parametrize("places", FAR_APART)
@pytest.mark.parametrize("radius", [0, 0.01])
def test_zones_all_over_the_globe_are_each_located_where_they_lie(places, radius):
    centres = np.array(FAR_APART[places], dtype=float)
    shapes = shapely.box(*(centres - radius).T, *(centres + radius).T) if radius else shapely.points(centres)
    lon, lat, area_m2 = locate(shapes)
    np.testing.assert_allclose(wrap(np.c_[lon, lat] - centres), 0, atol=1e-3)
    np.testing.assert_allclose(area_m2, [geodesic_area_m2(shape) for shape in shapes], rtol=1e-3)


def test_one_zone_may_reach_its_own_antipode():
    mainland, island = shapely.box(9.5, 39.5, 10.5, 40.5), shapely.box(-170, -40, -169.9, -39.9)
    scattered = shapely.multipoints(FAR_APART["a town and its antipode"])
    lon, lat, area_m2 = locate(np.array([mainland | island, scattered, shapely.box(-180, -90, 180, 90)]))
    np.testing.assert_allclose([lon[:2], lat[:2]], [[10, 10], [40, 40]], atol=0.01)
    assert np.isfinite([lon, lat]).all()
    assert area_m2 == pytest.approx([geodesic_area_m2(mainland | island), 0, 5.10066e14], rel=1e-3)


def test_antipodes_go_through_generate_and_export(tmp_path):
    points = shapely.points([(9.9, 0), (10.1, 0), (-170, 0)])
    zones = gpd.GeoDataFrame({"zone": list("abc"), "population": 5000}, geometry=points, crs=4326)
    flows = odpipe.generate(zones)
    assert flows["flow"].sum() > 1000
    assert flows["flow"][(flows["origin"] == "c") != (flows["destination"] == "c")].sum() < 1
    odpipe.export(zones, flows.iloc[:1].assign(origin="a", destination="c"), tmp_path / "lines.gpkg")
    line = shapely.get_coordinates(gpd.read_file(tmp_path / "lines.gpkg").geometry)
    np.testing.assert_allclose(line[[0, -1]], [(9.9, 0), (-170, 0)], atol=1e-6)


def test_zones_that_touch_at_a_corner_are_adjacent_and_islands_are_not():
    shapes = np.array([shapely.box(0, 0, 1, 1), shapely.box(1, 1, 2, 2), shapely.box(5, 5, 6, 6)])
    assert adjacency(shapes).astype(int).tolist() == [[0, 1, 0], [1, 0, 0], [0, 0, 0]]
