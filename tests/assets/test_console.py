"""What a run in local processes prints."""

import json

import psutil
import pytest

from tests.servers import running
from tests.support import BENCHMARK, dagster_env, run

pytestmark = pytest.mark.slow


def errors(output):
    assert "File " not in output, output
    lines = (line for line in output.splitlines() if line.startswith("Error: "))
    return [line for line in lines if line != "Error: Materialization failed."]


@pytest.mark.parametrize(
    ("variable", "value", "start"),
    [
        ("ODPIPE_SEEDS", "many", "Error: ODPIPE_SEEDS='many' is not valid"),
        ("ODPIPE_MODELS", "nope", "Error: Unknown model 'nope'"),
        ("ODPIPE_REFRESH_CRON", "monthly", "Error: ODPIPE_REFRESH_CRON='monthly' is not valid"),
        ("CELERY_BROKER_URL", "localhost", "Error: CELERY_BROKER_URL is not a Redis URL"),
    ],
)
def test_a_mistake_gets_one_line(tmp_path, variable, value, start):
    result = run(*BENCHMARK, env=dagster_env(tmp_path / "home", dataset="sample") | {variable: value})
    assert result.returncode == 1
    (line,) = errors(result.stderr)
    assert line.startswith(start)


def test_a_killed_step_gets_one_line(tmp_path):
    options = json.dumps({"dgm": {"steps": 100_000}})
    env = dagster_env(tmp_path / "home", dataset="sample", models="dgm", model_options=options)
    with running(BENCHMARK, tmp_path / "log", env=env) as cli:
        cli.wait_for(lambda: "Fitting dgm" in cli.output, "the fit")
        processes = psutil.Process(cli.process.pid).children(recursive=True)
        max(processes, key=lambda process: process.memory_info().rss).kill()
        assert cli.process.wait(120) == 1
    (line,) = errors(cli.output)
    assert "fit_neural[dgm_seed0] was killed, perhaps for lack of memory" in line
