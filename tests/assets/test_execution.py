import itertools
import json

import dagster as dg
import pytest

from tests.support import BENCHMARK, dagster_env, run


@pytest.mark.slow
def test_the_executors_config_is_obeyed(tmp_path):
    env = dagster_env(tmp_path / "home", dataset="sample", models="gm_p,gm_e,radiation")
    config = {"execution": {"config": {"max_concurrent": 1}}}
    assert run(*BENCHMARK, "--config-json", json.dumps(config), env=env).returncode == 0
    with dg.DagsterInstance.from_config(env["DAGSTER_HOME"]) as instance:
        steps = instance.get_run_step_stats(instance.get_runs()[0].run_id)
    times = sorted((step.start_time, step.end_time) for step in steps)
    assert len(times) == 7
    assert all(earlier[1] < later[0] for earlier, later in itertools.pairwise(times))
