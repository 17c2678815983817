import geopandas as gpd
import pytest
import shapely

from odpipe.errors import InputError, NotFoundError, SourceError
from odpipe.observed.api import lodes
from odpipe.sources.state_outlines import read_outlines
from tests.observed import border
from tests.observed.border import IDS, JOBS, cells, kent, mirror_of, strips, write_jobs

pytestmark = [pytest.mark.usefixtures("mirror"), pytest.mark.filterwarnings("error::UserWarning")]

KENT = {("a", "a"): 1, ("a", "b"): 6}


def test_zones_in_one_state_read_no_other_and_count_who_crosses_the_edge(tmp_path):
    flows = lodes(kent())
    assert cells(flows) == KENT
    assert flows.attrs["figures"] == {
        "zones": 2,
        "jobs_read": 255,
        "jobs_within": 7,
        "jobs_commuting_in": 16 + 64 + 128,
        "jobs_commuting_out": 8,
        "jobs_elsewhere": 32,
        "jobs_unplaced": 0,
    }
    label = {
        key: flows.attrs[key] for key in ("observed", "generated", "year", "job_type", "other_states_read")
    }
    assert list(label.values()) == [True, False, 2018, "JT00 (all jobs)", False]
    fetched = {path.name for path in (tmp_path / "data/raw").rglob("[a-z]*.gz")}
    assert fetched == {source["url"].rpartition("/")[2] for source in flows.attrs["sources"]}
    assert fetched == {"ri_xwalk.csv.gz", "ri_od_main_JT00_2018.csv.gz", "ri_od_aux_JT00_2018.csv.gz"}


def test_zones_across_states_have_the_jobs_of_both_aux_files():
    flows = lodes(strips(c=(-71.9, -71.75), r=(-71.75, -71.55)))
    assert cells(flows) == {("c", "c"): 256, ("c", "r"): 64, ("r", "c"): 512, ("r", "r"): 7}


@pytest.mark.parametrize(
    ("external", "crossing"),
    [
        ("one", {("", "a"): 80, ("", "b"): 128, ("a", ""): 2048, ("b", ""): 520}),
        (
            "County",
            {(":09015", "a"): 64, (":44007", "a"): 16, (":46102", "b"): 128}
            | {("a", ":25025"): 2048, ("b", ":09015"): 512, ("b", ":44007"): 8},
        ),
    ],
)
def test_external_zones_and_segments(external, crossing):
    with pytest.warns(UserWarning, match="no aux file of 2018 for AL, AK, .*, CO, DE, .* out-commuters"):
        flows = lodes(kent(), external=external, segments=True)
    named = {
        tuple(end if end.isalpha() else f"external{end}" for end in pair): n for pair, n in crossing.items()
    }
    assert cells(flows) == cells(flows, "sa01") == cells(flows, "si03") == KENT | named
    assert flows["se01"].sum() == 0


def test_jobs_in_a_file_without_segments_are_reported(mirror):
    border.write(
        next(mirror.rglob("ct_od_main*")), ["w_geocode,h_geocode,S000", f"{IDS['ct']},{IDS['ct']},9"]
    )
    with pytest.warns(UserWarning, match="9 jobs are in no segment"):
        flows = lodes(strips(a=(-71.9, -71.55)), segments=True)
    assert flows[["flow", "sa01"]].sum().tolist() == [583 + 9, 583]


def test_workers_include_those_who_work_in_other_states(tmp_path):
    with pytest.warns(UserWarning, match="the zones' workers"):
        assert cells(lodes(kent().to_crs(3438), zones_output=tmp_path / "zones.gpkg")) == KENT
    zones = gpd.read_file(tmp_path / "zones.gpkg")
    assert zones.drop(columns="geometry").to_dict("list") == {
        "zone": ["a", "b"],
        "workers": [7 + 2048, 8 + 512],
        "jobs": [1 + 16 + 64, 6 + 128],
    }
    assert zones.geom_equals_exact(kent().geometry, 1e-7).all()


def test_a_reissued_file_is_decoded_again(mirror):
    lodes(kent())
    write_jobs(mirror_of(mirror, "RI"), [("middle", "west", 100_000), ("ct", "west", 1)])
    assert cells(lodes(kent())) == {("b", "a"): 100_000}


@pytest.mark.parametrize("damage", ["truncated", "checksum"])
def test_a_download_that_fails_its_check_leaves_no_flows_behind(mirror, damage):
    path = next(mirror.rglob("ri_od_main*"))
    checksum = path.with_suffix(".sha256sum")
    write_jobs(mirror_of(mirror, "RI"), [("west", "west", 99)])
    if damage == "truncated":
        path.write_bytes(path.read_bytes()[:-20])
    else:
        checksum.write_text("0" * 64)
    with pytest.raises(SourceError, match=damage):
        lodes(kent())
    checksum.unlink(missing_ok=True)
    border.write_states(mirror)
    assert cells(lodes(kent())) == KENT


def test_a_block_on_an_edge_or_in_a_sliver_counts_once():
    assert cells(lodes(strips(a=(-71.72, -71.6), b=(-71.6, -71.55)))) == {("a", "a"): 7}
    with pytest.warns(UserWarning, match="slivers where zones overlap: 1"):
        assert cells(lodes(strips(a=(-71.72, -71.5999), b=(-71.6001, -71.55)))) == {("a", "a"): 7}


def test_parts_of_one_zone_may_overlap():
    parts = shapely.multipolygons(strips(a=(-71.72, -71.58), b=(-71.62, -71.55)).geometry)
    assert cells(lodes(gpd.GeoDataFrame({"zone": ["a"]}, geometry=[parts], crs=4326))) == {("a", "a"): 7}


def test_an_edge_is_straight_in_the_crs_that_it_was_drawn_in():
    # In degrees, this zone's southern edge would pass 100 m north of the block `middle`.
    x, y = gpd.GeoSeries.from_xy([-71.6], [41.7], crs=4269).to_crs(3438).get_coordinates().iloc[0]
    zone = gpd.GeoDataFrame(
        {"zone": ["a"]}, geometry=[shapely.box(x - 4e4, y - 10, x + 4e4, y + 10)], crs=3438
    )
    with pytest.warns(UserWarning, match="no aux file"):
        assert cells(lodes(zone, external="one"))["a", "external"] == 8 + 512


@pytest.mark.parametrize("crs", [4326, 3338])
def test_a_zone_across_the_antimeridian(mirror, monkeypatch, crs):
    blocks = {"attu": ("020160001001000", 179.5, "9999999"), "adak": ("020160001001001", -179.5, "9999999")}
    monkeypatch.setattr(border, "IDS", {name: block[0] for name, block in blocks.items()})
    border.write_crosswalk(alaska := mirror_of(mirror, "AK"), blocks, lat=51.9)
    write_jobs(alaska, [("attu", "adak", 3)])
    zone = gpd.GeoDataFrame({"zone": ["a"]}, geometry=[shapely.box(179, 51, -179, 53)], crs=4326)
    assert cells(lodes(zone.to_crs(crs))) == {("a", "a"): 3}


def test_a_zone_may_be_wider_than_half_the_world(monkeypatch):
    outlines = {state: shape for state, shape in read_outlines().items() if state.fips == "44"}
    monkeypatch.setattr("odpipe.observed.polygons.read_outlines", lambda: outlines)
    own = strips(a=(-71.72, -71.65))

    def with_rest(reach):
        rest = shapely.box(-reach, 10, reach, 70) - own.geometry[0]
        return gpd.GeoDataFrame({"zone": ["a", "rest"]}, geometry=[own.geometry[0], rest], crs=own.crs)

    expected = cells(lodes(with_rest(80)))
    assert expected["a", "rest"] >= KENT["a", "b"]
    assert cells(lodes(with_rest(179))) == cells(lodes(with_rest(180))) == expected


def test_zones_without_a_block_are_named():
    zones = strips(a=(-71.72, -71.55), tiny=(-71.54, -71.539), sea=(-60, -59))
    with pytest.warns(UserWarning, match="without jobs") as caught:
        assert lodes(zones).attrs["figures"]["zones"] == 3
    small, outside = (str(warning.message) for warning in caught)
    assert (small[:9], small[-16:]) == ("Too small", "1 zone ('tiny').")
    assert (outside[:25], outside[-15:]) == ("Outside the United States", "1 zone ('sea').")


@pytest.mark.parametrize("missing", ["ct_od_main*", "ct_xwalk*"])
def test_a_zone_in_a_state_without_data_never_passes_for_one_without_jobs(mirror, missing):
    next(mirror.rglob(missing)).unlink()
    zones = strips(a=(-71.72, -71.65), b=(-71.65, -71.55), c=(-71.9, -71.8))
    with pytest.warns(UserWarning, match=r"no data of 2018 for Connecticut.*Left out .* 1 zone \('c'\)"):
        flows = lodes(zones)
    assert (cells(flows), flows.attrs["figures"]["zones"]) == (KENT, 2)


def test_zones_across_states_need_the_aux_files(mirror):
    next(mirror.rglob("ct_od_aux*")).unlink()
    with pytest.raises(NotFoundError, match="no aux file of 2018 for Connecticut in ODPIPE_MIRROR"):
        lodes(strips(a=(-71.9, -71.55)))


def test_a_block_that_the_crosswalk_lacks_is_reported_and_many_are_refused(mirror):
    write_jobs(mirror_of(mirror, "RI"), [("west", "west", 5000), ("lost", "west", 2)])
    with pytest.warns(UserWarning, match="2 jobs have a block that the crosswalk lacks"):
        assert lodes(kent()).attrs["figures"]["jobs_commuting_in"] == 2
    write_jobs(mirror_of(mirror, "RI"), [*JOBS["RI"], ("lost", "west", 2)])
    with pytest.raises(SourceError, match="2 of the 257 jobs"):
        lodes(kent())


@pytest.mark.parametrize(
    ("zones", "options", "message"),
    [
        (strips(a=(-71.72, -71.58), b=(-71.62, -71.55)), {}, "'a' and 'b' share 57% of the smaller"),
        (strips(a=(12, 13)), {}, "outside the United States, at longitude 13.00"),
        (strips(a=(-71.54, -71.539)), {}, "too small"),
        (kent().set_geometry(kent().representative_point()), {}, "points or lines for 2 zones"),
        (strips(external=(-71.72, -71.55)), {}, "names an external zone"),
        (kent(), {"year": 1999}, "from 2002 on"),
        (kent(), {"external": "yes"}, "one, state, county"),
        (kent(), {"job_type": "all"}, "JT00, JT01"),
        (kent(), {"level": "tract"}, "--level chooses the zones of an --area"),
        (kent(), {"area": "RI"}, "either a file of zones or --area"),
    ],
)
def test_what_cannot_work_is_refused(zones, options, message):
    with pytest.raises(InputError, match=message):
        lodes(zones, **options)


@pytest.mark.parametrize("options", [{"year": 2005}, {"year": 2021}, {"job_type": "jt01"}])
def test_a_year_without_data(options):
    with pytest.raises(NotFoundError, match=r"no data of 20.* for Rhode Island.*--year"):
        lodes(kent(), **options)


@pytest.mark.parametrize(
    ("lon", "lat", "states"),
    [
        (-77.01, 38.91, {"DC"}),
        (-81.8, 24.55, {"FL"}),
        (-109.045, 37, {"AZ", "CO", "NM", "UT"}),
        (-79.4, 43.7, set()),
    ],
)
def test_the_outlines_find_a_places_states(lon, lat, states):
    assert {
        state.postal for state, shape in read_outlines().items() if shapely.intersects_xy(shape, lon, lat)
    } == states
