"""Settings as Dagster's run config. They are checked before a run exists, so a mistake leaves no trace."""

import json
import multiprocessing
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
import dagster as dg

from odpipe.errors import OdpipeError, SettingError
from odpipe.logins import without_login
from odpipe.pipeline.catalog import check_settings
from odpipe.settings import Settings, load_settings

ON_WORKER = "celery.apps.worker" in sys.modules
# What workers need of the run that this process launches: the configs of the `run` and of the `environment`.
launched: dict[str, Any] = {}


class Refusal(dg.DagsterError, click.ClickException):
    """A mistake in the settings, which stops a run before it exists.

    It has two bases because Dagster passes its own errors on unchanged, and its CLI prints those of click as
    one line.
    """

    def __init__(self, message: str) -> None:
        click.ClickException.__init__(self, message)


@contextmanager
def as_refusal() -> Iterator[None]:
    """Raise any `OdpipeError` of the block as a `Refusal`."""
    try:
        yield
    except OdpipeError as error:
        raise Refusal(str(error)) from None


def is_launcher() -> bool:
    """Whether this process launches runs, as opposed to running their steps.

    Dagster maps a run's config again in each step's process, where checking it would only take time.
    """
    return not (ON_WORKER or multiprocessing.parent_process())


def environment_settings() -> Settings:
    """The settings that decide the asset graph. A worker takes those of the process that sent its task."""
    with as_refusal():
        if ON_WORKER:
            from .cluster import handed_over

            return from_config(handed_over()["environment"])
        return load_settings()


def as_config(settings: Settings) -> dict[str, Any]:
    """The settings as JSON values that hold no secret and mean the same in any working directory."""
    config = settings.model_dump(mode="json", exclude_none=True)
    if mirror := without_login(settings.mirror or ""):
        config["mirror"] = mirror if "://" in mirror else str(Path(mirror).expanduser().resolve())
    return config


def from_config(config: Mapping[str, Any]) -> Settings:
    """The settings of the environment, with those of `config` in their place.

    A value may also be text, as in its variable, or `{env: NAME}` for the text of another variable.
    """
    values = {}
    for name, value in config.items():
        match value:
            case {"env": str(variable), **others} if not others:
                if variable not in os.environ:
                    raise SettingError(f"The setting {name} names the variable {variable}, which is not set.")
                value = os.environ[variable]
            case dict():
                # Pydantic would merge a mapping with the one in the environment. Text replaces that one.
                value = json.dumps(value)
            case _ if name == "mirror" and value and without_login(str(value)) != value:
                raise SettingError(
                    "Dagster stores and shows what is typed into the launchpad, so a mirror's login cannot "
                    "go there. Put the whole URL in ODPIPE_MIRROR."
                )
        values[name] = None if value == "" else value
    # A config never holds the mirror's login, so each process takes it from its own environment.
    if values.get("mirror") == without_login(own := os.environ.get("ODPIPE_MIRROR", "")):
        values["mirror"] = own
    elif ON_WORKER and not values.get("mirror"):
        # The run uses no mirror, even if this worker has one.
        return load_settings(**values).model_copy(update={"mirror": None})
    return load_settings(**values)


def settings_resource(environment: Settings) -> dg.ResourceDefinition:
    """The resource `settings`, whose value is the run's config. Its defaults are `environment`."""
    in_force = as_config(environment)
    # The API key has no description, and stays in the environment.
    schema = {
        name: dg.Field(dg.Any, default_value=in_force.get(name), description=field.description)
        for name, field in Settings.model_fields.items()
        if field.description
    }

    def check(config: dict[str, Any]) -> dict[str, Any]:
        if not ON_WORKER:
            with as_refusal():
                settings = from_config(config)
                if is_launcher():
                    check_settings(settings)
            launched.update(run=as_config(settings), environment=in_force)
        return config

    resource = dg.ResourceDefinition(lambda context: context.resource_config, dg.Permissive())
    return resource.configured(check, schema, "What to build. Each field is also an ODPIPE_* variable.")
