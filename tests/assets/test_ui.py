"""Dagster's UI under `dagster dev`, in a browser. Screenshots go to the test's folder."""

import re
import subprocess

import pytest
from playwright.sync_api import expect

from tests.servers import dagster_dev
from tests.support import BIN, dagster_env

pytestmark = pytest.mark.slow


def activated(env):
    """`env` after the activate script, which `make` extends."""
    script = '. "$0/activate" && env -0'
    listing = subprocess.run(["bash", "-c", script, BIN], env=env, capture_output=True, text=True, check=True)
    return dict(entry.split("=", 1) for entry in listing.stdout.split("\0") if entry)


def test_the_graph_loads_and_sample_materializes_with_its_table(page, tmp_path):
    env = dagster_env(tmp_path / "home", dataset="sample", models="dgm,radiation")
    with dagster_dev(activated(env)) as url:
        page.goto(f"{url}/asset-groups")
        for group in ("sources", "county_tables", "benchmark"):
            expect(page.get_by_role("button", name=group).first).to_be_visible()
        page.goto(f"{url}/assets/benchmark_table?view=lineage&lineageScope=upstream&lineageDepth=9")
        for asset in ("lodes_files", "od_matrices", "trained_models"):
            expect(page.get_by_text(asset, exact=True).first).to_be_attached()
        page.screenshot(path=tmp_path / "graph.png")

        page.goto(f"{url}/assets/benchmark_table")
        page.get_by_role("button", name="Materialize").first.click()
        with page.expect_response(lambda reply: "LaunchPipelineExecution" in reply.url) as launch:
            # Dagster warns that upstream assets are missing. The table builds them itself.
            page.get_by_role("button", name="Confirm").click()
        run_id = launch.value.json()["data"]["launchPipelineExecution"]["run"]["id"]

        page.goto(f"{url}/runs/{run_id}")
        status = page.get_by_text(re.compile("^(Success|Failure)$")).first
        expect(status).to_have_text("Success", timeout=300_000)
        page.screenshot(path=tmp_path / "run.png")

        page.goto(f"{url}/assets/benchmark_table")
        row = page.get_by_role("row").filter(has=page.get_by_text("table", exact=True))
        row.get_by_text("Show Markdown").click()
        dialog = page.get_by_role("dialog")
        expect(dialog).to_contain_text("SYNTHETIC DATA")
        expect(dialog.get_by_role("row", name=re.compile(r"^radiation 0\.\d{3}")).first).to_be_visible()
        page.screenshot(path=tmp_path / "table.png", animations="disabled")

        page.goto(f"{url}/assets/trained_models?view=partitions&partition=dgm")
        row = page.get_by_role("row").filter(has=page.get_by_text("loss_curves", exact=True))
        row.get_by_text("Show Markdown").click()
        expect(page.get_by_alt_text("Loss curves")).to_have_js_property("naturalWidth", 800)
        page.screenshot(path=tmp_path / "curves.png", animations="disabled")
    assert (tmp_path / "data" / "sample" / "benchmark" / "table.csv").is_file()
