"""What a run prints: progress, results, and one line for an error. The UI keeps every detail."""

import logging
import re
import sys
import time
from collections.abc import Callable
from functools import cache
from typing import Any

import dagster as dg

HOW_TO_RESUME = "Finished work is kept: run again to resume."
# A message that begins with this is a result, and goes to standard output instead of standard error.
_RESULT_MARK = "\n"
_DAGSTERS_OWN = re.compile("Dependencies for step|Skipping step|Step .* finished without success")
_printed_errors: set[str] = set()
# Further destinations of each line. A worker adds the channel to the process that launched its run.
relays: list[Callable[[str], None]] = []


def show(result: str) -> None:
    """From inside a step, put `result` on the standard output of the command that launched the run."""
    if result:
        dg.get_dagster_logger().info(_RESULT_MARK + result)


def write(text: str) -> None:
    """Print a line. An error is printed only once, because one cause often fails many steps."""
    if text not in _printed_errors:
        print(text, file=sys.stdout if text.startswith(_RESULT_MARK) else sys.stderr, flush=True)
    if text.startswith("Error: "):
        _printed_errors.add(text)


@cache
def install() -> None:
    """Replace Dagster's console logger, which adds a stack trace to every failure.

    Only run config can choose another logger, and a run from the CLI has none. Dagster does make its logger
    from `logging.getLoggerClass()`, so this sets that class.
    """

    class Console(logging.getLoggerClass()):  # type: ignore[misc]
        def handle(self, record: logging.LogRecord) -> None:
            if self.name != "dagster" or not (entry := getattr(record, "dagster_meta", None)):
                super().handle(record)
            elif text := _text(record, entry["orig_message"], entry["dagster_event"]):
                for writer in (write, *relays):
                    writer(text)

    logging.setLoggerClass(Console)


def _text(record: logging.LogRecord, message: str, event: dg.DagsterEvent | None) -> str | None:
    """The line to print for one of Dagster's log records, or None to print nothing."""
    if event:
        # The failure of a run repeats that of its first failed step.
        if getattr(event.event_specific_data, "first_step_failure_event", None):
            return None
        error = getattr(event.event_specific_data, "error", None)
        failed = event.is_failure or event.is_resource_init_failure
        reason = _explain(event, error) if error and failed else None
        return reason and f"Error: {reason}"
    if message.startswith(_RESULT_MARK):
        return message
    if record.levelno >= logging.INFO and not _DAGSTERS_OWN.match(message):
        return f"{time.strftime('%H:%M:%S')} {message}"
    return None


def _explain(event: dg.DagsterEvent, error: Any) -> str | None:
    """One line for an error that users can act on, a stack trace for a bug, and None for a repetition."""
    cause = error.cause if error.cause and error.cause.cls_name == "Failure" else error
    killed = f"was killed, perhaps for lack of memory. {HOW_TO_RESUME}"
    match cause.cls_name:
        case "Failure":
            return str(cause.message.partition("Failure: ")[2].strip())
        case "ChildProcessCrashException":
            return f"The process of step {event.step_key} {killed}"
        case "DagsterExecutionInterruptedError" | "KeyboardInterrupt":
            return f"The run was interrupted. {HOW_TO_RESUME}"
        case "DagsterSubprocessError" if "WorkerLostError" in cause.message:
            return f"The process of a step {killed}"
        case "DagsterSubprocessError" if any(
            echo in cause.message for echo in ("ChildProcessCrash", "TaskAbandoned")
        ):
            return None
        case "ConnectionError" | "TimeoutError" | "OperationalError" if "redis" in error.to_string():
            return f"Redis, at CELERY_BROKER_URL, stopped answering. {HOW_TO_RESUME}"
    if not event.step_key and cause.cls_name in (
        "DagsterExecutionStepExecutionError",
        "DagsterResourceFunctionError",
    ):
        return None
    return f"{f'Step {event.step_key}' if event.step_key else 'The run'} failed.\n{error.to_string()}"
