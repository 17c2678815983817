import dagster as dg
import pytest
from odpipe.assets import defs
from odpipe.assets.resources import SettingsResource
from odpipe.assets.states import RAW_ASSETS, STATE_ASSETS, TABLE_ASSETS

from odpipe import load_area
from odpipe.sources.download import Downloader
from odpipe.storage.store import Store
from tests.sources.census_api import KEY, TRACTS, census_api, estimate
from tests.sources.server import answer, serving
from tests.tables.raw_states import write_state

NINE = [*RAW_ASSETS, *TABLE_ASSETS]


@pytest.fixture
def raw(tmp_path):
    return write_state(tmp_path / "mirror", "RI")


@pytest.fixture
def materialize(raw):
    def materialize(selection=NINE, **settings):
        resource = SettingsResource(mirror=str(raw.mirror.root), **settings)
        partition = None if selection == ["named_areas"] else "44"
        return dg.materialize(
            STATE_ASSETS,
            selection=selection,
            partition_key=partition,
            resources={"settings": resource},
            raise_on_error=False,
        )

    return materialize


def versions(result):
    events = (event.materialization for event in result.get_asset_materialization_events())
    return {event.asset_key.path[0]: event.tags["dagster/data_version"] for event in events}


def test_the_nine_assets_have_a_partition_a_state_and_blocking_checks():
    assets = [defs.resolve_assets_def(name) for name in NINE]
    assert {len(asset.partitions_def.get_partition_keys()) for asset in assets} == {51}
    assert [spec.blocking for asset in assets for spec in asset.check_specs] == [True] * 11


def test_a_state_is_built_and_only_a_changed_source_changes_versions(raw, materialize):
    first = materialize()
    assert first.success
    assert [check.passed for check in first.get_asset_check_evaluations()] == [True] * 11
    metadata = first.asset_materializations_for_node("od_matrices")[0].metadata
    assert (metadata["jobs"].value, metadata["job_type"].value) == (220, "JT00 (all jobs)")
    assert "44001000100" in metadata["preview"].value
    raw.write_osm(scale=2)
    assert dict(versions(materialize()).items() - versions(first).items()).keys() == {
        "osm_extracts",
        "poi_counts",
    }


def test_unmatched_jobs_fail_the_check_and_the_asset(raw, materialize):
    raw.write_lodes([("44001777700", raw.ids[0], 9)])
    result = materialize(["od_matrices"])
    (check,) = result.get_asset_check_evaluations()
    assert (result.success, check.check_name, check.passed) == (False, "jobs_accounted_for", False)
    assert "44001777700" in check.description
    assert versions(result) == {}


def test_named_areas_build_what_they_lack(materialize):
    assert materialize(["named_areas"], areas="bay=44001,44003").success
    assert load_area("bay").flows.sum() == 440


def test_the_published_dataset_has_no_raw_files_by_state(materialize):
    (failure,) = materialize(["osm_extracts"], dataset="published").get_step_failure_events()
    assert "Materialize published_dataset" in failure.step_failure_data.error.message


@pytest.mark.parametrize("accepted", [True, False])
def test_the_api_builds_demographics_and_dagster_never_sees_the_key(tmp_path, monkeypatch, accepted):
    raw = write_state(tmp_path / "mirror", "AZ", ids=TRACTS)
    monkeypatch.setenv("CENSUS_API_KEY", f"{KEY}\n")
    refusal = answer(302, headers={"Location": "/data/invalid_key.html"})
    with serving(raw.mirror.root) as server, dg.DagsterInstance.ephemeral() as instance:
        # A mirror would turn the API off, so the hosts are rerouted beneath that setting.
        monkeypatch.setattr(Downloader, "route", lambda _, url: url.replace("https:/", server.url))
        server.script("acs5?", *[census_api if accepted else refusal] * 4)
        result = dg.materialize(
            STATE_ASSETS,
            selection=["acs_files", "demographics"],
            partition_key="04",
            resources={"settings": SettingsResource()},
            instance=instance,
            raise_on_error=False,
        )
        stored = repr([instance.all_logs(result.run_id), result.dagster_run])
    assert result.success == accepted
    assert "api.census.gov" in stored
    assert KEY not in stored
    if accepted:
        table = Store(tmp_path / "data/census-2018").read("demographics", "04005")
        assert table["pop_male"].to_pylist() == [estimate("B01001_002", row) for row in range(8)]
        assert KEY not in str(table.schema.metadata)
