"""Builds against a local mirror that has the faults and gaps which the real sources are known for."""

import zipfile

import numpy as np
import pytest

from odpipe import load_area
from odpipe.errors import SourceError
from odpipe.sources import lodes
from odpipe.storage.store import Store, provenance_of
from odpipe.tables.checks import CheckError
from odpipe.tables.datasets import counties_without_flows
from odpipe.tables.split import PARTS
from tests.sources.server import FIREWALL, answer, hang_up
from tests.tables.raw_states import rewritten, snapshot, write_state

REJECTED = [answer(200, FIREWALL)] * 50


def write_archive(server):
    """Rhode Island's whole-state archive, from its single files."""
    (folder,) = server.folder.rglob("Tracts_Block_Groups_Only")
    path = folder.parents[2] / "5_year_by_state/RhodeIsland_Tracts_Block_Groups_Only.zip"
    path.parent.mkdir()
    with zipfile.ZipFile(path, "w") as archive:
        archive.write(folder / "g20185ri.csv", "g20185ri.csv")
        for single in folder.glob("*.zip"):
            archive.writestr(f"e{single.stem}.txt", zipfile.Path(single, f"e{single.stem}.txt").read_bytes())


def test_a_second_plan_repeats_no_probe(server, census):
    raw = write_state(server.folder, "RI")
    census().plan([raw.state])
    server.requests.clear()
    assert (census().plan([raw.state]), server.requests) == ([(raw.state,)], [])


def test_refused_probes_are_no_gap_and_no_failure(server, build, caplog):
    write_state(server.folder, "RI")
    for name in ("od_main", "_tract.zip"):
        server.script(name, answer(403))
    caplog.set_level("INFO")
    build()
    assert "and 2 of unknown size" in caplog.text
    assert load_area("44001").flows.sum() == 66


def test_a_firewall_page_is_not_taken_for_the_newest_year(server, census):
    write_state(server.folder, "RI")
    server.script("JT00_2020", *REJECTED[:2])
    assert census(year="latest").find_year() == 2018


def test_blocked_acs_files_come_from_the_states_archive(server, build):
    raw = write_state(server.folder, "RI")
    write_archive(server)
    for name in ("g20185ri.csv", "0001000.zip"):
        server.script(name, *REJECTED)
    dataset = build()
    assert load_area("44003").population.tolist() == [3000, 4000]
    table = Store(dataset.settings.dataset_dir).read("demographics", "44003")
    _, geography, blocked, unblocked, *_ = provenance_of(table)["sources"]["acs"]
    assert "5_year_by_state" in geography["final_url"]
    assert "5_year_by_state" in blocked["final_url"]
    assert "final_url" not in unblocked
    before = snapshot(dataset.settings.dataset_dir)
    dataset.refresh(raw.state)
    assert rewritten(dataset.settings.dataset_dir, before) == set()


@pytest.mark.parametrize(("year", "name"), [(2018, "0001000.zip"), (2022, "b01001.dat")])
def test_an_acs_file_that_stays_blocked_names_the_firewall_and_the_key(server, build, year, name):
    write_state(server.folder, "RI", year)
    server.script(name, *REJECTED)
    with pytest.raises(
        SourceError, match=f'firewall .*{name} with a "Request Rejected" page.*CENSUS_API_KEY'
    ):
        build(year=year)
    server.faults.clear()
    server.script(name, *REJECTED[:3])
    build(year=year)


@pytest.mark.parametrize("fault", [answer(404), answer(400), answer(200, FIREWALL)])
def test_one_states_trouble_stops_no_others_plan(server, census, fault):
    for postal in ("AL", "RI"):
        write_state(server.folder, postal, size=4)
    server.script("_01_tract.zip", *[fault] * 50)
    dataset = census(states="AL,RI", areas="both=01001,44001")
    alabama, rhode_island = dataset.plan(dataset.states)
    assert dataset.expected_parts() == set(PARTS)
    with pytest.raises(SourceError, match=r"_01_tract\.zip"):
        dataset.build(alabama)
    dataset.build(rhode_island)
    assert load_area("44001").flows[0, 0] == 11


@pytest.mark.parametrize("settings", [{"areas": "one=01001"}, {"poi_source": "overpass"}])
def test_the_plan_waits_for_no_states_blocked_file(server, census, caplog, settings):
    for postal in ("AL", "RI"):
        write_state(server.folder, postal, size=4)
    server.script("_01_tract.zip", *REJECTED)
    dataset = census(states="AL,RI", retry_wait=0.05, **settings)
    assert (len(dataset.plan(dataset.states)), dataset.expected_parts()) == (2, set(PARTS))
    assert "Waiting" not in caplog.text


def test_states_that_are_built_together_all_get_their_turn(server, census, caplog):
    for postal in ("AL", "AZ", "RI"):
        write_state(server.folder, postal)
    server.script("_01_tract.zip", *REJECTED)
    server.script("az_od_main", answer(400))
    dataset = census(states="AL,AZ,RI")
    with pytest.raises(SourceError, match=r"_01_tract\.zip"):
        dataset.build(dataset.states)
    assert "Arizona failed too" in caplog.text
    assert load_area("44001").flows[0, 0] == 11


def test_without_a_network_the_plan_does_not_try_every_state(server, census, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda _: None)
    server.otherwise, dataset = hang_up, census(states="all", year=2022)
    with pytest.raises(SourceError, match="Cannot reach"):
        dataset.plan(dataset.states)
    assert len({request.path for request in server.requests}) < 40


def test_a_file_of_lodes8_is_verified_without_a_list(server, build):
    raw = write_state(server.folder, "RI", 2022)
    raw.mirror.path(lodes.own_checksum_url(lodes.od_url(raw.state, 2022, "JT00"))).write_text("0" * 64)
    with pytest.raises(SourceError, match="checksum is not the one"):
        build(year=2022)


@pytest.mark.parametrize("year", [2018, 2022])
def test_a_table_that_is_blank_in_a_whole_state_fails_its_check(server, build, census, year):
    raw = write_state(server.folder, "RI", year)
    cells = raw.acs_cells(4)
    raw.mirror.write_acs(raw.ids, cells | {cell: np.full(4, np.nan) for cell in cells if "B01001" in cell})
    with pytest.raises(CheckError, match=r"57 of the 97 features .* of Rhode Island, such as population"):
        build(year=year)
    tables = census(year=year).tables(raw.state)
    assert tables.failure("demographics").check == "features_present"
    assert Store(tables.root).counties("demographics") == []


def test_arkansas_and_mississippi_build_without_the_flows_of_2019(server, build):
    for postal in ("AR", "MS", "RI"):
        write_state(server.folder, postal, 2019, counties=1, lodes=postal == "RI")
    assert counties_without_flows(build(states="AR,MS,RI", year=2019).settings) == ["05001", "28001"]


def test_the_tracts_of_suffolk_without_acs_rows_are_zones_with_unknown_features(server, build):
    raw = write_state(server.folder, "NY", 2023, ids=[f"36103{tract:04d}00" for tract in range(1, 31)])
    raw.mirror.write_acs(raw.ids[:16], raw.acs_cells(16))
    area = Store(build(states="NY", year=2023).settings.dataset_dir).load_area("36103")
    assert len(area) == 30
    assert np.isnan(area.population).sum() == 14
    assert area.flows.all()
