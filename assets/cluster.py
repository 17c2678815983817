"""dagster-celery's executor, with tasks that fail with a reason where theirs would wait for ever."""

# dagster-celery has no annotations.
# mypy: allow-untyped-calls

import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import dagster as dg
from dagster._core.execution.context.system import PlanOrchestrationContext
from dagster._core.execution.plan.plan import ExecutionPlan
from dagster._core.execution.plan.step import ExecutionStep
from dagster._core.execution.retries import RetryMode
from dagster._utils.error import serializable_error_info_from_exc_info
from dagster_celery.core_execution_loop import core_celery_execution_loop
from dagster_celery.executor import CeleryExecutor, _submit_task
from dagster_celery.make_app import make_app
from dagster_shared.error import SerializableErrorInfo
from kombu.exceptions import OperationalError
from redis import RedisError

from odpipe.compute.queues import GPU_QUEUE, STANDBY_QUEUE, Broker

from .console import INTERRUPTED, KEPT
from .failures import step_failure
from .roster import PATIENCE, Roster

# A busy GPU worker may miss a roll call, and a fit sent to a CPU by mistake would cost hours.
_CALLS_BEFORE_STANDBY = 3
# Ridden out here, because the roster notices a broker that stays away.
_OUTAGE = (RedisError, OperationalError)
_SOCKET_LIMITS = {"socket_timeout": 10, "socket_connect_timeout": 10}


class ClusterExecutor(CeleryExecutor):
    def __init__(self, broker: Broker, retries: RetryMode, *, standby: bool) -> None:
        """With `standby`, CPU workers take the neural fits while there is no GPU worker."""
        options = {
            "broker_transport_options": {"max_retries": 1, **_SOCKET_LIMITS},
            **{f"redis_{name}": seconds for name, seconds in _SOCKET_LIMITS.items()},
        }
        super().__init__(retries, broker.url, broker.results_url, config_source=options)
        self.standby = standby

    def execute(
        self, plan_context: PlanOrchestrationContext, execution_plan: ExecutionPlan
    ) -> Iterator[dg.DagsterEvent]:
        # dagster-celery registers its one task again for every step, and Celery warns of that.
        warnings.filterwarnings("ignore", "Task name 'execute_plan' is already registered")
        roster = Roster(make_app(self.app_args()))

        def start(app: Any, _: Any, step: ExecutionStep, queue: str, priority: int, known_state: Any) -> Task:
            def submit(chosen: str) -> Any:
                return _submit_task(app, plan_context, step, chosen, priority, known_state)

            task = Task(plan_context, step, queue, submit, roster, roster.calls, self.standby)
            task.ready()
            return task

        with roster.calling():
            yield from core_celery_execution_loop(plan_context, execution_plan, start)


@dataclass
class Task:
    """One step. It stands in for Celery's result, whose `ready`, `get` and `revoke` the executor calls."""

    context: PlanOrchestrationContext
    step: ExecutionStep
    queue: str
    submit: Callable[[str], Any]
    roster: Roster
    created: int
    standby: bool
    result: Any = None
    events: list[str] | None = None

    def ready(self) -> bool:
        if self.events is None:
            with suppress(*_OUTAGE):
                self._advance()
        if self.events is None and self._overdue():
            self._fail(self._reason())
        return self.events is not None

    def get(self) -> list[str] | None:
        if self.result:
            self.roster.forget(self.result.id)
        return self.events

    def revoke(self) -> None:
        if self.result:
            with suppress(*_OUTAGE):
                self.result.revoke(terminate=True)
        if self.events is None:
            self._fail(INTERRUPTED)

    def _advance(self) -> None:
        if self.result is None:
            # Nothing is sent until a worker can take it, so a failed run leaves nothing in the queue.
            if queue := self._served_queue():
                self.result, self.queue = self.submit(queue), queue
                self.roster.follow(self.result.id, queue)
        elif self.result.ready():
            self._collect()

    def _served_queue(self) -> str | None:
        if self.roster.knows(self.queue):
            return self.queue
        may_stand_by = self.standby and self.queue == GPU_QUEUE and self.roster.calls >= _CALLS_BEFORE_STANDBY
        if may_stand_by and self.roster.knows(STANDBY_QUEUE):
            self.context.log.warning(f"No worker serves the queue gpu, so {self.step.key} runs on a CPU.")
            return STANDBY_QUEUE
        return None

    def _collect(self) -> None:
        try:
            serialized = self.result.get()
        except Exception:  # noqa: BLE001  It is whatever ended the task on its worker.
            self._fail(serializable_error_info_from_exc_info(sys.exc_info()))
            return
        self.events = serialized
        for event in (dg.deserialize_value(text, dg.DagsterEvent) for text in serialized):
            if event.is_resource_init_failure and event.engine_event_data.error:
                self._fail(event.engine_event_data.error)

    def _overdue(self) -> bool:
        if self.result is None:
            return self.roster.calls - self.created > PATIENCE
        return not self.roster.knows(self.result.id)

    def _reason(self) -> str:
        if not self.roster.broker_answers:
            return f"Redis, at CELERY_BROKER_URL, stopped answering. {KEPT}"
        if worker := self.result and self.roster.holders.get(self.result.id):
            return f"The worker {worker} was lost during step {self.step.key}. {KEPT}"
        if not self.roster.knows(self.queue):
            kind = "gpu" if self.queue == GPU_QUEUE else "cpu"
            return f"No worker serves the queue {self.queue}. Start `odpipe worker {kind}`, and run again."
        return f"A worker took step {self.step.key}, and was lost before it reported. {KEPT}"

    def _fail(self, error: str | SerializableErrorInfo) -> None:
        self.events = [dg.serialize_value(step_failure(self.context, self.step, error))]
