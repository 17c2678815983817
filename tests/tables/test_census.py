import logging
from functools import wraps

import numpy as np
import pytest
import shapely

from odpipe import load_area
from odpipe.errors import NotFoundError, SettingError, StoreError
from odpipe.sources import geofabrik, lodes
from odpipe.sources.acs_api import AcsApi
from odpipe.sources.tiger import Tracts
from odpipe.sources.tract_changes import RECODED_TRACTS
from odpipe.storage.store import Store, provenance_of
from odpipe.tables import layout, state_tables
from odpipe.tables.checks import CheckError
from odpipe.tables.datasets import counties_without_flows
from tests.sources.osm import overpass_of
from tests.tables.raw_states import write_state


@pytest.mark.parametrize("year", [2015, 2020, 2022])
def test_a_state_from_raw_files(server, build, monkeypatch, year):
    raw = write_state(server.folder, "AL", year)
    dataset = build(states="al", year=year)
    monkeypatch.setenv("ODPIPE_YEAR", str(year))
    area = load_area(1003)
    assert area.zones == ("01003000100", "01003000200")
    assert area.flows.tolist() == [[33, 34], [43, 44]]
    assert area.population.tolist() == [3000, 4000]
    assert area.zone_table().filter(like="poi_").sum(axis=1).tolist() == [3, 4]
    assert area.distance_m[0, 1] == pytest.approx(854, abs=1)
    assert area.adjacent.tolist() == [[False, True], [True, False]]
    account = dataset.tables(raw.state).output("od").details()
    assert [account[f"jobs{kind}"] for kind in ("_read", "", "_leaving", "_unmatched")] == [440, 220, 220, 0]
    note = provenance_of(Store(dataset.settings.data / f"census-{year}").read("od", "01003"))
    assert note["year"] == year
    assert note["job_type"] == "JT00 (all jobs)"
    assert not note["synthetic"]
    assert note["sources"]["lodes"][0]["url"] == lodes.od_url(raw.state, year, "JT00")


def test_a_fresh_dataset_contacts_no_server(server, build):
    write_state(server.folder, "RI")
    build()
    server.requests.clear()
    dataset = build()
    assert {output.freshness() for output in dataset.outputs(*dataset.states)} == {"built"}
    assert server.requests == []


def test_the_plan_lists_downloads_and_fetches_nothing_large(server, census, caplog):
    write_state(server.folder, "RI")
    write_state(server.folder, "AK", lodes=False)
    dataset = census(states="ri,ak")
    with caplog.at_level(logging.INFO):
        assert dataset.plan(dataset.states) == [(state,) for state in dataset.states]
    assert "rhode-island-190101.osm.pbf (" in caplog.text
    assert "To download in all: 23 files" in caplog.text
    assert "no LODES file of 2018 for Alaska:" in caplog.text
    assert len(dataset.tables(dataset.states[1]).files.tract_ids()) == 4
    fetched = [request.path for request in server.requests if request.method == "GET"]
    assert not [path for path in fetched if path.endswith(("ri_od_main_JT00_2018.csv.gz", ".pbf", "000.zip"))]


def test_the_plan_names_a_missing_file(server, census):
    raw = write_state(server.folder, "RI")
    next(server.folder.rglob("*.pbf")).unlink()
    with pytest.raises(NotFoundError, match=r"rhode-island-190101\.osm\.pbf does not exist"):
        census().plan([raw.state])


@pytest.mark.parametrize("gap", ["absent", "header"])
def test_a_state_without_lodes_has_no_flows_and_stops_no_other(server, build, census, gap):
    alaska = write_state(server.folder, "AK", lodes=False)
    write_state(server.folder, "RI")
    if gap == "header":
        alaska.write_lodes([])
    census(states="ak").tables(alaska.state).build(["demographics"])
    assert counties_without_flows(census(states="ak").settings) == []
    dataset = build(states="ak,ri")
    assert load_area("02001").flows is None
    assert load_area("02001").population.tolist() == [1000, 2000]
    assert load_area("44001").flows.sum() == 66
    assert counties_without_flows(dataset.settings) == ["02001", "02003"]
    assert dataset.tables(alaska.state).output("od").details()["without_flows"] == ["02001", "02003"]


@pytest.mark.parametrize(("postal", "counties"), [("CA", "06037"), ("AZ", "04019"), ("NY", "36053 36065")])
def test_the_counties_that_the_authors_lost_come_out_whole(server, build, postal, counties):
    old_id = {new: old for old, new in RECODED_TRACTS.items() if new[:5] in counties.split()}
    ids = sorted([*old_id, *(f"{county}000100" for county in counties.split())])
    raw = write_state(server.folder, postal, ids=ids)
    raw.write_lodes([(old_id.get(home, home), old_id.get(work, work), n) for home, work, n in raw.commutes()])
    build(states=postal)
    for county in counties.split():
        numbers = np.array([n for n, tract in enumerate(ids, 1) if tract[:5] == county])
        np.testing.assert_array_equal(load_area(county).flows, 10 * numbers[:, None] + numbers)


def test_a_few_unmatched_jobs_are_reported_and_more_fail(server, build, census):
    raw = write_state(server.folder, "RI")
    raw.write_lodes([(raw.ids[0], raw.ids[1], 998), ("44001777700", raw.ids[0], 2)])
    with pytest.raises(CheckError, match=r"2 of the 1,000 jobs in Rhode Island \(0.20%.*44001777700"):
        build()
    assert Store(census().settings.dataset_dir).counties("od") == []
    raw.write_lodes([(raw.ids[0], raw.ids[1], 999), ("44001777700", raw.ids[0], 1)])
    census().refresh(raw.state)
    assert census().tables(raw.state).output("od").details()["unmatched_tracts"] == {"44001777700": 1}


def test_acs_of_another_vintage_is_refused_but_a_missing_row_is_unknown(server, build, census):
    raw = write_state(server.folder, "RI")
    raw.mirror.write_acs([*raw.ids[:2], "44003000101"], {"B01001_001": np.ones(3)})
    with pytest.raises(CheckError, match="44003000101"):
        build()
    raw.mirror.write_acs(raw.ids[:3], raw.acs_cells(3) | {"B01001_001": np.array([1000, np.nan, 3000])})
    census().refresh(raw.state)
    table = Store(census().settings.dataset_dir).read
    assert [table("demographics", c)["population"].to_pylist() for c in ("44001", "44003")] == [
        [1000, None],
        [3000, None],
    ]


@pytest.mark.parametrize(("table", "rows"), [("b01001", 1), ("b08013", 0)])
def test_a_national_acs_file_that_is_cut_short_is_not_taken_for_unknowns(server, build, table, rows):
    write_state(server.folder, "MA", 2022)
    write_state(server.folder, "RI", 2022)
    path = next(server.folder.rglob(f"*{table}.dat"))
    path.write_text("".join(path.read_text().splitlines(keepends=True)[: 5 + rows]))
    with pytest.raises(CheckError, match=f"{table.upper()}_001 has {rows} of the 4 tracts of state 44"):
        build(year=2022)


def test_polygons_are_cartographic_but_pois_are_placed_with_tiger(server, build):
    raw = write_state(server.folder, "RI")
    exact = raw.tracts()
    ashore = shapely.intersection(exact.polygons[:1], shapely.box(-180, 40, 0, 40.002))
    raw.mirror.write_boundaries(exact, Tracts(raw.ids[:1], ashore, np.ones(1)))
    build()
    np.testing.assert_allclose(load_area("44001").lat, [40.001, 40.005], atol=1e-5, rtol=0)
    assert load_area("44001").zone_table().poi_cafe.tolist() == [1, 2]


def test_another_job_type_gets_a_folder_of_its_own(server, build):
    raw = write_state(server.folder, "RI")
    raw.write_lodes([(raw.ids[0], raw.ids[1], 5)], job_type="JT01")
    build()
    root = build(job_type="jt01").settings.dataset_dir
    assert (root.name, Store(root).load_area("44001").flows.sum()) == ("census-2018-jt01", 5)
    assert load_area("44001").flows.sum() == 66


def test_unset_states_are_new_england_and_whatever_is_built(server, build, census):
    write_state(server.folder, "AL")
    build(states="AL")
    assert " ".join(state.postal for state in census(states="").states) == "AL CT ME MA NH RI VT"


def test_the_api_needs_a_key_and_no_mirror(census, monkeypatch):
    def route(**settings):
        dataset = census(**settings)
        return type(dataset.tables(*dataset.states).files.acs)

    assert route(mirror=None) is not AcsApi
    monkeypatch.setenv("CENSUS_API_KEY", "secret")
    assert route(mirror=None) is AcsApi
    assert route() is not AcsApi


def test_overpass_gives_the_named_counties_the_extracts_counts(server, build):
    raw = write_state(server.folder, "RI")
    extract = raw.mirror.path(geofabrik.extract_url(raw.state, build().tables(raw.state).files.osm_date))
    server.script("overpass-api.de/api/interpreter", overpass_of(extract))
    for _ in range(2):
        store = Store(build(poi_source="overpass", overpass_counties="44003").settings.dataset_dir)
    assert store.counties("pois") == ["44003"]
    np.testing.assert_array_equal(store.load_area("44003").features, load_area("44003").features)


def test_overpass_counties_are_never_left_out_silently(census):
    def states(counties, chosen):
        dataset = census(poi_source="overpass", overpass_counties=counties, states=chosen)
        return [state.postal for state in dataset.states]

    assert "NY" in states("36061", "")
    with pytest.raises(SettingError, match=r"ODPIPE_OVERPASS_COUNTIES has counties in New York\. Add NY"):
        states("36061", "RI")
    with pytest.raises(SettingError, match="03001 in ODPIPE_OVERPASS_COUNTIES is in no state"):
        states("03001", "RI")


def test_overpass_is_refused_for_many_counties(server, build):
    write_state(server.folder, "TX", counties=21, size=1, lodes=False)
    with pytest.raises(SettingError, match="fit for 20 counties and not 21"):
        build(states="TX", poi_source="overpass")


@pytest.mark.parametrize(
    ("name", "spoil", "check"),
    [
        ("od", lambda table: table.set_column(2, table.field(2), [[-1] * 4]), "schema_and_ranges"),
        ("od", lambda table: table.set_column(0, table.field(0), [["44003000100"] * 4]), "zones_agree"),
        ("distances", lambda table: table.slice(1), "zones_agree"),
        ("demographics", lambda table: table.take([1, 0]), "zones_agree"),
        ("pois", lambda table: table.drop_columns("poi_cafe"), "schema_and_ranges"),
    ],
)
def test_a_spoilt_table_fails_its_check_and_is_not_kept(server, census, monkeypatch, name, spoil, check):
    raw, make = write_state(server.folder, "RI"), state_tables._MAKERS[name]

    @wraps(make)
    def make_badly(files):
        made = make(files)
        return made._replace(tables=((county, spoil(table)) for county, table in made.tables))

    monkeypatch.setitem(state_tables._MAKERS, name, make_badly)
    tables = census().tables(raw.state)
    with pytest.raises(StoreError) as raised:
        tables.build([name])
    assert raised.value.check == tables.failure(name).check == check
    assert Store(tables.root).counties(name) == []
    monkeypatch.setitem(state_tables._MAKERS, name, make)
    tables.build([name])
    assert (tables.failure(name), Store(tables.root).counties(name)) == (None, ["44001", "44003"])


def test_a_lost_job_fails_its_check(server, census, monkeypatch):
    raw, od_table = write_state(server.folder, "RI"), layout.od_table
    monkeypatch.setattr(layout, "od_table", lambda *arguments: od_table(*arguments).slice(1))
    tables = census().tables(raw.state)
    with pytest.raises(StoreError, match="but the tables hold"):
        tables.build(["od"])
    assert tables.failure("od").check == "jobs_accounted_for"
