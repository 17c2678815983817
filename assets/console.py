"""What a run prints: progress, results, and one line for an error. The UI keeps every detail."""

import logging
import re
import sys
import time
from collections.abc import Callable
from functools import cache
from typing import Any

import dagster as dg

KEPT = "Finished work is kept: run again to resume."
_DAGSTERS_OWN = re.compile("Dependencies for step|Skipping step|Step .* finished without success")
_errors: set[str] = set()


def show(result: str) -> None:
    """From inside a step, put `result` on the standard output of the command that launched the run."""
    if result:
        dg.get_dagster_logger().info(f"\n{result}")


def write(text: str) -> None:
    # One cause often fails many steps.
    if text not in _errors:
        print(text, file=sys.stdout if text.startswith("\n") else sys.stderr, flush=True)
    if text.startswith("Error: "):
        _errors.add(text)


# A cluster adds the way from a worker to the launcher.
writers: list[Callable[[str], None]] = [write]


@cache
def install() -> None:
    """Take over Dagster's console logger, which adds a stack trace to every failure.

    Only run config can choose another logger, and the CLI's has none. But Dagster makes its own from the
    class that `logging` names.
    """

    class Console(logging.getLoggerClass()):  # type: ignore[misc]
        def handle(self, record: logging.LogRecord) -> None:
            if self.name != "dagster" or not (entry := getattr(record, "dagster_meta", None)):
                super().handle(record)
            elif text := _text(record, entry["orig_message"], entry["dagster_event"]):
                for writer in writers:
                    writer(text)

    logging.setLoggerClass(Console)


def _text(record: logging.LogRecord, message: str, event: dg.DagsterEvent | None) -> str | None:
    if event:
        # The failure of a run repeats that of its first failed step.
        if getattr(event.event_specific_data, "first_step_failure_event", None):
            return None
        error = getattr(event.event_specific_data, "error", None)
        reason = (
            _explain(event, error) if error and (event.is_failure or event.is_resource_init_failure) else None
        )
        return reason and f"Error: {reason}"
    if message.startswith("\n"):
        return message
    if record.levelno >= logging.INFO and not _DAGSTERS_OWN.match(message):
        return f"{time.strftime('%H:%M:%S')} {message}"
    return None


def _explain(event: dg.DagsterEvent, error: Any) -> str | None:
    """One line for what users can act on, the stack trace for a bug, and nothing for an echo of either."""
    cause = error.cause if error.cause and error.cause.cls_name == "Failure" else error
    killed = f"was killed, perhaps for lack of memory. {KEPT}"
    match cause.cls_name:
        case "Failure":
            return str(cause.message.partition("Failure: ")[2].strip())
        case "ChildProcessCrashException":
            return f"The process of step {event.step_key} {killed}"
        case "DagsterExecutionInterruptedError" | "KeyboardInterrupt":
            return f"The run was interrupted. {KEPT}"
        case "DagsterSubprocessError" if "WorkerLostError" in cause.message:
            return f"The process of a step {killed}"
        case "DagsterSubprocessError" if any(
            echo in cause.message for echo in ("ChildProcessCrash", "TaskAbandoned")
        ):
            return None
        case "ConnectionError" | "TimeoutError" | "OperationalError" if "redis" in error.to_string():
            return f"Redis, at CELERY_BROKER_URL, stopped answering. {KEPT}"
    if not event.step_key and cause.cls_name in (
        "DagsterExecutionStepExecutionError",
        "DagsterResourceFunctionError",
    ):
        return None
    return f"{f'Step {event.step_key}' if event.step_key else 'The run'} failed.\n{error.to_string()}"
