"""`odpipe status`."""

from typing import Annotated

import typer


def status(
    dataset: Annotated[str | None, typer.Option(help="Instead of ODPIPE_DATASET.")] = None,
) -> None:
    """Show what is built, stale or missing, and its size."""
    from rich.console import Console
    from rich.table import Table

    from odpipe.benchmark.selection import Selection
    from odpipe.pipeline.status import folder_size, survey
    from odpipe.settings import load_settings
    from odpipe.storage.files import format_size

    settings = load_settings(dataset=dataset)
    table = Table("Output", "State", "Size", "Which", box=None, pad_edge=False)
    for line in survey(Selection(settings)):
        size = format_size(line.size) if line.size else ""
        table.add_row(line.kind, line.freshness, size, ", ".join(line.which))
    print(f"{settings.dataset_dir}{' (synthetic data)' if settings.synthetic else ''}\n")
    Console().print(table)
    folders = sorted(path for path in settings.data.glob("[!.]*") if path.is_dir())
    sizes = ", ".join(f"{folder.name} {format_size(folder_size(folder))}" for folder in folders)
    print(f"\nOn disk: {sizes or 'nothing'}")
    print("To build what is missing or stale: dagster asset materialize --select benchmark_table")
