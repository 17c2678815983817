"""`odpipe generate`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from odpipe.errors import InputError


def _text(help_text: str, metavar: str = "COL") -> Any:
    return typer.Option(help=help_text, metavar=metavar)


def generate(
    output: Annotated[
        Path, typer.Option("--output", "-o", help=".parquet, .csv, .omx, or .gpkg or .geojson desire lines.")
    ],
    zones: Annotated[
        Path | None, typer.Argument(help="Polygons or points in any GIS format, or a CSV with lon and lat.")
    ] = None,
    id: Annotated[str, _text("Zone ids.")] = "zone",
    population: Annotated[str | None, _text("Residents, if the column is not named population.")] = None,
    jobs: Annotated[str | None, _text("All jobs in a zone, if the column is not named jobs.")] = None,
    workers: Annotated[
        str | None, _text("All employed residents, if the column is not named workers.")
    ] = None,
    no_jobs: Annotated[bool, typer.Option("--no-jobs", help="Do not use a column named jobs.")] = False,
    no_workers: Annotated[
        bool, typer.Option("--no-workers", help="Do not use a column named workers.")
    ] = False,
    origin_totals: Annotated[str | None, _text("The matrix's row sums, met exactly.")] = None,
    destination_totals: Annotated[str | None, _text("The matrix's column sums, met exactly.")] = None,
    total: Annotated[float | None, _text("The matrix's sum, met exactly.", "N")] = None,
    observed: Annotated[
        Path | None, _text("Known pairs: origin, destination, flow. An absent pair is unknown.", "FILE")
    ] = None,
    counts: Annotated[
        str | None, _text("jobs, as in LODES (default in the US), or people, as in a census.", "KIND")
    ] = None,
    external: Annotated[
        bool, typer.Option("--external", help="Add commuters across the edge, as a zone external.")
    ] = False,
    diagonal: Annotated[
        bool, typer.Option(help="Count commuters who stay inside their zone, or not.")
    ] = True,
    intervals: Annotated[bool, typer.Option("--intervals", help="Add an 80% interval: low, high.")] = False,
    integer: Annotated[bool, typer.Option("--integer", help="Round, keeping the totals.")] = False,
    model: Annotated[
        str | None, _text("A fit's folder, or a model's name, instead of the shipped weights.", "FIT")
    ] = None,
    crs: Annotated[str | None, _text("The zones' CRS, if the file lacks it.", "CODE")] = None,
    layer: Annotated[str | None, _text("The zones' layer, if the file has several.", "NAME")] = None,
    county: Annotated[str | None, _text("A county of the store, instead of a file.", "FIPS")] = None,
    dataset: Annotated[str | None, _text("Instead of ODPIPE_DATASET.", "NAME")] = None,
) -> None:
    """Estimate the commuting flows of people who both live and work in the given zones."""
    options = {name: value for name, value in locals().items() if name != "output"}
    from odpipe.generation.request import Request
    from odpipe.generation.steps import input_paths, make_flows
    from odpipe.generation.summary import describe
    from odpipe.io.exports import check_output, write_flows

    for name in ("jobs", "workers"):
        if options.pop(f"no_{name}"):
            if options[name] is not None:
                raise InputError(f"--{name} and --no-{name} contradict each other. Leave out one of them.")
            options[name] = False
    request = Request(**options)
    check_output(output, input_paths(request))
    flows = make_flows(request)
    write_flows(flows, output)
    print(f"Wrote {output}: {describe(flows.label)}")
    if warning := flows.label["warning"]:
        print(f"Warning: {warning}", file=sys.stderr)
