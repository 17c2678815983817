"""Runs on Celery workers.

The process that launches a run hands each task its settings through Redis, and prints the messages that the
workers publish there.
"""

import atexit
import json
import logging
import os
import secrets
import threading
import warnings
from functools import cache
from pathlib import Path
from typing import Any

import celery
import dagster as dg
import redis
from celery.signals import before_task_publish
from dagster_celery import celery_executor

from odpipe.compute.queues import GPU_QUEUE, Broker
from odpipe.compute.watchdog import Watchdog, served_queues
from odpipe.errors import SettingError, StoreError
from odpipe.settings import Settings
from odpipe.storage.files import writing

from . import console
from .launchpad import as_refusal, from_config, is_launcher, launched

# A worker that cannot see this file in the data folder has not mounted the shared volume.
_SHARED_MARK = ".shared"
_KEEP_SECONDS = 7 * 24 * 3600
_SOCKET_LIMITS = {"socket_timeout": 10, "socket_connect_timeout": 10}
# Without limits Celery would wait for a lost Redis for ever. The retries ride out a short outage.
_OPTIONS = {
    "broker_transport_options": {"max_retries": 3, **_SOCKET_LIMITS},
    "result_backend_always_retry": True,
    "result_backend_max_retries": 10,
    **{f"redis_{name}": seconds for name, seconds in _SOCKET_LIMITS.items()},
}
_CHANNEL = f"odpipe:console:{secrets.token_hex(8)}"


@cache
def _redis() -> Any:
    return redis.Redis.from_url(
        Broker.from_environment().results_url, decode_responses=True, **_SOCKET_LIMITS
    )


def cluster_executor() -> dg.ExecutorDefinition:
    """Celery's executor on CELERY_BROKER_URL. That URL holds a password, so no run config has it."""

    def with_broker(config: dict[str, Any]) -> dict[str, Any]:
        broker = Broker.from_environment()
        if is_launcher():
            with as_refusal():
                broker.check()
        options = _OPTIONS | config.get("config_source", {})
        return {**config, "broker": broker.url, "backend": broker.results_url, "config_source": options}

    # dagster-celery registers its one task again for every step, and Celery warns of that.
    warnings.filterwarnings("ignore", "Task name 'execute_plan' is already registered")
    before_task_publish.connect(_hand_over)
    executor: dg.ExecutorDefinition = celery_executor.configured(with_broker, "cluster", dg.Permissive())
    return executor


def _hand_over(headers: dict[str, Any], routing_key: str, **_: Any) -> None:
    """Before a task is sent: watch it, and leave the run's settings in Redis under its id."""
    _watchdog().follow(headers["id"], routing_key.partition(".")[0])
    data = Path(launched["run"]["data"])
    with writing(data):
        data.mkdir(parents=True, exist_ok=True)
        (data / _SHARED_MARK).touch()
    _redis().set(
        f"odpipe:task:{headers['id']}", json.dumps(launched | {"console": _CHANNEL}), ex=_KEEP_SECONDS
    )


@cache
def _watchdog() -> Watchdog:
    """Start the two threads that watch this run's tasks and print its workers' messages, once."""
    broker = Broker.from_environment()
    app = celery.Celery(broker=broker.url, backend=broker.results_url, changes=_OPTIONS, set_as_current=False)
    listener = _redis().pubsub(ignore_subscribe_messages=True)
    listener.subscribe(**{_CHANNEL: lambda message: console.write(message["data"])})
    # The run itself reports a Redis that is lost.
    atexit.register(listener.run_in_thread(0.1, daemon=True, exception_handler=lambda *_: None).stop)
    watchdog = Watchdog(app, lambda reason: console.write(f"Error: {reason} {console.HOW_TO_RESUME}"))
    threading.Thread(target=watchdog.watch, daemon=True).start()
    atexit.register(watchdog.stop_tasks)
    return watchdog


def handed_over() -> dict[str, Any]:
    """On a worker, what the launcher left for the current task: `launched`, and the `console` channel.

    This also removes the worker's own settings from its environment, and relays its messages to the launcher.
    """
    for name in [name for name in os.environ if name.startswith("ODPIPE_") and name != "ODPIPE_MIRROR"]:
        del os.environ[name]
    text = _redis().get(f"odpipe:task:{celery.current_task.request.id}")
    if text is None:
        raise SettingError("This task came without its settings. Run the same odpipe on every host.")
    handed: dict[str, Any] = json.loads(text)
    console.relays[:] = [lambda line: _redis().publish(handed["console"], line)]
    # Celery would log each message a second time.
    dg.get_dagster_logger().propagate = False
    return handed


def settings_of_task(context: dg.OpExecutionContext) -> Settings:
    """On a worker, the run's settings. Raises if the run has ended or its data folder is not mounted."""
    settings, run = from_config(handed_over()["run"]), context.instance.get_run_by_id(context.run_id)
    if run is None or run.is_finished:
        raise SettingError("This task came after its run had ended, and was dropped.")
    if not (settings.data / _SHARED_MARK).exists():
        raise StoreError(
            f"A worker cannot see {settings.data}. Mount the shared volume at the same path on every host."
        )
    return settings


def has_gpu_worker(settings: Settings) -> bool:
    """Whether a worker serves the GPU queue. With ODPIPE_DEVICE=cuda, having none is an error."""
    # A busy GPU worker may miss one call, and a fit sent to a CPU by mistake would cost hours.
    if any(GPU_QUEUE in served_queues(celery.current_app) for _ in range(3)):
        return True
    if settings.device == "cuda":
        raise SettingError(
            f"No worker serves the queue {GPU_QUEUE}. Start `odpipe worker gpu`, and run again."
        )
    logging.getLogger("odpipe").warning("No worker serves the queue gpu, so the neural fits run on CPUs.")
    return False
