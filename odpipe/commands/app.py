"""The `odpipe` command."""

import atexit
import gc
import io
import logging
import sys
from typing import Annotated

import typer

from odpipe.commands.export import export
from odpipe.commands.generate import generate
from odpipe.commands.lodes import lodes
from odpipe.commands.map import map_flows
from odpipe.commands.scenario import scenario
from odpipe.commands.score import score
from odpipe.commands.status import status
from odpipe.commands.worker import worker
from odpipe.commands.zones import zones
from odpipe.errors import OdpipeError

app = typer.Typer(
    help="Build, benchmark and generate commuting origin-destination matrices.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(lodes)
app.command()(zones)
app.command()(generate)
app.command()(scenario)
app.command()(score)
app.command("map")(map_flows)
app.command()(export)
app.command()(status)
app.command()(worker)


def _print_version(wanted: bool) -> None:
    if wanted:
        # Imported here, so that no other command waits for it.
        from importlib.metadata import version

        print(f"odpipe {version('odpipe')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


class _LogFormat(logging.Formatter):
    """Progress as it is, and anything graver after its level, as in `Warning: ...`."""

    def format(self, record: logging.LogRecord) -> str:
        message = super().format(record)
        return f"{record.levelname.capitalize()}: {message}" if record.levelno > logging.INFO else message


def main() -> None:
    """Run the command line. An `OdpipeError` ends it with one line and the exit status 1."""
    # Searching the objects of torch and pandas for cycles, as they load and again at the exit, finds none and
    # takes a third of a short command's time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # Names and paths may have letters that a Windows console, or a redirect there, cannot encode.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    handler = logging.StreamHandler()
    handler.setFormatter(_LogFormat())
    logging.basicConfig(handlers=[handler])
    logging.getLogger("odpipe").setLevel(logging.INFO)
    try:
        app()
    except OdpipeError as error:
        sys.exit(f"Error: {error}")
