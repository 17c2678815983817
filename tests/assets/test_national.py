import pytest

from odpipe.states import STATES
from odpipe.storage.store import Store
from tests.sources.server import FIREWALL, RateLimit, answer, serving
from tests.support import BENCHMARK, dagster_env, run
from tests.tables.raw_states import write_state


@pytest.mark.slow
def test_one_command_builds_the_country_from_a_server_that_limits_the_rate(tmp_path):
    """Bans and waits are far shorter than the real ones. Even a slow machine earns a ban in 300 requests."""
    for state in STATES:
        write_state(tmp_path / "mirror", state.postal, size=4, lodes=state.postal != "AK")
    with serving(tmp_path / "mirror") as server:
        server.otherwise = limit = RateLimit(requests=300, within_s=600, ban_s=0.5)
        server.script("tl_2018_06_tract.zip", answer(403), *[answer(200, FIREWALL)] * 2)
        settings = {"states": "all", "models": "gm_p", "request_interval": 0.001, "retry_wait": 0.6}
        env = dagster_env(tmp_path / "home", mirror=server.url, **settings)
        result = run(*BENCHMARK, env=env, timeout=600)
    assert result.returncode == 0, result.stderr
    assert "limits the rate" in result.stderr
    assert "Request Rejected" in result.stderr
    # A ban costs only the requests that were under way.
    assert 4 <= limit.refused < len(server.requests) / 50
    store = Store(tmp_path / "data/census-2018")
    assert (len(store.counties("pois")), len(store.counties("od"))) == (102, 100)
    assert (store.root / "benchmark/table.csv").exists()
