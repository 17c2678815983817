"""A run's settings, handed from the process that launched it to workers, whose environments differ."""

import json
import os
import sys
from collections.abc import Mapping
from pathlib import Path

import dagster as dg

from odpipe.compute.queues import without_login
from odpipe.errors import SettingError, StoreError
from odpipe.settings import Settings
from odpipe.storage.files import write_json


def on_worker() -> bool:
    return "celery.apps.worker" in sys.modules


def _path(instance: dg.DagsterInstance, run: dg.DagsterRun) -> Path:
    return Path(instance.storage_directory(), run.run_id, "settings.json")


def hand_over(
    instance: dg.DagsterInstance, run: dg.DagsterRun, values: Mapping[str, str], settings: Settings
) -> None:
    """Record `values`, the text of `settings`, with paths that hold in any working directory."""
    mirror = settings.mirror or ""
    if mirror and "://" not in mirror:
        mirror = str(Path(mirror).expanduser().resolve())
    write_json(_path(instance, run), {**values, "data": str(settings.data), "mirror": without_login(mirror)})


def take_over(instance: dg.DagsterInstance, run: dg.DagsterRun) -> None:
    """On a worker, replace the settings in this process's environment with the run's."""
    if run.is_finished:
        raise SettingError("This task came after its run had ended, and was dropped.")
    path = _path(instance, run)
    if not path.is_file():
        raise StoreError(
            f"A worker cannot see {path}. Mount the shared volume at the same path on every host."
        )
    for name, value in json.loads(path.read_bytes()).items():
        variable = f"ODPIPE_{name.upper()}"
        # A mirror's login does not travel, so a worker that has it keeps its own URL.
        if without_login(os.environ.get(variable, "")) != value:
            os.environ[variable] = value
