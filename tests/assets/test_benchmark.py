"""The README's command, with a model from outside the package."""

import resource
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

from tests.servers import running, wait_for
from tests.support import BENCHMARK, BIN, REPO, dagster_env, run, vermont, write_archive

pytestmark = pytest.mark.slow


PLUGIN = """
import os, pathlib, time
from dataclasses import dataclass
import numpy as np
from odpipe.models.base import Model

@dataclass(frozen=True)
class Config:
    flow: float = 1.0

class Flat(Model):
    config_type = Config

    def fit(self, train, validation):
        folder = pathlib.Path(__file__).parent
        with (folder / "fits").open("a") as log:
            log.write("x")
        while (folder / "hang").exists():
            time.sleep(0.1)
        if (folder / "fail").exists():
            raise RuntimeError("out of ideas")

    def predict(self, area):
        return np.full((len(area), len(area)), self.config.flow)

    def state(self):
        return {}

    def restore(self, state):
        pass
"""


@pytest.fixture
def lab(tmp_path):
    folder = tmp_path / "lab"
    (folder / "flat-1.dist-info").mkdir(parents=True)
    (folder / "flat-1.dist-info" / "METADATA").write_text("Name: flat\nVersion: 1\n")
    (folder / "flat-1.dist-info" / "entry_points.txt").write_text("[odpipe.models]\nflat = flat_model:Flat\n")
    (folder / "flat_model.py").write_text(PLUGIN)
    return folder


@pytest.fixture
def env(tmp_path, lab):
    write_archive(tmp_path / "mirror", vermont())
    settings = {"dataset": "published", "mirror": tmp_path / "mirror", "states": "vt", "models": "gm_p,flat"}
    return dagster_env(tmp_path / "home", **settings) | {
        "PYTHONPATH": str(lab),
        "PYTHONDONTWRITEBYTECODE": "1",
    }


@pytest.fixture
def root(tmp_path):
    return tmp_path / "data" / "published"


def succeed(env, *command):
    result = run(*(command or BENCHMARK), env=env)
    assert result.returncode == 0, result.stderr
    return result


def test_it_prints_the_table_and_refits_only_changed_code(env, lab, root):
    first = succeed(env)
    assert "| flat " in first.stdout
    assert str(root / "benchmark" / "table.csv") in first.stdout
    (lab / "flat_model.py").write_text(f"{PLUGIN}\n# A comment.\n")
    assert "Fitting" not in succeed(env).stderr
    (lab / "flat_model.py").write_text(PLUGIN.replace("1.0", "2.0"))
    assert "stale" in succeed(env, "odpipe", "status").stdout
    changed = succeed(env).stderr
    assert "Fitting flat" in changed
    assert "Fitting gm_p" not in changed


def test_a_failed_fit_fails_the_run_and_keeps_the_others(env, lab, root):
    (lab / "fail").touch()
    result = run(*BENCHMARK, env=env)
    assert result.returncode != 0
    assert "out of ideas" in result.stderr
    assert [path.parts[-3] for path in root.glob("fits/*/*/model.json")] == ["gm_p"]
    assert not (root / "benchmark").exists()


def test_a_killed_run_resumes(env, lab, root, tmp_path):
    (lab / "hang").touch()
    with running(BENCHMARK, tmp_path / "log", env=env):
        wait_for(lambda: (lab / "fits").exists() and list(root.glob(".receipts/fits/gm_p/*")), "both fits")
    (lab / "hang").unlink()
    resumed = succeed(env).stderr
    assert "Fitting flat" in resumed
    assert "Fitting gm_p" not in resumed
    assert "Imported" not in resumed


def test_two_runs_at_once_share_the_work(env, lab, root, tmp_path):
    other = env | {"DAGSTER_HOME": dagster_env(tmp_path / "other")["DAGSTER_HOME"]}
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(succeed, [env, other]))
    assert (lab / "fits").read_text() == "x"
    assert len(pd.read_csv(root / "benchmark" / "table.csv")) == 4
    assert " stale " not in succeed(env, "odpipe", "status").stdout.split("On disk")[0]


def test_the_upstream_assets_work_alone(env, root):
    succeed(env, *BENCHMARK[:-1], "published_dataset")
    assert len(list(root.glob("od/*.parquet"))) == 14
    succeed(env, *BENCHMARK[:-1], "trained_models", "--partition", "flat")
    assert [path.name for path in (root / "fits").iterdir()] == ["flat"]


def test_no_network_is_one_line_that_names_the_mirror(env):
    # A port that is bound but not listened on refuses every connection.
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        result = run(*BENCHMARK, env=env | {"ODPIPE_MIRROR": f"http://127.0.0.1:{closed.getsockname()[1]}"})
    (line,) = [line for line in result.stderr.splitlines() if "Cannot reach" in line]
    assert "ODPIPE_MIRROR" in line
    assert result.returncode != 0
    assert "Stack Trace" not in result.stderr


def test_a_write_that_the_system_refuses_is_one_line_and_loses_nothing(env, root):
    script = (
        "from odpipe.benchmark.selection import Selection; from odpipe.settings import load_settings;"
        " chosen = Selection(load_settings()); chosen.prepare(chosen.dataset.states)"
    )

    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))

    succeed(env, "python", "-c", script)
    (root / "od" / "50001.parquet").unlink()
    result = subprocess.run(
        [BIN / "python", "-c", script],
        env=env,
        cwd=REPO,
        preexec_fn=limit_files,
        capture_output=True,
        text=True,
    )
    assert "StoreError: Cannot write" in result.stderr.splitlines()[-1]
    assert len(list(root.glob("od/*.parquet"))) == 13
