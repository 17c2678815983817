"""After each entry point, the UI must show what is on disk. These ask its own GraphQL API."""

import re
import shutil
from contextlib import contextmanager

import pandas as pd
import pytest
import yaml

from tests.servers import dagster_dev, free_port, graphql, has_assets, running, wait_for
from tests.support import dagster_env, run
from tests.tables.raw_states import write_state

pytestmark = pytest.mark.slow

ASSETS = """{ assetNodes {
    assetKey { path } isPartitioned partitionKeys staleStatus
    assetPartitionStatuses { ... on DefaultPartitionStatuses { materializedPartitions failedPartitions } }
    assetChecksOrError { ... on AssetChecks { checks { name executionForLatestMaterialization { status } } } }
} }"""
BY_PARTITION = "query($key: AssetKeyInput!) { assetNodes(assetKeys: [$key]) { staleStatusByPartition } }"
# Where each asset's files lie; {} is the partition.
FILES = {
    "tract_centroids": "zones/{}???.parquet",
    "distance_matrices": "distances/{}???.parquet",
    "demographics": "demographics/{}???.parquet",
    "poi_counts": "pois/{}???.parquet",
    "od_matrices": "od/{}???.parquet",
    "cross_county_flows": "cross_county_flows/{}.parquet",
    "named_areas": ".receipts/areas/*.json",
    "published_dataset": "zones/*.parquet",
    "trained_models": "fits/{}/*/model.json",
    "cross_training": "cross_training/{}.csv",
    "benchmark_table": "benchmark/table.csv",
    "benchmark_report": "report/index.html",
    "causal_graph": "transfer/causal_graph.csv",
    "transfer_table": "transfer/table.csv",
    "generated_od": ".receipts/generated_od/*",
}
RAW_FILES = {
    "tract_boundaries": "cb_2018_{fips}_tract_500k.zip",
    "lodes_files": "{postal}_od_main_*.gz",
    "acs_files": "g20185{postal}.csv",
    "osm_extracts": "{name}-*.pbf",
}
STATES = {"44": ("ri", "rhode-island"), "50": ("vt", "vermont"), "99": ("zz", "synthetica")}


def shown(url):
    """The status of each asset, partition and check, by names such as `od_matrices/44`."""
    found = {}
    for node in graphql(url, ASSETS)["assetNodes"]:
        (name,) = node["assetKey"]["path"]
        if node["isPartitioned"]:
            lists = node["assetPartitionStatuses"]
            node |= graphql(url, BY_PARTITION, key=node["assetKey"])["assetNodes"][0]
            for key, status in zip(node["partitionKeys"], node["staleStatusByPartition"], strict=True):
                found[f"{name}/{key}"] = "FAILED" if key in lists["failedPartitions"] else status
        else:
            found[name] = node["staleStatus"]
        for check in node["assetChecksOrError"]["checks"]:
            latest = check["executionForLatestMaterialization"]
            found[f"{name}:{check['name']}"] = latest["status"] if latest else "MISSING"
    return found


def on_disk(name, root):
    asset, _, key = name.partition("/")
    if ":" in asset:
        return "SUCCEEDED" if any(root.glob(FILES[asset.partition(":")[0]].format("??"))) else "MISSING"
    if asset in RAW_FILES:
        raw = (root if root.name == "sample" else root.parent) / "raw"
        files = raw.rglob(RAW_FILES[asset].format(fips=key, postal=STATES[key][0], name=STATES[key][1]))
    else:
        files = root.glob(FILES[asset].format(key))
    return "FRESH" if any(files) else "MISSING"


def untrue(url, root, exceptions=None):
    """What the UI shows and should not. Whatever is on disk is up to date, but for `exceptions`."""
    exceptions, found = exceptions or {}, shown(url)
    assert exceptions.keys() <= found.keys()
    expected = {name: exceptions.get(name) or on_disk(name, root) for name in found}
    return {
        name: f"{found[name]}, not {status}" for name, status in expected.items() if found[name] != status
    }


def wait_for_truth(url, root, exceptions=None):
    try:
        wait_for(lambda: not untrue(url, root, exceptions), "the sensor", seconds=100)
    finally:
        assert untrue(url, root, exceptions) == {}


@contextmanager
def webserver(env, log):
    """The UI with no daemon, so that no sensor mends what a run left."""
    port = free_port()
    with running(["dagster-webserver", "--port", port], log, env=env) as server:
        server.wait_for(lambda: has_assets(f"http://127.0.0.1:{port}"), "the definitions to load")
        yield f"http://127.0.0.1:{port}"


def materialize(env, asset, *options, status=0):
    result = run("dagster", "asset", "materialize", "--select", asset, *options, env=env)
    assert result.returncode == status, result.stderr
    return result


def refresh(env, status=0):
    result = run("dagster", "job", "execute", "-m", "odpipe.assets", "-j", "refresh", env=env)
    assert result.returncode == status, result.stderr


def test_census_after_each_table_a_refresh_and_a_failed_check(tmp_path):
    # Vermont's fourteen counties fill all three parts of the split.
    vermont = write_state(tmp_path / "mirror", "VT", counties=14, size=4)
    write_state(tmp_path / "mirror", "RI", size=4).write_lodes([], part="aux")
    settings = {"states": "RI,VT", "models": "gm_p", "areas": "bay=44001,44003"}
    env, root = (
        dagster_env(tmp_path / "home", mirror=tmp_path / "mirror", **settings),
        tmp_path / "data/census-2018",
    )
    with webserver(env, tmp_path / "log") as url:
        assert set(shown(url).values()) == {"MISSING"}
        for asset in [*RAW_FILES][::2] + [*FILES][:5][::-1]:
            materialize(env, asset, "--partition", "44")
            assert untrue(url, root) == {}, asset
        for asset in ("named_areas", "generated_od", "benchmark_table"):
            materialize(env, asset)
            assert untrue(url, root) == {}, asset
        materialize(env, "cross_county_flows", "--partition", "44")
        assert [status for name, status in shown(url).items() if ":" in name] == ["SUCCEEDED"] * 14

        refresh(env)
        assert untrue(url, root) == {}

        vermont.write_lodes([*vermont.commutes(), ("50001777700", vermont.ids[0], 9000)])
        failed = {"od_matrices/50": "FAILED", "od_matrices:jobs_accounted_for": "FAILED"}
        materialize(env, "od_matrices", "--partition", "50", status=1)
        assert untrue(url, root, failed) == {}
        materialize(env, "od_matrices", "--partition", "44")
        assert untrue(url, root, failed) == {}

        vermont.write_lodes([(home, work, 2 * jobs) for home, work, jobs in vermont.commutes()])
        refresh(env)
        assert untrue(url, root, {"generated_od": "STALE"}) == {}


def test_sample_after_each_asset_from_nothing_and_the_report_keeps_the_table(tmp_path):
    env = dagster_env(tmp_path / "home", dataset="sample", models="gm_p", masks=1)
    root = tmp_path / "data/sample"
    with webserver(env, tmp_path / "log") as url:
        for command in (
            ["causal_graph"],
            ["trained_models", "--partition", "gm_e"],
            ["cross_training", "--partition", "radiation"],
            ["transfer_table"],
        ):
            printed = materialize(env, *command).stdout
            assert untrue(url, root) == {}, command
        assert "SYNTHETIC DATA" in printed

        materialize(env | {"ODPIPE_MODELS": "gm_e,radiation", "ODPIPE_SEEDS": "2"}, "benchmark_table")
        table = (root / "benchmark/table.csv").read_bytes()
        assert f"The report is {root}" in materialize(env, "benchmark_report").stdout
        assert untrue(url, root) == {}
        assert (root / "benchmark/table.csv").read_bytes() == table
        page = (root / "report/index.html").read_text(encoding="utf-8")
        assert all(text in page for text in ("2 seeds", "Cross-training of radiation"))

        # A stale table is built again as it was chosen.
        shutil.rmtree(root / "fits/gm_e")
        materialize(env, "benchmark_report")
        assert untrue(url, root) == {}
        assert set(pd.read_csv(root / "benchmark/table.csv")["model"]) == {"gm_e", "radiation"}


LAUNCH = """mutation($params: LaunchBackfillParams!) {
    launchPartitionBackfill(backfillParams: $params) {
        ... on LaunchBackfillSuccess { backfillId } ... on PythonError { message } } }"""
BACKFILL = """query($id: String!) { partitionBackfillOrError(backfillId: $id) {
    ... on PartitionBackfill { status runs { status } } } }"""


# A backfill has two runs for every model, and the UI treats all models alike. Each process runs this first.
FEW_MODELS = """
from odpipe.models import registry

registry._BUILT_IN = {name: registry._BUILT_IN[name] for name in ("gm_p", "radiation", "dgm")}
"""


def test_materialize_all_on_sample_and_then_the_sensor(tmp_path):
    env = dagster_env(tmp_path / "home", dataset="sample", models="gm_p,radiation", masks=1)
    (site := tmp_path / "site").mkdir()
    (site / "sitecustomize.py").write_text(FEW_MODELS)
    env["PYTHONPATH"] = str(site)
    root = tmp_path / "data/sample"
    with dagster_dev(env) as url:
        keys = [node["assetKey"] for node in graphql(url, ASSETS)["assetNodes"]]
        launched = graphql(url, LAUNCH, params={"assetSelection": keys, "allPartitions": True})

        assert "backfillId" in launched["launchPartitionBackfill"], launched

        def ended():
            backfill = graphql(url, BACKFILL, id=launched["launchPartitionBackfill"]["backfillId"])
            return backfill if backfill["partitionBackfillOrError"]["status"] != "REQUESTED" else None

        backfill = wait_for(ended, "the backfill", seconds=900)["partitionBackfillOrError"]
        assert backfill["status"] == "COMPLETED_SUCCESS"
        assert {run["status"] for run in backfill["runs"]} == {"SUCCESS"}
        assert set(shown(url).values()) == {"FRESH", "SUCCEEDED"}
        assert untrue(url, root) == {}
        page = (root / "report/index.html").read_text(encoding="utf-8")
        assert "Not built" not in page
        assert len(list(root.glob("cross_training/*.csv"))) == 3

        shutil.rmtree(root / "fits/radiation")
        (root / "generated_od/99161.parquet").write_bytes(b"")
        stale = ["cross_training/radiation", "benchmark_table", "benchmark_report", "generated_od"]
        wait_for_truth(url, root, dict.fromkeys(stale, "STALE"))


def test_the_demo_does_not_pass_for_real_data_and_a_new_instance_finds_it(tmp_path):
    env = dagster_env(tmp_path / "home", mirror=tmp_path, states="RI")
    sample = {"ODPIPE_DATASET": "sample", "ODPIPE_STATES": "", "ODPIPE_MODELS": "gm_p"}
    materialize(env | sample, "benchmark_table")
    with dagster_dev(env) as url:
        wait_for_truth(url, tmp_path / "data/census-2018")
        assert set(shown(url).values()) == {"MISSING"}
    with dagster_dev(dagster_env(tmp_path / "other") | sample) as url:
        wait_for_truth(url, tmp_path / "data/sample")
        assert shown(url)["benchmark_table"] == "FRESH"


SCHEMA = """query($selector: PipelineSelector!) {
    runConfigSchemaOrError(selector: $selector) { ... on RunConfigSchema { rootDefaultYaml } } }"""
RUN = """mutation($params: ExecutionParams!) { launchRun(executionParams: $params) {
    __typename ... on PythonError { message } } }"""


def test_the_launchpad_shows_the_values_in_force_and_stores_no_mistake(tmp_path):
    env = dagster_env(tmp_path / "home", seeds=3, models="gm_p,rf", mirror="http://me:hunter2@127.0.0.1:9")
    job = {"repositoryLocationName": "odpipe", "repositoryName": "__repository__", "pipelineName": "refresh"}
    with webserver(env, tmp_path / "log") as url:
        text = graphql(url, SCHEMA, selector=job)["runConfigSchemaOrError"]["rootDefaultYaml"]
        config = yaml.safe_load(text)["resources"]["settings"]["config"]
        assert config["seeds"] == 3
        assert config["models"] == ["gm_p", "rf"]
        assert config["mirror"] == "http://127.0.0.1:9"
        for typed in ({"models": ["gbtr"]}, {"mirror": "http://you:hunter2@127.0.0.1:9"}):
            params = {"selector": job, "runConfigData": {"resources": {"settings": {"config": typed}}}}
            message = graphql(url, RUN, params=params)["launchRun"]["message"]
            assert re.search("Unknown model 'gbtr'|Put the whole URL in ODPIPE_MIRROR", message)
        assert graphql(url, "{ runsOrError { ... on Runs { count } } }")["runsOrError"]["count"] == 0
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert [path for path in files if b"hunter2" in path.read_bytes()] == []
