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
# The settings of the run that this process launches.
launched: dict[str, Any] = {}


class Refusal(dg.DagsterError, click.ClickException):
    """Dagster passes its own errors on as they are, and its CLI prints those of click as one line."""

    def __init__(self, message: str) -> None:
        click.ClickException.__init__(self, message)


@contextmanager
def refusals() -> Iterator[None]:
    try:
        yield
    except OdpipeError as error:
        raise Refusal(str(error)) from None


def is_launcher() -> bool:
    """Dagster maps a run's config again in each of its processes, where checking it would only take time."""
    return not (ON_WORKER or multiprocessing.parent_process())


def environment_settings() -> Settings:
    """Those that decide the graph. A worker's are those of the process that launched its task."""
    with refusals():
        if ON_WORKER:
            from .cluster import handed_over

            return parse(handed_over()["environment"])
        return load_settings()


def as_config(settings: Settings) -> dict[str, Any]:
    """JSON values with no secret, which mean the same in any working directory."""
    config = settings.model_dump(mode="json", exclude_none=True)
    if mirror := without_login(settings.mirror or ""):
        config["mirror"] = mirror if "://" in mirror else str(Path(mirror).expanduser().resolve())
    return config


def parse(config: Mapping[str, Any]) -> Settings:
    """`config` over the environment. A value may also be text, as in its variable, or `{env: NAME}`."""
    values = {}
    for name, value in config.items():
        if isinstance(value, dict):
            # As text, a mapping replaces the variable's instead of being merged with it.
            value = os.environ.get(value["env"]) if list(value) == ["env"] else json.dumps(value)
        elif name == "mirror" and value and without_login(str(value)) != value:
            raise SettingError(
                "Dagster stores and shows what is typed into the launchpad, so a mirror's login cannot go "
                "there. Put the whole URL in ODPIPE_MIRROR."
            )
        values[name] = None if value == "" else value
    # The login never travels, so each process adds its own.
    if values.get("mirror") == without_login(own := os.environ.get("ODPIPE_MIRROR", "")):
        values["mirror"] = own
    elif ON_WORKER and not values.get("mirror"):
        return load_settings(**values).model_copy(update={"mirror": None})
    return load_settings(**values)


def settings_resource(environment: Settings) -> dg.ResourceDefinition:
    """The resource is the run's config. Each field's default is the value in force."""
    in_force = as_config(environment)
    # The API key has no description, and stays in the environment.
    schema = {
        name: dg.Field(dg.Any, default_value=in_force.get(name), description=field.description)
        for name, field in Settings.model_fields.items()
        if field.description
    }

    def check(config: dict[str, Any]) -> dict[str, Any]:
        if not ON_WORKER:
            with refusals():
                settings = parse(config)
                if is_launcher():
                    check_settings(settings)
            launched.update(run=as_config(settings), environment=in_force)
        return config

    resource = dg.ResourceDefinition(lambda context: context.resource_config, dg.Permissive())
    return resource.configured(check, schema, "What to build. Each field is also an ODPIPE_* variable.")
