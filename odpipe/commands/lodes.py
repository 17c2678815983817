"""`odpipe lodes`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from odpipe.commands.options import FLOWS_FILE, Crs, Id, Layer, text_option
from odpipe.errors import InputError


def lodes(
    zones: Annotated[Path | None, typer.Argument(help="Polygons in any GIS format, in any states.")] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help=FLOWS_FILE)] = None,
    area: Annotated[
        list[str] | None,
        text_option("Instead of a file: counties (44007), states (RI) or cbsa:39300.", "CODES"),
    ] = None,
    level: Annotated[
        str | None,
        text_option("The area's zones: block, block_group, tract (default), place or county.", "NAME"),
    ] = None,
    year: Annotated[
        str | None, text_option("A year from 2002 on, or latest. Default: ODPIPE_YEAR.", "N")
    ] = None,
    job_type: Annotated[
        str | None,
        text_option(
            "JT00 for all jobs, JT01 for primary ones, up to JT05. Default: ODPIPE_JOB_TYPE.", "CODE"
        ),
    ] = None,
    external: Annotated[
        str | None, text_option("Add commuters across the edge: as one zone, or by state or county.", "KIND")
    ] = None,
    segments: Annotated[
        bool, typer.Option("--segments", help="Add nine columns by age, earnings and industry.")
    ] = False,
    zones_output: Annotated[
        Path | None, text_option("Write the zones with their workers and jobs, beside -o or alone.", "FILE")
    ] = None,
    id: Id = "zone",
    crs: Crs = None,
    layer: Layer = None,
    dataset: Annotated[
        str | None, text_option("Give sample for a synthetic state that needs no network.", "NAME")
    ] = None,
) -> None:
    """Sum the observed home-to-work flows of LODES on any zones in the United States."""
    options = dict(locals())
    if output is None and zones_output is None:
        raise InputError("Name a file for the flows with -o, or one for the zones with --zones-output.")
    from odpipe.observed.request import Request
    from odpipe.observed.steps import observe
    from odpipe.observed.summary import describe, describe_zones

    label = observe(Request(**options)).label
    if output:
        print(f"Wrote {output}: {describe(label)}")
    if zones_output:
        print(f"Wrote {zones_output}: {describe_zones(label)}")
    for warning in label["warnings"]:
        print(f"Warning: {warning}", file=sys.stderr)
