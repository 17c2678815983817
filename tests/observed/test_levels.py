import geopandas as gpd
import numpy as np
import pytest
import shapely

from odpipe.errors import InputError, NotFoundError
from odpipe.observed.api import lodes
from odpipe.sources.level_boundaries import boundary_files
from odpipe.sources.tiger import Tracts
from tests.observed.border import IDS, cells, mirror_of, strips, write_jobs, write_states
from tests.sources.server import hang_up, serve_file, serving
from tests.tables.raw_states import write_cbsas

pytestmark = [pytest.mark.usefixtures("mirror"), pytest.mark.filterwarnings("ignore:LODES has no aux")]

WEST, WEST2, MIDDLE = IDS["west"], IDS["west2"], IDS["middle"]


@pytest.mark.parametrize(
    ("level", "expected"),
    [
        ("block", {(WEST, WEST2): 1, (WEST2, MIDDLE): 2, (WEST, MIDDLE): 4}),
        (
            "Block-group",
            {(WEST[:12], WEST2[:12]): 1, (WEST2[:12], MIDDLE[:12]): 2, (WEST[:12], MIDDLE[:12]): 4},
        ),
        (None, {(WEST[:11], WEST[:11]): 1, (WEST[:11], MIDDLE[:11]): 6}),
        ("place", {("balance:44003", "4412345"): 5, ("4412345", "4412345"): 2}),
        ("county", {("44003", "44003"): 7}),
    ],
)
def test_the_levels_of_a_county(level, expected):
    assert cells(lodes(area=44003, level=level)) == expected


@pytest.mark.parametrize(
    "area", ["ct, 44003", ["9", 44003], np.array([9015, 44003]), "9015 44003", "CBSA:11111", "cbsa:11111,CT"]
)
def test_an_area_as_people_type_it(mirror, area):
    write_cbsas(mirror_of(mirror, "RI"), {"11111": ["09015", "44003"]})
    flows = lodes(area=area, level="county")
    assert flows["flow"].tolist() == [256, 64, 512, 7]
    assert flows["origin"].tolist() == ["09015", "09015", "44003", "44003"]


@pytest.mark.parametrize(("year", "county"), [(2021, "09015"), (2022, "09150")])
def test_connecticut_has_the_counties_of_the_year(mirror, year, county):
    write_states(mirror, year)
    assert cells(lodes(area=county, year=year)) == {(f"{county}000100",) * 2: 256}
    assert (
        cells(lodes(area="RI", level="county", year=year, external="county"))[f"external:{county}", "44003"]
        == 64
    )


@pytest.mark.parametrize(("level", "digits"), [("tract", 11), ("block", 15)])
def test_a_block_that_the_crosswalk_lacks_is_placed_by_its_id(mirror, level, digits):
    write_jobs(mirror_of(mirror, "RI"), [("lost", "middle", 3)])
    assert cells(lodes(area="RI", level=level)) == {(IDS["lost"][:digits], MIDDLE[:digits]): 3}


def test_places_are_cut_to_the_area_and_leave_a_balance(mirror, tmp_path):
    files = mirror_of(mirror, "RI")
    kent = strips(a=(-71.75, -71.65), b=(-71.65, -71.55)).geometry.to_numpy()
    town = Tracts(["4412345"], strips(a=(-71.695, -71.4)).geometry.to_numpy(), np.ones(1))
    files.write_boundaries(town)
    for tracts, places in zip(
        *(boundary_files(level, files.state, 2018) for level in ("tract", "place")), strict=True
    ):
        files.path(tracts.url).rename(files.path(places.url))
    files.write_boundaries(Tracts([WEST[:11], MIDDLE[:11]], kent, np.ones(2)))
    lodes(area="44003", level="place", zones_output=tmp_path / "zones.geojson")
    zones = gpd.read_file(tmp_path / "zones.geojson")
    assert zones["name"].tolist() == ["Cañon City", "Balance of County 44003, US"]
    np.testing.assert_allclose(shapely.bounds(zones.geometry)[:, ::2], [[-71.695, -71.55], [-71.75, -71.695]])


def test_zones_without_a_boundary_are_written_as_points(tmp_path):
    with pytest.warns(UserWarning, match="Written as points.*2 zones"):
        lodes(area="44003", zones_output=tmp_path / "zones.parquet")
    assert gpd.read_parquet(tmp_path / "zones.parquet").geometry.x.tolist() == pytest.approx([-71.695, -71.6])


def test_a_year_that_was_missing_is_asked_for_again(mirror, monkeypatch):
    with serving(mirror) as server:
        monkeypatch.setenv("ODPIPE_MIRROR", server.url)
        with pytest.raises(NotFoundError, match="no data of 2019 for Rhode Island"):
            lodes(area="RI", year=2019)
        write_states(mirror, 2019)
        assert lodes(area="RI", year=2019)["flow"].sum() == 63
        server.requests.clear()
        assert lodes(area="44003", year=2019)["flow"].sum() == 7
        assert server.requests == []


def test_a_missing_aux_file_stays_missing_offline_and_is_found_once_it_is_out(mirror, monkeypatch):
    def commuting_out():
        return lodes(area="RI", external="one").attrs["figures"]["jobs_commuting_out"]

    next(mirror.rglob("ma_od_aux*")).unlink()
    with serving(mirror) as server:
        monkeypatch.setenv("ODPIPE_MIRROR", server.url)
        assert commuting_out() == 512
        write_states(mirror)
        server.otherwise = hang_up
        assert commuting_out() == 512
        server.otherwise = serve_file
        assert commuting_out() == 512 + 2048


def test_an_area_with_a_state_without_data_is_refused(mirror):
    write_jobs(mirror_of(mirror, "CT"), [])
    with pytest.raises(NotFoundError, match=r"no data of 2018 for Puerto Rico.* no territory in any year"):
        lodes(area="RI,PR")
    with pytest.raises(NotFoundError, match=r"no data of 2018 for Connecticut.* --area 44003,44007\.$"):
        lodes(area="44003,44007,CT")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"area": "44005"}, "'44005' in --area is no county or state of 2018"),
        ({"area": "Providence"}, "as in cbsa:39300"),
        ({"area": ""}, "--area is empty"),
        ({"area": "RI", "level": "zip"}, "block, block_group, tract, place, county"),
    ],
)
def test_what_names_no_zones_is_refused_before_any_large_download(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        lodes(**options)
    assert not list((tmp_path / "data").rglob("*_od_*"))
