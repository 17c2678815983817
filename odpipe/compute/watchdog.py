"""Fails a task whose queue has no worker, or whose worker is lost. Celery alone would wait for ever."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from odpipe.compute.queues import GPU_QUEUE
from odpipe.errors import OdpipeError

log = logging.getLogger(__name__)

_REPLY_SECONDS = 1.5
# Time is counted in rounds, of about five seconds each, so that a launcher that slept blames no worker.
_PATIENCE = 4


class TaskAbandonedError(OdpipeError):
    """No worker will finish the task."""


def served_queues(app: Any) -> set[str]:
    """The queues that the workers of a Celery `app` say they take tasks from."""
    replies = app.control.inspect(timeout=_REPLY_SECONDS).active_queues() or {}
    return {queue["name"] for queues in replies.values() for queue in queues}


@dataclass
class _Task:
    queue: str
    worker: str | None = None
    rounds_unseen: int = 0


class Watchdog:
    """A heartbeat check of the tasks of a Celery `app`. `explain` is called with the reason for a loss."""

    def __init__(self, app: Any, explain: Callable[[str], None]) -> None:
        self.app, self.explain = app, explain
        self.tasks: dict[str, _Task] = {}

    def follow(self, task_id: str, queue: str) -> None:
        """Start to watch a task that was sent to `queue`."""
        self.tasks[task_id] = _Task(queue)

    def watch(self) -> None:
        """Ask the workers for ever. Run it in a thread of its own."""
        while True:
            try:
                self.ask()
            except Exception:
                # The run itself notices a broker that stays away. This thread must outlast any short failure.
                log.debug("Asking the workers failed", exc_info=True)
                time.sleep(_REPLY_SECONDS)

    def stop_tasks(self) -> None:
        """Terminate the tasks. An interrupted run only revokes them, which lets started ones go on."""
        with suppress(Exception):  # Without a broker there is nothing to stop them with.
            self.app.control.revoke(list(self.tasks), terminate=True)

    def ask(self) -> None:
        """One round: ask the workers what they hold, and fail the tasks that were missed too often."""
        tasks, inspect = self.tasks.copy(), self.app.control.inspect(timeout=_REPLY_SECONDS)
        served = served_queues(self.app)
        holders = {
            task: worker for worker, held in (inspect.query_task(*tasks) or {}).items() for task in held
        }
        revoked = {task for ids in (inspect.revoked() or {}).values() for task in ids}
        with self.app.connection_for_read() as connection:
            moving = {name for name in served if connection.default_channel.queue_declare(name).message_count}
        for task_id, task in tasks.items():
            seen = task_id in holders or (task.worker is None and task.queue in moving)
            task.worker = holders.get(task_id, task.worker)
            task.rounds_unseen = 0 if seen else task.rounds_unseen + 1
            if task_id in revoked and task_id in holders:
                self.stop_tasks()
            elif self.app.AsyncResult(task_id).state in ("SUCCESS", "FAILURE"):
                del self.tasks[task_id]
            elif task.rounds_unseen > _PATIENCE:
                self.explain(reason := _reason(task, served))
                self.app.backend.mark_as_failure(task_id, TaskAbandonedError(reason))


def _reason(task: _Task, served: set[str]) -> str:
    if task.worker:
        return f"The worker {task.worker} was lost during a step."
    if task.queue in served:
        return "A worker took a step, and was lost before it reported."
    kind = "gpu" if task.queue == GPU_QUEUE else "cpu"
    return f"No worker serves the queue {task.queue}. Start `odpipe worker {kind}`."
