"""odpipe works when installed outside its checkout. Its dependencies are those of this environment."""

import shutil
import subprocess
import sys

import pandas as pd
import pytest

from tests.support import REPO, dagster_env

pytestmark = pytest.mark.slow

OFFLINE = ("--no-deps", "--no-index", "--no-build-isolation")


def succeed(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert result.returncode == 0, f"{command[-1]}\n{result.stdout}\n{result.stderr}"
    return result.stdout


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_the_demo_and_generate_run(route, tmp_path):
    source, site, pip = tmp_path / "source", tmp_path / "site", (sys.executable, "-m", "pip")
    succeed("git", "clone", REPO, source)
    if route == "wheel":
        succeed(*pip, "wheel", *OFFLINE, "--wheel-dir", tmp_path, source)
    package = next(tmp_path.glob("*.whl")) if route == "wheel" else f"git+{source.as_uri()}"
    succeed(*pip, "install", *OFFLINE, "--target", site, package)
    shutil.rmtree(source)
    assert not (site / "assets").exists()

    env = dagster_env(tmp_path / "home", dataset="sample", models="gm_p") | {"PYTHONPATH": str(site)}
    outside = {"env": env, "cwd": tmp_path}
    script = "import odpipe.assets; print(odpipe.__file__); print(odpipe.assets.__file__)"
    assert all(
        path.startswith(str(site)) for path in succeed(sys.executable, "-c", script, **outside).split()
    )
    demo = succeed(
        "dagster", "asset", "materialize", "-m", "odpipe.assets", "--select", "benchmark_table", **outside
    )
    assert "SYNTHETIC" in demo
    zones = REPO / "examples" / "zones.csv"
    succeed(site / "bin" / "odpipe", "generate", zones, "--intervals", "-o", "flows.csv", **outside)
    succeed(site / "bin" / "odpipe", "map", zones, "flows.csv", "-o", "map.html", **outside)
    assert len(pd.read_csv(tmp_path / "flows.csv")) == 12 * 12
