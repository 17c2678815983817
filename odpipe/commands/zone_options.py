"""The options that describe zones, for every command that generates flows.

A parameter has the name of its field in `odpipe.generation.request.Request`: `id: Id = "zone"`.
"""

from pathlib import Path
from typing import Annotated, Any

import typer

from odpipe.errors import InputError


def text_option(help_text: str, metavar: str = "COL") -> Any:
    """An option that takes a value, by default a column's name."""
    return typer.Option(help=help_text, metavar=metavar)


Output = Annotated[
    Path, typer.Option("--output", "-o", help=".parquet, .csv, .omx, or .gpkg or .geojson desire lines.")
]
Id = Annotated[str, text_option("Zone ids.")]
Population = Annotated[str | None, text_option("Residents, if the column is not named population.")]
Jobs = Annotated[str | None, text_option("All jobs in a zone, if the column is not named jobs.")]
Workers = Annotated[str | None, text_option("All employed residents, if the column is not named workers.")]
NoJobs = Annotated[bool, typer.Option("--no-jobs", help="Do not use a column named jobs.")]
NoWorkers = Annotated[bool, typer.Option("--no-workers", help="Do not use a column named workers.")]
Counts = Annotated[
    str | None, text_option("jobs, as in LODES (default in the US), or people, as in a census.", "KIND")
]
External = Annotated[
    bool, typer.Option("--external", help="Add commuters across the edge, as a zone external.")
]
Diagonal = Annotated[bool, typer.Option(help="Count commuters who stay inside their zone, or not.")]
Fit = Annotated[
    str | None, text_option("A fit's folder, or a model's name, instead of the shipped weights.", "FIT")
]
Crs = Annotated[str | None, text_option("The zones' CRS, if the file lacks it.", "CODE")]
Layer = Annotated[str | None, text_option("The zones' layer, if the file has several.", "NAME")]
Table = Annotated[Path | None, text_option("More columns of the zones, joined on the id.", "FILE")]
Lon = Annotated[str | None, text_option("Longitude or x, if the column has an unusual name.")]
Lat = Annotated[str | None, text_option("Latitude or y, if the column has an unusual name.")]
Columns = Annotated[
    str | None,
    text_option("The columns of a file of pairs, if their names are unusual.", "ORIGIN,DESTINATION,FLOW"),
]


def as_keywords(options: dict[str, Any]) -> dict[str, Any]:
    """A command's parameters as its function's keywords: no `output`, and `--no-jobs` as `jobs=False`."""
    keywords = {name: value for name, value in options.items() if name != "output"}
    for name in ("jobs", "workers"):
        if keywords.pop(f"no_{name}"):
            if keywords[name] is not None:
                raise InputError(f"--{name} and --no-{name} contradict each other. Leave out one of them.")
            keywords[name] = False
    return keywords
