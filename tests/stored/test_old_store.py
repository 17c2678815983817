"""A whole store that the first release wrote opens today, and is brought up to date without a download."""

import io
import subprocess
import sys
import tarfile

import numpy as np
import pandas as pd
import pytest

import odpipe
from odpipe.models.registry import load_fit
from odpipe.storage.store import Store
from tests.support import REPO, dagster_env, run

pytestmark = pytest.mark.slow

RELEASE = "463e59b"
BUILD = """
import odpipe, sys
from odpipe.benchmark.selection import Selection
from odpipe.benchmark.table import ensure_table
from odpipe.settings import load_settings
assert odpipe.__file__.startswith(sys.argv[1])
selection = Selection(load_settings())
selection.prepare(selection.dataset.states)
ensure_table(selection)
"""


def test_the_first_releases_store(tmp_path):
    archive = subprocess.run(["git", "archive", RELEASE, "odpipe"], cwd=REPO, capture_output=True)
    if archive.returncode:
        pytest.skip(f"needs commit {RELEASE}, which this copy of the project lacks")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(tmp_path / "release", filter="data")
    env = dagster_env(tmp_path / "home", dataset="sample", models="gm_p,gbrt,odnet")
    subprocess.run([sys.executable, "-c", BUILD, tmp_path], cwd=tmp_path / "release", env=env, check=True)

    root = tmp_path / "data" / "sample"
    areas = {county: odpipe.load_area(county, "sample") for county in Store(root).counties("zones")}
    assert len(areas) == 81
    scores = pd.read_parquet(root / "benchmark" / "scores.parquet")
    for model, rows in scores.query("diagonal").groupby("model"):
        fit = load_fit(*root.glob(f"fits/{model}/*"))
        tested = (areas[county] for county in rows["area"])
        now = [odpipe.score(area.flows, fit.predict(area.without_flows()))["cpc"] for area in tested]
        np.testing.assert_allclose(now, rows["cpc"], atol=1e-4)
    status = run("odpipe", "status", env=env)
    assert (status.returncode, " missing " in status.stdout.partition("On disk")[0]) == (0, False)

    result = run("dagster", "asset", "materialize", "--select", "benchmark_table", env=env)
    # That release's sample had no crosswalk, so this file alone is new.
    fetched = [line.rpartition("/")[2] for line in result.stderr.splitlines() if "Fetching" in line]
    assert (result.returncode, fetched) == (0, ["zz_xwalk.csv.gz"]), result.stderr
    # A new fit of odnet has today's options; the other models' have not changed.
    again, same = pd.read_parquet(root / "benchmark" / "scores.parquet"), scores["model"] != "odnet"
    pd.testing.assert_frame_equal(again.loc[same, scores.columns], scores[same], atol=1e-4)
