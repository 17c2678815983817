"""`odpipe status`."""

from typing import TYPE_CHECKING, Annotated

import typer

from odpipe.errors import SourceError

if TYPE_CHECKING:
    from odpipe.settings import Settings


def status(
    dataset: Annotated[
        str | None, typer.Option(help="The dataset to show. Unset: that of ODPIPE_DATASET.")
    ] = None,
    sources: Annotated[
        bool,
        typer.Option(
            "--sources", help="Test the sources instead, with one small request for each kind of file."
        ),
    ] = False,
) -> None:
    """Show what is built, stale or missing, and its size."""
    from odpipe.settings import load_settings

    settings = load_settings(dataset=dataset)
    if sources:
        _show_sources(settings)
    else:
        _show_outputs(settings, variables=f"ODPIPE_DATASET={settings.dataset} " if dataset else "")


def _show_outputs(settings: Settings, variables: str) -> None:
    """`variables` go before each command that it advises, so that those build the dataset that it shows."""
    from rich.console import Console
    from rich.table import Table

    from odpipe.benchmark.selection import Selection
    from odpipe.pipeline.status import CROSS_COUNTY, folder_size, survey
    from odpipe.storage.files import format_size

    lines = survey(Selection(settings))
    table = Table("Output", "State", "Size", "Which", box=None, pad_edge=False)
    for line in lines:
        size = format_size(line.size) if line.size else ""
        table.add_row(line.kind, line.freshness, size, ", ".join(line.which))
    print(f"{settings.dataset_dir}{' (synthetic data)' if settings.synthetic else ''}\n")
    # Places' names are the user's, and may hold brackets or colons.
    Console(markup=False, emoji=False).print(table)
    folders = sorted(path for path in settings.data.glob("[!.]*") if path.is_dir())
    sizes = ", ".join(f"{folder.name} {format_size(folder_size(folder))}" for folder in folders)
    print(f"\nOn disk: {sizes or 'nothing'}")
    outdated = {line.kind for line in lines if line.freshness != "built"}
    if outdated - {CROSS_COUNTY}:
        command = "dagster asset materialize -m odpipe.assets --select benchmark_table"
        print(f"To build what is missing or stale: {variables}{command}")
    if CROSS_COUNTY in outdated:
        command = "dagster job execute -m odpipe.assets -j all_cross_county_flows"
        print(f"To build the {CROSS_COUNTY}: {variables}{command}")


def _show_sources(settings: Settings) -> None:
    from odpipe.logins import without_login
    from odpipe.pipeline.source_status import ask_sources

    if settings.mirror and not settings.synthetic:
        print(f"Asking the mirror {without_login(settings.mirror)}, and no other source.\n")
    answers = []
    for answer in ask_sources(settings):
        print(f"{answer.kind:<27}{answer.result:<9}{answer.detail}", flush=True)
        answers.append(answer)
    if unexpected := [answer.kind for answer in answers if not answer.expected]:
        raise SourceError(f"Not answered as odpipe expects: {', '.join(unexpected)}.")
    if any(answer.result == "absent" for answer in answers):
        print("\nThe sources answer as odpipe expects. A build can do without the files that are absent.")
    else:
        print("\nThe sources answer as odpipe expects.")
