"""Whole runs on real Redis, Postgres and Celery workers. The tests share one data folder."""

import json
import re
import signal
import time
from contextlib import ExitStack, contextmanager
from itertools import chain

import dagster as dg
import pandas as pd
import psutil
import pytest
from celery import Celery
from redis import Redis

from tests.servers import graphql, has_assets, wait_for
from tests.support import BENCHMARK, dagster_env, run

pytestmark = pytest.mark.slow

SAMPLE = {"ODPIPE_DATASET": "sample", "ODPIPE_MODELS": "gm_p,dgm"}
# A worker that used any of these would fail, or write somewhere else.
WRONG = {"ODPIPE_DATASET": "published", "ODPIPE_STATES": "VT", "ODPIPE_SEEDS": "0", "ODPIPE_DATA": "wrong"}


@contextmanager
def worker(stack, service):
    with stack.start(service, **WRONG) as program:
        program.wait_for(lambda: " ready." in program.output, f"{service} to start")
        yield program


@pytest.fixture(scope="module")
def cpu_worker(stack):
    with worker(stack, "cpu-worker") as program:
        yield program


@pytest.fixture
def gpu_worker(stack, cpu_worker):
    with worker(stack, "gpu-worker") as program:
        yield program


@pytest.fixture(scope="module", autouse=True)
def unserved_run(stack):
    """A run on a Redis database that no worker reads. It starts first, to wait while other tests work."""
    home = dagster_env(stack.folder / "unserved")["DAGSTER_HOME"]
    url = stack.env("code")["CELERY_BROKER_URL"].removesuffix("/0") + "/1"
    with launch(stack, CELERY_BROKER_URL=url, DAGSTER_HOME=home) as cli:
        yield cli


@pytest.fixture
def root(stack):
    return stack.folder / "shared" / "data" / "sample"


def launch(stack, command=BENCHMARK, **variables):
    return stack.execute("code", command, **SAMPLE | variables)


def finish(program, status=0):
    assert program.process.wait(timeout=400) == status, program.output
    assert "Stack Trace" not in program.output, program.output
    assert "Traceback" not in program.output, program.output
    assert "TaskNameWarning" not in program.output, program.output
    return program.output


def long_fit(steps):
    return {"ODPIPE_MODEL_OPTIONS": json.dumps({"dgm": {"steps": steps, "checks": steps // 25}})}


def wait_for_checkpoint(program, root):
    before = time.time()
    program.wait_for(
        lambda: any(path.stat().st_mtime > before for path in root.glob(".checkpoints/**/[!.]*.safetensors")),
        "a checkpoint",
    )


def latest(instance):
    return instance.get_runs(limit=1)[0]


def workers_by_step(instance, run):
    events = (
        entry.dagster_event for entry in instance.all_logs(run.run_id, dg.DagsterEventType.ENGINE_EVENT)
    )
    return {
        event.step_key.rpartition(".")[2]: name.value.partition("-")[0]
        for event in events
        if (name := event.engine_event_data.metadata.get("Celery worker"))
    }


def test_fits_run_on_their_queues_and_score_as_a_local_run_does(stack, instance, gpu_worker, root, tmp_path):
    # The relative path must mean the same on workers, whose working directory is another.
    with launch(stack, cwd=stack.folder, ODPIPE_DATA="shared/data", CENSUS_API_KEY="a-secret-key") as cli:
        output = finish(cli)

    assert workers_by_step(instance, latest(instance)) == {
        "plan_build_states": "cpu",
        "build_states[ZZ]": "cpu",
        "plan_fit": "cpu",
        "fit[gm_p_seed0]": "cpu",
        "fit_neural[dgm_seed0]": "gpu",
        "finish": "cpu",
    }
    assert "Scored dgm, seed 0" in output

    env = dagster_env(tmp_path / "home") | SAMPLE | {"OMP_NUM_THREADS": "1"}
    local = run(*BENCHMARK, env=env)
    assert local.returncode == 0, local.stderr
    scores = [
        pd.read_parquet(r / "benchmark" / "scores.parquet") for r in (root, tmp_path / "data" / "sample")
    ]
    assert set(scores[0]["model"]) == {"gm_p", "dgm"}
    pd.testing.assert_frame_equal(*scores, check_exact=True)

    stored = [repr(latest(instance)), repr(instance.all_logs(latest(instance).run_id)), gpu_worker.output]
    with Redis.from_url(stack.env("code")["CELERY_BROKER_URL"]) as redis:
        stored += map(repr, redis.mget(redis.keys("odpipe:task:*")))
    for secret in ("a-secret-key", *stack.passwords.values()):
        assert not any(secret in text for text in [output, *stored])
    assert f"The table is {root}" in output


def test_a_state_asset_uses_the_runs_partitions(stack, cpu_worker, instance):
    with launch(stack, [*BENCHMARK[:-1], "tract_centroids", "--partition", "99"]) as cli:
        finish(cli)
    assert instance.get_materialized_partitions(dg.AssetKey("tract_centroids")) == {"99"}


def test_a_killed_worker_fails_the_run_and_the_next_run_resumes(stack, instance, gpu_worker, root):
    with launch(stack, **long_fit(250)) as cli:
        wait_for_checkpoint(cli, root)
        pause_until_seen(gpu_worker)
        gpu_worker.kill()
        output = finish(cli, status=1)
    assert re.search("Error: The worker gpu-.* was lost during a step", output)
    assert latest(instance).status == dg.DagsterRunStatus.FAILURE

    with worker(stack, "gpu-worker"), launch(stack, **long_fit(250)) as cli:
        output = finish(cli)
    assert "Resuming" in output
    assert "Fitting gm_p" not in output
    assert set(pd.read_csv(root / "benchmark" / "table.csv")["model"]) == {"gm_p", "dgm"}


def pause_until_seen(program):
    """Hold a worker's fit still, however fast the machine, until the run has seen who holds it."""
    for child in psutil.Process(program.process.pid).children():
        child.suspend()
    time.sleep(8)


def test_a_task_delivered_twice_does_no_harm(stack, instance, cpu_worker, gpu_worker, root):
    url = stack.env("code")["CELERY_BROKER_URL"]
    with Celery(broker=url) as app, launch(stack, **long_fit(200)) as cli:

        def deliver_again():
            app.send_task(task["name"], kwargs=task["kwargs"], task_id=task["id"], queue="dagster")

        wait_for_checkpoint(cli, root)
        (fit,) = psutil.Process(gpu_worker.process.pid).children()
        fit.suspend()
        (task,) = wait_for(lambda: [*chain(*(app.control.inspect().active() or {}).values())], "the task")
        deliver_again()
        cli.wait_for(lambda: "Waiting for another run" in cli.output, "the second delivery")
        fit.resume()
        assert finish(cli).count("Fitting dgm") == 1

        files = {path: path.stat().st_mtime_ns for path in root.rglob("*.*") if ".locks" not in path.parts}
        deliver_again()
        cpu_worker.wait_for(lambda: "came after its run had ended" in cpu_worker.output, "the third delivery")
    assert latest(instance).status == dg.DagsterRunStatus.SUCCESS
    assert files == {path: path.stat().st_mtime_ns for path in files}


def test_an_interrupted_run_stops_its_fit(stack, gpu_worker, root):
    with launch(stack, **long_fit(100_000)) as cli:
        wait_for_checkpoint(cli, root)
        (fit,) = psutil.Process(gpu_worker.process.pid).children()
        cli.process.send_signal(signal.SIGINT)
        assert "The run was interrupted" in finish(cli, status=1)
    wait_for(lambda: not fit.is_running(), "the fit to stop", seconds=60)


def test_a_run_without_a_worker_says_so_within_a_minute(stack, unserved_run):
    output = finish(unserved_run, status=1)
    assert "Error: No worker serves the queue dagster. Start `odpipe worker cpu`" in output
    with dg.DagsterInstance.from_config(str(stack.folder / "unserved")) as instance:
        (record,) = instance.get_run_records()
    assert record.end_time - record.create_timestamp.timestamp() < 60


def test_a_wrong_password_is_named_and_not_shown(stack):
    url = stack.env("code")["CELERY_BROKER_URL"].replace(stack.passwords["REDIS_PASSWORD"], "mistyped")
    with stack.start("cpu-worker", CELERY_BROKER_URL=url) as program:
        (line,) = finish(program, status=1).splitlines()
    assert "refused the login. Correct the password in CELERY_BROKER_URL" in line
    assert "mistyped" not in line


def test_the_default_services_finish_a_scheduled_benchmark_without_a_gpu(stack, instance, cpu_worker):
    stack.up(**SAMPLE, **long_fit(50), ODPIPE_REFRESH_CRON="* * * * *")
    url = f"http://127.0.0.1:{stack.ports['3000']}"

    def first_refresh():
        runs = instance.get_runs(dg.RunsFilter(job_name="refresh"), ascending=True)
        return runs[0] if runs else None

    with ExitStack() as services:
        code = services.enter_context(stack.start("code"))
        code.wait_for(lambda: stack.healthy("code"), "the code server")
        webserver = services.enter_context(stack.start("webserver"))
        with stack.start("daemon") as daemon:
            webserver.wait_for(lambda: has_assets(url), "the UI")
            assert stack.healthy("webserver")
            assert stack.healthy("cpu-worker")
            daemon.wait_for(lambda: stack.healthy("daemon"), "the daemon")
            daemon.wait_for(lambda: (run := first_refresh()) and run.status.value == "STARTED", "a tick")
        code.wait_for(lambda: first_refresh().is_finished, "the run", seconds=400)
        shown = graphql(
            url, '{ runsOrError(filter: {pipelineName: "refresh"}) { ... on Runs { results { status } } } }'
        )

    assert shown["runsOrError"]["results"][-1]["status"] == "SUCCESS", code.output
    assert workers_by_step(instance, first_refresh())["fit[dgm_seed0]"] == "cpu"
    assert "No worker serves the queue gpu, so" in code.output
