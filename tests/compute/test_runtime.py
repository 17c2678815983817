"""GPUs here are stand-ins: a faked `torch.cuda`, and a script named nvidia-smi."""

import logging
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from types import SimpleNamespace

import pytest
from threadpoolctl import threadpool_info
from typer.testing import CliRunner

from odpipe.commands.app import app
from odpipe.compute import runtime
from odpipe.compute.gpus import gpu_count
from odpipe.compute.queues import Broker
from odpipe.compute.threads import cores, parallel_steps
from odpipe.errors import SettingError
from odpipe.settings import load_settings
from tests.servers import running, wait_for


@pytest.fixture
def host(monkeypatch, tmp_path):
    """Call it to choose the machine."""

    def choose(*, cores=2, gpus=()):
        cuda = SimpleNamespace(
            is_available=lambda: bool(gpus),
            device_count=lambda: len(gpus),
            get_device_properties=lambda index: SimpleNamespace(uuid=gpus[index]),
            device=nullcontext,
            empty_cache=lambda: None,
        )
        monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(cuda=cuda))
        monkeypatch.setattr(os, "process_cpu_count", lambda: cores)
        lines = "".join(f"echo 'GPU {n}: Stand-in (UUID: GPU-{name})'\n" for n, name in enumerate(gpus))
        (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\n{lines}")
        (tmp_path / "nvidia-smi").chmod(0o755)
        gpu_count.cache_clear()

    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr("odpipe.compute.threads._CPU_QUOTA", tmp_path / "cpu.max")
    for name in ("OMP_NUM_THREADS", "CUDA_VISIBLE_DEVICES"):
        monkeypatch.delenv(name, raising=False)
    yield choose
    gpu_count.cache_clear()


def claim(neural=True, **settings):
    return runtime.claim(load_settings(**settings).device, neural=neural)


def device():
    with claim() as held:
        return held.device


def test_fits_take_different_gpus_and_one_too_many_waits(host, caplog):
    host(gpus=["a", "b"])
    caplog.set_level(logging.INFO, "odpipe")
    with ThreadPoolExecutor() as pool, claim() as first:
        with claim(data="elsewhere") as second:
            third = pool.submit(device)
            wait_for(lambda: "Waiting for a free GPU" in caplog.text, "the third fit", seconds=30)
            assert not third.done()
        assert [first.device, second.device, third.result(30)] == ["cuda:0", "cuda:1", "cuda:1"]


def test_a_gpu_is_held_across_processes_until_its_holder_dies(host, tmp_path):
    # The other process sees GPU b alone, and so numbers it 0.
    script = """
import sys, time, unittest.mock as mock
from odpipe.compute.runtime import claim
torch = sys.modules["torch"] = mock.MagicMock()
torch.cuda.device_count.return_value = 1
torch.cuda.get_device_properties.return_value.uuid = "b"
with claim("auto", neural=True) as held:
    print(held.device, flush=True)
    time.sleep(600)
"""
    host(gpus=["b", "a"])
    with running([sys.executable, "-c", script], tmp_path / "log") as other:
        other.wait_for(lambda: "cuda:0" in other.output, "its claim")
        assert device() == "cuda:1"
    assert device() == "cuda:0"


def test_a_failed_fit_frees_its_gpu(host):
    host(gpus=["a", "b"])
    with pytest.raises(ZeroDivisionError), claim():
        _ = 1 / 0
    assert device() == "cuda:0"


def test_only_neural_fits_that_may_use_a_gpu_get_one(host):
    host(gpus=["a"])
    with claim(neural=False) as classical, claim(device="cpu") as refused:
        assert classical.device == refused.device == "cpu"
    host()
    assert device() == "cpu"
    with pytest.raises(SettingError, match="finds no GPU"), claim(device="cuda"):
        pass


@pytest.mark.parametrize(
    ("cores", "gpus", "steps", "threads"),
    [(1, 0, 1, 1), (2, 0, 2, 1), (16, 0, 4, 4), (16, 1, 4, 4), (64, 8, 9, 7), (2, 4, 5, 1)],
)
def test_steps_fill_the_gpus_and_share_the_cores(host, cores, gpus, steps, threads):
    host(cores=cores, gpus=range(gpus))
    with claim(neural=False) as held:
        assert (parallel_steps(), held.threads) == (steps, threads)


def test_the_budget_limits_native_thread_pools(host, monkeypatch):
    host(cores=16)
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    with claim(neural=False):
        assert {pool["num_threads"] for pool in threadpool_info()} == {2}


@pytest.mark.parametrize(
    ("quota", "allowed"), [("max 100000", 64), ("800000 100000", 8), ("50000 100000", 1)]
)
def test_a_containers_quota_limits_the_cores(host, tmp_path, quota, allowed):
    host(cores=64)
    (tmp_path / "cpu.max").write_text(quota)
    assert cores() == allowed


@pytest.mark.parametrize(("visible", "count"), [("", 0), ("-1", 0), ("2", 1), ("0, 2", 2)])
def test_hidden_gpus_are_not_counted(host, monkeypatch, visible, count):
    host(gpus="abc")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert gpu_count() == count


@pytest.mark.parametrize(
    ("arguments", "gpus", "steps", "threads"),
    [("gpu", "abc", 3, 4), ("gpu", "", 1, 4), ("cpu", "", 4, 4), ("cpu --steps 2", "", 2, 8)],
)
def test_a_worker_runs_a_step_for_each_gpu_or_share_of_cores(
    host, monkeypatch, arguments, gpus, steps, threads
):
    host(cores=16, gpus=gpus)
    started = []
    monkeypatch.setenv("CELERY_BROKER_URL", "redis://127.0.0.1/0")
    monkeypatch.setattr(Broker, "check", lambda _: None)
    monkeypatch.setattr(os, "execve", lambda _, *rest: started.extend(rest))
    assert CliRunner().invoke(app, f"worker {arguments}").exit_code == 0
    command, env = started
    assert f"--concurrency={steps}" in command
    assert env["OMP_NUM_THREADS"] == str(threads)
