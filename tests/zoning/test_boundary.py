import zipfile

import numpy as np
import pandas as pd
import pytest

import odpipe
from odpipe.errors import InputError
from odpipe.geometry import locate
from odpipe.io.labels import read_label
from odpipe.io.zones import read_zones
from tests.zoning.inputs import EAST, NORTH, SQUARE, UTM, area_m2, boxes, raster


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
