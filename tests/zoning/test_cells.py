import geopandas as gpd
import h3
import numpy as np
import pytest
import shapely

import odpipe
from odpipe.geometry import adjacency
from tests.zoning.inputs import SQUARE, UTM, area_m2, boxes, raster

LAKESIDE = SQUARE.set_geometry(SQUARE.centroid.buffer(1200).boundary.buffer(700)).to_crs(4326)


def test_a_grid_follows_the_boundarys_own_projection_and_is_numbered_from_the_north_west(tmp_path):
    people = np.arange(16.0).reshape(4, 4)
    zones = odpipe.zones(SQUARE, grid=1000, population=raster(tmp_path / "people.tif", people))
    assert zones["zone"].tolist() == list(map(str, range(1, 17)))
    np.testing.assert_allclose(zones["population"], people.ravel(), atol=1e-4)
    np.testing.assert_allclose(zones.to_crs(UTM).bounds.iloc[0], boxes((0, 3, 1, 4)).total_bounds)
    assert zones.attrs["synthetic"]


@pytest.mark.parametrize("crs", ["EPSG:3857", "EPSG:4326", "ESRI:54009", "+proj=utm +zone=32 +units=ft"])
def test_cells_have_their_size_on_the_ground_in_any_crs(crs):
    assert area_m2(odpipe.zones(SQUARE.to_crs(crs), grid=500)).max() == pytest.approx(500**2, rel=0.002)


@pytest.mark.parametrize("cells", [{"grid": 700}, {"h3": 8}, {"h3": 9}, {"h3": 4}, {"grid": 50_000}, {}])
@pytest.mark.parametrize("crs", [UTM, "EPSG:4326", "ESRI:54009"])
def test_cells_tile_the_boundary_and_keep_its_total(tmp_path, cells, crs):
    path = raster(tmp_path / "people.tif", np.full((30, 40), 10, "int16"), crs=crs)
    zones = odpipe.zones(LAKESIDE, population=path, **cells)
    share = LAKESIDE.to_crs(crs).geometry[0].area / shapely.box(*SQUARE.to_crs(crs).total_bounds).area
    assert zones["population"].sum() == pytest.approx(12_000 * share, rel=1e-5)
    assert area_m2(zones).sum() == pytest.approx(area_m2(LAKESIDE).sum(), rel=1e-5)
    assert zones.is_valid.all()


def test_h3_cells_are_h3s_own_and_touch_their_neighbours():
    zones = odpipe.zones(SQUARE, h3=9)
    inner = zones.representative_point()
    assert [h3.latlng_to_cell(point.y, point.x, 9) for point in inner] == zones["zone"].tolist()
    assert np.median(adjacency(zones.geometry.to_numpy()).sum(axis=1)) == 6


@pytest.mark.parametrize("cells", [{"grid": 5000}, {"h3": 6}, {}])
@pytest.mark.parametrize(("east", "raster_west"), [(180.1, -180), (-179.9, -180), (180.1, 0)])
def test_an_area_across_the_antimeridian_keeps_its_people(tmp_path, cells, east, raster_west):
    island = gpd.GeoDataFrame(geometry=[shapely.box(179.9, -17.1, east, -16.9)], crs=4326)
    belt = gpd.GeoDataFrame(geometry=[shapely.box(raster_west, -18, raster_west + 360, -16)], crs=4326)
    path = raster(tmp_path / "people.tif", np.full((20, 3600), 100.0), belt, "EPSG:4326")
    zones = odpipe.zones(island, population=path, **cells)
    assert zones["population"].sum() == pytest.approx(400, rel=1e-4)
    assert area_m2(zones).sum() == pytest.approx(area_m2(island).sum(), rel=1e-4)


def test_distant_islands_cost_no_cells_between_them():
    assert len(odpipe.zones(boxes((0, 0, 0.1, 0.1), (300, 900, 300.1, 900.1)), grid=10)) == 200
