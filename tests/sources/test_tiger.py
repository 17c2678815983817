from types import SimpleNamespace

import geopandas as gpd
import numpy as np
import pyogrio
import pytest
import shapely

from odpipe.errors import SourceError
from odpipe.sample.mirror import Mirror
from odpipe.sources import tiger
from odpipe.states import STATES, select_states
from odpipe.tables.zones import state_zones
from tests.sources.server import HTML, kept_files

ALASKA, DC = select_states(["AK", "DC"], STATES)
SQUARES = shapely.box([0, 1], 0, [1, 2], 1)


def test_urls():
    base = "https://www2.census.gov/geo/tiger"
    assert tiger.tiger_file(ALASKA, 2018).url == f"{base}/TIGER2018/TRACT/tl_2018_02_tract.zip"
    assert tiger.cartographic_file(ALASKA, 2018).url == f"{base}/GENZ2018/shp/cb_2018_02_tract_500k.zip"


@pytest.mark.parametrize(
    ("ids", "polygons", "spoil", "message"),
    [
        (["11001000100", "11001000200"], SQUARES, lambda _: HTML, "not a zip archive"),
        (["11001000100", "11001000200"], SQUARES, lambda _: b"", "not a zip archive"),
        (["11001000100", "11001000200"], SQUARES, lambda body: body[:-30], "truncated"),
        (["11001000100", "11001000200"], SQUARES, lambda body: body.replace(b".shx", b".txt"), "no whole"),
        (["12001000100", "12001000200"], SQUARES, bytes, "not those of District of Columbia"),
        (["11001000100", "11001000100"], SQUARES, bytes, "a tract twice"),
        (["11001000100", "11001000200"], shapely.box([0, 1], 0, 5e5, 4e6), bytes, "longitude and latitude"),
    ],
)
def test_a_file_of_another_shape_is_refused(server, downloader, ids, polygons, spoil, message):
    mirror, remote = Mirror(server.folder, DC, 2018), tiger.tiger_file(DC, 2018)
    mirror.write_boundaries(tiger.Tracts(ids, polygons, np.ones(2)))
    mirror.path(remote.url).write_bytes(spoil(mirror.path(remote.url).read_bytes()))
    with pytest.raises(SourceError, match=message):
        downloader.get(remote)
    assert kept_files(downloader.root) == []


def test_the_real_attributes_of_michigan(samples):
    ids = tiger.read_ids(samples / "geo/tl_2018_26_tract.dbf")
    rows = tiger.county_rows(ids)
    assert (len(ids), len(rows), sum(tract[5:7] == "99" for tract in ids)) == (2813, 83, 46)
    assert ids[rows["26163"]] == [tract for tract in ids if tract.startswith("26163")]


def test_real_tracts_against_geopandas(samples, tmp_path):
    blocks = pyogrio.read_dataframe(samples / "geo/tl_2015_11_tabblock10.zip")
    blocks = gpd.GeoDataFrame(
        {"GEOID": blocks.GEOID10.str[:11], "ALAND": blocks.ALAND10}, geometry=blocks.geometry
    )
    tracts = blocks.dissolve("GEOID", aggfunc="sum", method="coverage").reset_index()
    tracts[::-1].to_file(path := tmp_path / "tracts.shp.zip")
    ((county, zones),) = state_zones(SimpleNamespace(paths=lambda _: [path])).tables
    expected = tracts.to_crs(26985).centroid.to_crs(4269)
    assert (county, zones.num_rows, zones["zone"].to_pylist()) == ("11001", 179, list(tracts.GEOID))
    assert zones["land_area_m2"].to_pylist() == list(tracts.ALAND)
    np.testing.assert_allclose([zones["lon"], zones["lat"]], [expected.x, expected.y], rtol=0, atol=1e-6)
