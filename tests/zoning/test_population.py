import zipfile

import numpy as np
import pandas as pd
import pytest
import rasterio

import odpipe
from odpipe.errors import InputError
from tests.zoning.inputs import EAST, NORTH, SQUARE, UTM, boxes, raster


@pytest.mark.parametrize(
    ("dtype", "mark", "declared"),
    [
        ("float32", -200, True),
        ("float32", -99999, False),
        ("float32", np.nan, False),
        ("float32", 3.4e38, False),
        ("uint16", 65535, True),
    ],
)
def test_no_data_is_nobody(tmp_path, dtype, mark, declared):
    pixels = np.array([[mark, 7], [5, mark]], dtype)
    path = raster(tmp_path / "people.tif", pixels, nodata=mark if declared else None)
    assert odpipe.zones(SQUARE, grid=2000, population=path)["population"].round(4).tolist() == [0, 7, 5, 0]


def test_a_raster_may_be_zipped_scaled_and_upside_down(tmp_path):
    south_up = rasterio.Affine(2000, 0, EAST, 0, 2000, NORTH)
    with rasterio.open(
        raster(tmp_path / "a.tif", np.uint8([[30, 40], [10, 20]]), transform=south_up), "r+"
    ) as file:
        file.scales = (0.1,)
    with zipfile.ZipFile(tmp_path / "tile.zip", "w") as archive:
        archive.write(tmp_path / "a.tif", "tile/a.tif")
        archive.writestr("guide.pdf", "")
    zones = odpipe.zones(SQUARE, grid=2000, population=tmp_path / "tile.zip")
    np.testing.assert_allclose(zones["population"], [1, 2, 3, 4], atol=1e-5)


@pytest.mark.parametrize(
    ("pixels", "options", "message"),
    [
        (np.ones((20, 20)), {"area": boxes((0, 0, 2, 4))}, "of the zones' area lies beyond the edge"),
        (np.ones((20, 20)), {"area": boxes((90, 0, 94, 4))}, "100% of the zones' area"),
        (np.ones((2, 2)), {"crs": None}, "no coordinate reference system"),
        (np.ones((3, 2, 2)), {}, "has 3 bands"),
        (np.zeros((2, 2)), {}, "has nobody"),
        (np.full((40, 40), 65535, "uint16"), {}, "must be declared"),
    ],
)
def test_a_raster_that_would_mislead_is_refused(tmp_path, pixels, options, message):
    with pytest.raises(InputError, match=message):
        odpipe.zones(SQUARE, grid=1000, population=raster(tmp_path / "people.tif", pixels, **options))


def test_a_raster_cut_short_is_refused(tmp_path):
    path = raster(tmp_path / "people.tif", np.ones((200, 200)))
    path.write_bytes(path.read_bytes()[:100_000])
    with pytest.raises(InputError, match="Cannot read"):
        odpipe.zones(SQUARE, population=path)


def test_polygons_are_shared_out_by_area_and_points_go_where_they_lie():
    districts = boxes((0, 0, 1, 4), (1, 0, 7, 4), (50, 0, 51, 1), residents=[100, 600, None]).to_crs(3857)
    zones = odpipe.zones(SQUARE, grid=2000, population=districts, population_column="residents")
    np.testing.assert_allclose(zones["population"], [100] * 4, rtol=1e-3)
    assert zones.attrs["figures"]["source_residents"] == 700
    homes = boxes((0, 0, 1, 1), (0, 0, 2, 2), (3, 3, 4, 4), (9, 9, 10, 10), population=[1, 2, 4, 8])
    zones = odpipe.zones(SQUARE, grid=2000, population=homes.set_geometry(homes.centroid))
    assert zones["population"].tolist() == [0, 4, 3, 0]


def test_a_row_of_totals_is_no_place():
    (home,) = SQUARE.centroid.to_crs(4326)
    homes = pd.DataFrame({"name": ["a", "Total"], "lon": home.x, "lat": home.y, "population": 5})
    assert odpipe.zones(SQUARE, population=homes)["population"].tolist() == [5]


def test_small_cells_keep_the_total_of_large_polygons():
    halves = boxes((0, 0, 1.5, 4), (1.5, 0, 4, 4), population=[300, 7000])
    assert odpipe.zones(halves, h3=9, population=halves)["population"].sum() == pytest.approx(7300, rel=1e-6)


def test_an_enclave_without_a_hole_around_it_is_counted_once(tmp_path, caplog):
    given = boxes((0, 0, 1, 2), (0, 0, 0.5, 0.5), (1, 0, 4, 4), zone=["district", "town", "rest"])
    zones = odpipe.zones(given, population=raster(tmp_path / "people.tif", [[1600.0]]))
    np.testing.assert_allclose(zones["population"], [175, 25, 1200], rtol=1e-5)
    np.testing.assert_allclose(zones.to_crs(UTM).area, given.area)
    assert "'district' and 'town'" in caplog.text


def test_overlaps_that_would_count_people_twice_are_refused():
    nested = boxes((0, 0, 4, 4), (0, 0, 2, 4), zone=["city", "west"], population=[10, 5])
    with pytest.raises(InputError, match="counted twice"):
        odpipe.zones(SQUARE, population=nested)
    with pytest.raises(InputError, match=r"'city' and 'west' .* overlap"):
        odpipe.zones(nested, population=nested[:1])


def test_polygons_that_cover_part_of_the_zones_get_a_warning(caplog):
    odpipe.zones(SQUARE, grid=1000, population=boxes((0, 0, 4, 4), population=[9]))
    assert not caplog.text
    odpipe.zones(SQUARE, grid=1000, population=boxes((0, 0, 1, 4), population=[9]))
    assert "75% of the zones' area lies in no polygon" in caplog.text


@pytest.mark.parametrize(
    ("place", "remedy"),
    [
        ({"x": [EAST], "y": [NORTH]}, "no option sets this file's CRS"),
        ({"wkt": [f"POINT ({EAST} {NORTH})"]}, "no option sets this file's CRS"),
        ({"east": [EAST], "north": [NORTH]}, "Give a file with shapes"),
    ],
)
def test_the_boundarys_options_are_no_remedy_for_the_population(place, remedy):
    with pytest.raises(InputError, match=remedy) as raised:
        odpipe.zones(SQUARE, population=pd.DataFrame({**place, "population": [9]}))
    assert "--" not in str(raised.value)
