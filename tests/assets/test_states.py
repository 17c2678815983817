import re

import dagster as dg
import duckdb
import pandas as pd
import pytest

from odpipe import load_area
from odpipe.sources.download import Downloader
from odpipe.storage.store import Store
from tests.assets.support import RAW, TABLES, choose, events, materialize
from tests.sources.census_api import KEY, TRACTS, census_api, estimate
from tests.sources.server import FIREWALL, answer, serving
from tests.support import SHARED, dagster_env, run
from tests.tables.raw_states import write_state

BY_STATE = [*RAW, *TABLES]


@pytest.fixture
def raw(tmp_path, monkeypatch):
    choose(monkeypatch, mirror=tmp_path / "mirror", states="RI")
    return write_state(tmp_path / "mirror", "RI")


def versions(result):
    return {name: event.tags["dagster/data_version"] for (name, _), event in events(result).items()}


def checks(result):
    return {
        (check.asset_key.path[0], check.check_name): check for check in result.get_asset_check_evaluations()
    }


def test_a_state_is_built_and_only_a_changed_source_changes_versions(raw):
    first = materialize(BY_STATE, "44")
    assert first.success
    assert [check.passed for check in checks(first).values()] == [True] * 12
    metadata = events(first)["od_matrices", "44"].metadata
    assert (metadata["jobs"].value, metadata["job_type"].value) == (220, "JT00 (all jobs)")
    assert "44001000100" in metadata["preview"].value
    raw.write_osm(scale=2)
    changed = dict(versions(materialize(BY_STATE, "44")).items() - versions(first).items())
    assert changed.keys() == {"osm_extracts", "poi_counts"}


def test_unmatched_jobs_fail_their_check_alone_and_the_asset(raw):
    raw.write_lodes([("44001777700", raw.ids[0], 9)])
    with dg.DagsterInstance.ephemeral() as instance:
        result = materialize(["od_matrices"], "44", instance)
        logged = instance.all_logs(result.run_id, dg.DagsterEventType.ASSET_CHECK_EVALUATION)
        assert instance.get_latest_materialization_event(dg.AssetKey("od_matrices")) is None
    (failed,) = (check for entry in logged if not (check := entry.dagster_event.event_specific_data).passed)
    assert not result.success
    assert failed.check_name == "jobs_accounted_for"
    assert len(logged) == 3
    assert "44001777700" in failed.description


def test_cross_county_flows_build_what_they_lack_and_show_their_checks(raw):
    raw.write_lodes([("25001000100", raw.ids[0], 7)], part="aux")
    result = materialize(["cross_county_flows"], "44")
    assert events(result)["cross_county_flows", "44"].metadata["jobs"].value == 227
    assert ("od_matrices", "44") in events(result)
    assert checks(result)["cross_county_flows", "jobs_accounted_for"].passed


def test_a_state_whose_file_stays_blocked_fails_alone_and_a_second_run_mends_it(server, monkeypatch):
    for postal in ("AL", "RI"):
        write_state(server.folder, postal)
    choose(monkeypatch, mirror=server.url, states="AL,RI", areas="one=01001;two=44001")
    server.script("_01_tract.zip", *[answer(200, FIREWALL)] * 50)
    result = materialize(["named_areas"])
    (failure,) = result.get_step_failure_events()
    assert "Request Rejected" in failure.step_failure_data.error.message
    assert {key for name, key in events(result) if name in TABLES} == {"44"}
    server.faults.clear()
    server.requests.clear()
    assert materialize(["named_areas"]).success
    assert not [request for request in server.requests if re.search("_44_|/ri/|[Rr]hode", request.path)]


def test_named_areas_build_what_they_lack(raw, monkeypatch):
    choose(monkeypatch, areas="bay=44001,44003")
    assert versions(materialize(["named_areas"])).keys() == {*BY_STATE, "named_areas"}
    assert load_area("bay").flows.sum() == 440


def test_the_published_dataset_has_no_raw_files_by_state(raw):
    (failure,) = materialize(["osm_extracts"], "44", dataset="published").get_step_failure_events()
    assert "has no raw files by state" in failure.step_failure_data.error.message


@pytest.mark.slow
def test_rhode_island_from_the_real_lodes_files(tmp_path):
    if not (mirror := SHARED / "mirror-2019").is_dir():
        pytest.skip("needs the real LODES files in ../shared/mirror-2019")
    env = dagster_env(tmp_path / "home", mirror=mirror, year=2019, states="RI")
    names = ",".join([*BY_STATE, "cross_county_flows"])
    result = run("dagster", "asset", "materialize", "--select", names, "--partition", "44", env=env)
    assert result.returncode == 0, result.stderr
    both = [tmp_path / "data/census-2019" / name / "*.parquet" for name in ("od", "cross_county_flows")]
    flows = pd.read_parquet(both[0].parent)
    assert (len(flows), flows["flow"].sum()) == (18_663, 264_871)
    every_job = duckdb.sql(f"SELECT sum(flow) FROM read_parquet({list(map(str, both))})").fetchall()
    lodes = pd.concat(map(pd.read_csv, mirror.rglob("ri_od_*.gz")))
    assert every_job == [(lodes["S000"].sum(),)] == [(264_871 + 211_918,)]


@pytest.mark.parametrize("accepted", [True, False])
def test_the_api_builds_demographics_and_dagster_never_sees_the_key(tmp_path, monkeypatch, accepted):
    raw = write_state(tmp_path / "mirror", "AZ", ids=TRACTS)
    monkeypatch.setenv("CENSUS_API_KEY", f"{KEY}\n")
    refusal = answer(302, headers={"Location": "/data/invalid_key.html"})
    with serving(raw.mirror.root) as server, dg.DagsterInstance.ephemeral() as instance:
        # A mirror would turn the API off, so the hosts are rerouted beneath that setting.
        monkeypatch.setattr(Downloader, "route", lambda _, url: url.replace("https:/", server.url))
        server.script("acs5?", *[census_api if accepted else refusal] * 4)
        result = materialize(["acs_files", "demographics"], "04", instance)
        stored = repr([instance.all_logs(result.run_id), result.dagster_run])
    assert result.success == accepted
    assert "api.census.gov" in stored
    assert KEY not in stored
    if accepted:
        table = Store(tmp_path / "data/census-2018").read("demographics", "04005")
        assert table["pop_male"].to_pylist() == [estimate("B01001_002", row) for row in range(8)]
        assert KEY not in str(table.schema.metadata)
