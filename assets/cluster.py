"""Runs on Celery workers. The launcher hands each task its settings through Redis, and hears its messages."""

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
from .launchpad import is_launcher, launched, parse, refusals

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
    """The broker's URL stays out of the run config, because it holds a password."""

    def with_broker(config: dict[str, Any]) -> dict[str, Any]:
        broker = Broker.from_environment()
        if is_launcher():
            with refusals():
                broker.check()
        options = _OPTIONS | config.get("config_source", {})
        return {**config, "broker": broker.url, "backend": broker.results_url, "config_source": options}

    # dagster-celery registers its one task again for every step, and Celery warns of that.
    warnings.filterwarnings("ignore", "Task name 'execute_plan' is already registered")
    before_task_publish.connect(_hand_over)
    executor: dg.ExecutorDefinition = celery_executor.configured(with_broker, "cluster", dg.Permissive())
    return executor


def _hand_over(headers: dict[str, Any], routing_key: str, **_: Any) -> None:
    _watchdog().follow(headers["id"], routing_key.partition(".")[0])
    data = Path(launched["run"]["data"])
    with writing(data):
        data.mkdir(parents=True, exist_ok=True)
        (data / ".shared").touch()
    _redis().set(
        f"odpipe:task:{headers['id']}", json.dumps(launched | {"console": _CHANNEL}), ex=_KEEP_SECONDS
    )


@cache
def _watchdog() -> Watchdog:
    broker = Broker.from_environment()
    app = celery.Celery(broker=broker.url, backend=broker.results_url, changes=_OPTIONS, set_as_current=False)
    listener = _redis().pubsub(ignore_subscribe_messages=True)
    listener.subscribe(**{_CHANNEL: lambda message: console.write(message["data"])})
    # The run itself reports a Redis that is lost.
    atexit.register(listener.run_in_thread(0.1, daemon=True, exception_handler=lambda *_: None).stop)
    watchdog = Watchdog(app, lambda reason: console.write(f"Error: {reason} {console.KEPT}"))
    threading.Thread(target=watchdog.watch, daemon=True).start()
    atexit.register(watchdog.stop_tasks)
    return watchdog


def handed_over() -> dict[str, Any]:
    """On a worker: what the launcher left for the task at hand. The worker's own settings are dropped."""
    for name in [name for name in os.environ if name.startswith("ODPIPE_") and name != "ODPIPE_MIRROR"]:
        del os.environ[name]
    text = _redis().get(f"odpipe:task:{celery.current_task.request.id}")
    if text is None:
        raise SettingError("This task came without its settings. Run the same odpipe on every host.")
    handed: dict[str, Any] = json.loads(text)
    console.writers[1:] = [lambda line: _redis().publish(handed["console"], line)]
    # Celery would log each message a second time.
    dg.get_dagster_logger().propagate = False
    return handed


def settings_of_task(context: dg.OpExecutionContext) -> Settings:
    settings, run = parse(handed_over()["run"]), context.instance.get_run_by_id(context.run_id)
    if run is None or run.is_finished:
        raise SettingError("This task came after its run had ended, and was dropped.")
    if not (settings.data / ".shared").exists():
        raise StoreError(
            f"A worker cannot see {settings.data}. Mount the shared volume at the same path on every host."
        )
    return settings


def has_gpu_worker(settings: Settings) -> bool:
    # A busy GPU worker may miss one call, and a fit sent to a CPU by mistake would cost hours.
    if any(GPU_QUEUE in served_queues(celery.current_app) for _ in range(3)):
        return True
    if settings.device == "cuda":
        raise SettingError(
            f"No worker serves the queue {GPU_QUEUE}. Start `odpipe worker gpu`, and run again."
        )
    logging.getLogger("odpipe").warning("No worker serves the queue gpu, so the neural fits run on CPUs.")
    return False
