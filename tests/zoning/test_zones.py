import sys
import zipfile

import geopandas as gpd
import h3
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely

import odpipe
from odpipe.errors import InputError, SettingError
from odpipe.features import POI_NAMES
from odpipe.geometry import adjacency, locate
from odpipe.io.labels import read_label
from odpipe.io.zones import read_zones
from tests.support import run

UTM, EAST, NORTH = "EPSG:32632", 400_000, 5_000_000


def boxes(*bounds_km, **columns):
    shapes = shapely.box(*(np.array(bounds_km) * 1000 + [EAST, NORTH] * 2).T)
    return gpd.GeoDataFrame(columns, geometry=shapes, crs=UTM)


SQUARE = boxes((0, 0, 4, 4))
LAKESIDE = SQUARE.set_geometry(SQUARE.centroid.buffer(1200).boundary.buffer(700)).to_crs(4326)


def raster(path, pixels, area=SQUARE, crs=UTM, **options):
    """Synthetic people over the rectangle around `area`."""
    pixels = np.array(pixels, ndmin=3)
    count, height, width = pixels.shape
    west, south, east, north = area.to_crs(crs or UTM).total_bounds
    options.setdefault(
        "transform", rasterio.Affine((east - west) / width, 0, west, 0, (south - north) / height, north)
    )
    with rasterio.open(path, "w", "GTiff", width, height, count, crs, dtype=pixels.dtype, **options) as file:
        file.write(pixels)
        file.update_tags(SYNTHETIC="YES")
    return path


def area_m2(zones):
    return locate(zones.to_crs(4326).geometry.to_numpy()).area_m2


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


def test_what_is_made_from_synthetic_zones_is_synthetic(tmp_path):
    path = tmp_path / "cells.gpkg"
    odpipe.zones(SQUARE, grid=2000, population=raster(tmp_path / "people.tif", [[1.0]]), output=path)
    assert odpipe.zones(SQUARE, population=path).attrs["synthetic"]
    assert odpipe.zones(path).attrs["synthetic"]
    assert not odpipe.zones(path, population=boxes((0, 0, 4, 4), population=[9])).attrs["synthetic"]


def test_overlaps_that_would_count_people_twice_are_refused():
    nested = boxes((0, 0, 4, 4), (0, 0, 2, 4), zone=["city", "west"], population=[10, 5])
    with pytest.raises(InputError, match="counted twice"):
        odpipe.zones(SQUARE, population=nested)
    with pytest.raises(InputError, match=r"'city' and 'west' .* overlap"):
        odpipe.zones(nested, population=nested[:1])


@pytest.mark.parametrize("suffix", [".gpkg", ".geojson", ".parquet", ".csv"])
def test_given_polygons_keep_their_ids_and_columns(tmp_path, suffix):
    given = boxes((2, 0, 4, 4), (0, 0, 2, 4), taz=["007", "=A1"], jobs=[5, 6], Population=[1, 1], fid=[3, 3])
    path = tmp_path / f"zones{suffix}"
    odpipe.zones(given, id="taz", population=raster(tmp_path / "people.tif", [[10.0, 20]]), output=path)
    zones = read_zones(path)
    assert zones.ids == ("007", "=A1")
    assert zones.table.counts("jobs").tolist() == [5, 6]
    np.testing.assert_allclose(zones.table.counts("population"), [20, 10], rtol=1e-5)
    np.testing.assert_allclose(locate(zones.shapes).area_m2, 8e6, rtol=0.002)
    assert read_label(path)["synthetic"]


@pytest.mark.parametrize("source", ["given.csv", "given.xlsx"])
@pytest.mark.parametrize("suffix", [".gpkg", ".parquet", ".csv"])
def test_kept_columns_mean_what_they_meant_in_their_own_file(tmp_path, source, suffix):
    given = boxes((0, 0, 2, 4), (2, 0, 4, 4), zone=[1, 2], stellen=["1.101", "2.103"], anteil=["12,5", ""])
    given = given.assign(plz=["01067", "10115"], mixed=[1, "a"], pct_male=["48%", "51%"]).to_wkt()
    given.to_csv(tmp_path / "given.csv", sep=";", index=False)
    given.to_excel(tmp_path / "given.xlsx", index=False)
    odpipe.zones(tmp_path / source, crs=UTM, output=tmp_path / f"zones{suffix}")
    table = read_zones(tmp_path / f"zones{suffix}").table
    assert table.counts("stellen").tolist() == [1101, 2103]
    np.testing.assert_equal(table.counts("anteil", allow_empty=True), [12.5, np.nan])
    assert table.counts("pct_male", unit="percent").tolist() == [48, 51]
    assert [table.column(name).tolist() for name in ("plz", "mixed")] == [["01067", "10115"], ["1", "a"]]


def test_columns_that_a_geopackage_cannot_tell_apart_are_refused():
    with pytest.raises(InputError, match="2 columns named 'Name'"):
        odpipe.zones(SQUARE.assign(Name="a", NAME="b"))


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


def test_a_boundary_without_shapes_is_not_sent_to_options_of_other_commands():
    with pytest.raises(InputError, match="Give a file with shapes") as raised:
        odpipe.zones(pd.DataFrame({"east": [EAST], "north": [NORTH]}), grid=1000)
    assert "--" not in str(raised.value)


def test_a_layer_is_named_in_any_letter_case(tmp_path):
    SQUARE.to_file(path := tmp_path / "city.gpkg", layer="roads")
    boxes((0, 0, 1, 1), (1, 0, 2, 1)).to_file(path, layer="TAZ")
    assert len(odpipe.zones(path, layer="taz")) == 2


def test_a_boundary_from_google_earth(tmp_path):
    SQUARE.to_crs(4326).to_file(tmp_path / "doc.kml", driver="KML")
    with zipfile.ZipFile(tmp_path / "town.kmz", "w") as archive:
        archive.write(tmp_path / "doc.kml", "doc.kml")
    assert area_m2(odpipe.zones(tmp_path / "town.kmz")).sum() == pytest.approx(16e6, rel=0.002)


def extract(path, box=""):
    """Two cafes in the south-west of the square, and a school in its north-east."""
    places = boxes((0, 0, 1, 1), (1, 1, 2, 2), (3, 3, 4, 4)).centroid.to_crs(4326)
    nodes = (
        f'<node id="{number}" lon="{place.x}" lat="{place.y}"><tag k="amenity" v="{kind}"/></node>'
        for number, place, kind in zip((1, 2, 3), places, ("cafe", "cafe", "school"), strict=True)
    )
    path.write_text(f'<osm version="0.6">{box}{"".join(nodes)}</osm>')
    return path


def test_points_of_interest_are_counted(tmp_path):
    zones = odpipe.zones(SQUARE, grid=2000, osm=extract(tmp_path / "town.osm"))
    assert list(zones) == ["zone", *POI_NAMES, "geometry"]
    assert (zones["poi_cafe"].tolist(), zones["poi_education"].tolist()) == ([0, 0, 2, 0], [0, 1, 0, 0])


def test_an_extract_of_another_place_never_becomes_zeros(tmp_path):
    west, south, _, north = SQUARE.to_crs(4326).total_bounds
    half = f'<bounds minlon="{west}" minlat="{south}" maxlon="{west + 0.02}" maxlat="{north}"/>'
    (tmp_path / "page.osm.pbf").write_text("<html>Not found</html>")
    for boundary, path, message in (
        (boxes((20, 0, 24, 4)), extract(tmp_path / "town.osm"), "no point of interest"),
        (SQUARE, extract(tmp_path / "half.osm", half), "beyond the edge"),
        (SQUARE, tmp_path / "page.osm.pbf", "Cannot read"),
    ):
        with pytest.raises(InputError, match=message):
            odpipe.zones(boundary, osm=path)


@pytest.mark.parametrize(
    ("boundary", "options", "message"),
    [
        (SQUARE, {"grid": 100, "h3": 8}, "contradict"),
        (SQUARE, {"grid": 0.01}, "in metres"),
        (SQUARE, {"grid": 0}, "in metres"),
        (SQUARE, {"h3": 500}, "from 3 to 15"),
        (SQUARE, {"grid": 1}, "more than 20,000 cells"),
        (SQUARE, {"h3": 15}, "more than 20,000 cells"),
        (SQUARE, {"id": "taz"}, "no column 'taz'"),
        (SQUARE, {"population": SQUARE}, "--population-column"),
        (SQUARE, {"population": "absent.tif"}, "no such file"),
        (SQUARE.set_geometry(SQUARE.boundary), {"grid": 100}, "has no polygon"),
        (pd.DataFrame({"zone": ["a"], "lon": 7.0, "lat": 45.0}), {}, "'a' of The zones is no polygon"),
    ],
)
def test_bad_requests_name_their_cause(boundary, options, message):
    with pytest.raises(InputError, match=message):
        odpipe.zones(boundary, **options)


def test_a_missing_library_names_the_extra(tmp_path, monkeypatch):
    path = raster(tmp_path / "people.tif", [[1.0]])
    for library, options in (("h3", {"h3": 8}), ("rasterio", {"population": path})):
        monkeypatch.setitem(sys.modules, library, None)
        with pytest.raises(SettingError, match=r"\[zones\]"):
            odpipe.zones(SQUARE, **options)


def test_the_command_writes_zones_but_not_over_its_input(tmp_path):
    SQUARE.to_file(boundary := tmp_path / "town.geojson")
    path = raster(tmp_path / "people.tif", [[0, 1500.0]])
    result = run(
        "odpipe", "zones", boundary, "--grid", "2000", "--population", path, "-o", tmp_path / "z.gpkg"
    )
    assert result.stdout.splitlines()[1:] == [
        "1,500 residents from people.tif. Zones that have none: 2.",
        "The population is synthetic.",
    ]
    with pytest.raises(InputError, match="overwrite an input"):
        odpipe.zones(boundary, output=boundary)
