"""The options that several commands share, so that each is spelled and explained in one way.

A command's parameters have the names of its Python function's keywords, as in `id: Id = "zone"`.
"""

from pathlib import Path
from typing import Annotated, Any

import typer

from odpipe.errors import InputError

# The heading in `--help` of the options that only say how a file is laid out.
READING = "Reading your files"


def text_option(help_text: str, metavar: str = "COL", panel: str | None = None) -> Any:
    """An option that takes a value, by default a column's name. `panel` is its heading in `--help`."""
    return typer.Option(help=help_text, metavar=metavar, rich_help_panel=panel)


FLOWS_FILE = "The file of flows: .parquet, .csv or .omx, or desire lines as .gpkg or .geojson."
Output = Annotated[Path, typer.Option("--output", "-o", help=FLOWS_FILE)]
Id = Annotated[str, text_option("The column of zone ids.", panel=READING)]
Population = Annotated[str | None, text_option("The column of residents, if it is not named population.")]
Jobs = Annotated[str | None, text_option("The column of all jobs in a zone, if it is not named jobs.")]
Workers = Annotated[
    str | None, text_option("The column of all employed residents, if it is not named workers.")
]
NoJobs = Annotated[bool, typer.Option("--no-jobs", help="Do not use a column named jobs.")]
NoWorkers = Annotated[bool, typer.Option("--no-workers", help="Do not use a column named workers.")]
Counts = Annotated[
    str | None,
    text_option("Count jobs, as LODES does (the default in the US), or people, as a census does.", "KIND"),
]
External = Annotated[
    bool, typer.Option("--external", help="Add commuters across the edge, as a zone named external.")
]
Diagonal = Annotated[bool, typer.Option(help="Count commuters who stay inside their zone, or not.")]
Fit = Annotated[
    str | None, text_option("A fit's folder, or a model's name, instead of the shipped weights.", "FIT")
]
Crs = Annotated[str | None, text_option("The zones' CRS, if the file lacks it.", "CODE", READING)]
Layer = Annotated[str | None, text_option("The zones' layer, if the file has several.", "NAME", READING)]
Table = Annotated[Path | None, text_option("More columns of the zones, joined on the id.", "FILE", READING)]
Lon = Annotated[
    str | None, text_option("The column of longitude or x, if its name is unusual.", panel=READING)
]
Lat = Annotated[
    str | None, text_option("The column of latitude or y, if its name is unusual.", panel=READING)
]
Columns = Annotated[
    str | None,
    text_option(
        "The columns of a file of pairs, if their names are unusual.", "ORIGIN,DESTINATION,FLOW", READING
    ),
]
Dataset = Annotated[str | None, text_option("The dataset to read, instead of ODPIPE_DATASET.", "NAME")]


def as_keywords(options: dict[str, Any]) -> dict[str, Any]:
    """A command's parameters as its function's keywords: no `output`, and `--no-jobs` as `jobs=False`."""
    keywords = {name: value for name, value in options.items() if name != "output"}
    for name in ("jobs", "workers"):
        if keywords.pop(f"no_{name}"):
            if keywords[name] is not None:
                raise InputError(f"--{name} and --no-{name} contradict each other. Leave out one of them.")
            keywords[name] = False
    return keywords
