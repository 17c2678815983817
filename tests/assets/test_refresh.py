import dagster as dg
import pytest
from odpipe.assets.definitions import definitions
from odpipe.assets.launchpad import Refusal

from odpipe import load_area
from odpipe.settings import load_settings
from tests.assets.support import events
from tests.servers import dagster_dev, graphql, wait_for
from tests.sources.server import HTML, answer
from tests.support import BENCHMARK, dagster_env, run
from tests.tables.raw_states import snapshot, write_state

SCHEDULE = """query { repositoriesOrError { ... on RepositoryConnection {
    nodes { schedules { name scheduleState { status } } } } } }"""
RUNS = "query { runsOrError { ... on Runs { results { jobName status tags { key } } } } }"


@pytest.fixture
def vermont(server):
    """Its fourteen counties fill all three parts of the split."""
    write_state(server.folder, "RI", size=4)
    return write_state(server.folder, "VT", counties=14, size=4)


@pytest.fixture
def refresh(server):
    """Returns whether the run succeeded, and the partitions or assets that it reported."""
    with dg.DagsterInstance.ephemeral() as instance:

        def refresh(states):
            defs = definitions(load_settings(mirror=server.url, states=states, models="gm_p"))
            result = defs.resolve_job_def("refresh").execute_in_process(
                instance=instance, raise_on_error=False
            )
            return result.success, set(events(result))

        yield refresh


def schedule(**settings):
    return definitions(load_settings(**settings)).resolve_schedule_def("monthly_refresh")


def test_the_schedule_is_monthly_and_starts_stopped():
    assert schedule().cron_schedule == "0 6 2 * *"
    assert schedule().default_status == dg.DefaultScheduleStatus.STOPPED


@pytest.mark.parametrize(
    ("text", "status"), [("on", "RUNNING"), (" Yes ", "RUNNING"), ("1", "RUNNING"), ("OFF", "STOPPED")]
)
def test_the_variable_starts_the_schedule(monkeypatch, text, status):
    monkeypatch.setenv("ODPIPE_REFRESH", text)
    assert schedule(dataset="published").default_status.value == status


def test_a_value_that_is_neither_on_nor_off_is_refused(monkeypatch):
    monkeypatch.setenv("ODPIPE_REFRESH", "monthly")
    with pytest.raises(Refusal, match="ODPIPE_REFRESH='monthly' is not valid: write on or off"):
        schedule(dataset="published")


@pytest.mark.parametrize(("dataset", "kind"), [("census", dg.RunRequest), ("published", dg.SkipReason)])
def test_only_datasets_with_sources_are_refreshed(dataset, kind):
    assert isinstance(schedule(dataset=dataset)(), kind)


def test_states_too_few_for_a_benchmark_are_still_refreshed(server, refresh):
    raw = write_state(server.folder, "RI")
    assert refresh("RI")[0]
    assert refresh("RI") == (True, set())
    raw.write_acs(scale=5)
    assert refresh("RI") == (True, {("acs_files", "44"), ("demographics", "44")})


@pytest.mark.slow
def test_cross_county_flows_are_refreshed_where_built_and_hold_up_no_benchmark(server, refresh, vermont):
    vermont.write_lodes([], part="aux")
    defs = definitions(load_settings(mirror=server.url, states="RI,VT"))
    result = defs.resolve_job_def("all_cross_county_flows").execute_in_process(raise_on_error=False)
    built = [key for name, key in events(result) if name == "cross_county_flows"]
    assert not result.success
    assert built == ["50"]
    server.script("vt_od_aux", answer(200, HTML))
    succeeded, reported = refresh("RI,VT")
    assert not succeeded
    assert ("benchmark_table", None) in reported
    vermont.write_lodes([("36001000100", vermont.ids[0], 3)], part="aux")
    assert refresh("RI,VT") == (True, {("cross_county_flows", "50")})


@pytest.mark.slow
def test_a_failing_state_stops_no_other_and_keeps_the_table(server, refresh, vermont, tmp_path):
    table = tmp_path / "data/census-2018/benchmark/table.csv"
    succeeded, reported = refresh("RI,VT")
    assert succeeded
    assert ("benchmark_table", None) in reported
    assert refresh("RI,VT") == (True, set())
    before = table.read_bytes()
    vermont.write_lodes([(home, work, 2 * jobs) for home, work, jobs in vermont.commutes()])
    server.script("ri_od_main", answer(200, HTML))
    succeeded, reported = refresh("RI,VT")
    assert not succeeded
    assert ("od_matrices", "50") in reported
    assert (table.read_bytes(), load_area("44001").flows[0, 0]) == (before, 11)


@pytest.mark.slow
def test_the_daemon_rebuilds_a_reissued_state_and_then_the_table(server, vermont, tmp_path):
    env = dagster_env(tmp_path / "home", mirror=server.url, states="RI,VT", models="gm_p")
    first = run(*BENCHMARK, env=env)
    assert first.returncode == 0, first.stderr
    root = tmp_path / "data/census-2018"
    before, table = snapshot(root), (root / "benchmark/table.csv").read_bytes()
    vermont.write_lodes(
        [(home, work, jobs * (1 + 9 * (home == work))) for home, work, jobs in vermont.commutes()]
    )

    with dagster_dev(env | {"ODPIPE_REFRESH": "on", "ODPIPE_REFRESH_CRON": "* * * * *"}) as url:
        (repository,) = graphql(url, SCHEDULE)["repositoriesOrError"]["nodes"]
        assert repository["schedules"] == [
            {"name": "monthly_refresh", "scheduleState": {"status": "RUNNING"}}
        ]

        def finished():
            runs = graphql(url, RUNS)["runsOrError"]["results"]
            return [r for r in runs if r["jobName"] == "refresh" and r["status"] in ("SUCCESS", "FAILURE")]

        ended = wait_for(finished, "a scheduled refresh", seconds=400)[-1]
    assert ended["status"] == "SUCCESS"
    assert {"key": "dagster/schedule_name"} in ended["tags"]
    changed = {name for name, written in snapshot(root).items() if written != before[name]}
    assert {name[:5] for name in changed if not name.startswith("benchmark/")} == {"od/50"}
    assert load_area("50001").flows[0, 0] == 110
    assert (root / "benchmark/table.csv").read_bytes() != table
