"""`odpipe generate`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from odpipe.commands import options
from odpipe.commands.options import text_option
from odpipe.compute.threads import let_idle_threads_sleep

_EVIDENCE = "What you know about the flows"


def generate(
    output: options.Output,
    zones: Annotated[
        Path | None, typer.Argument(help="Polygons or points in any GIS format, or a CSV with lon and lat.")
    ] = None,
    id: options.Id = "zone",
    population: options.Population = None,
    jobs: options.Jobs = None,
    workers: options.Workers = None,
    no_jobs: options.NoJobs = False,
    no_workers: options.NoWorkers = False,
    origin_totals: Annotated[
        str | None, text_option("The column of the matrix's row sums, met exactly.", panel=_EVIDENCE)
    ] = None,
    destination_totals: Annotated[
        str | None, text_option("The column of the matrix's column sums, met exactly.", panel=_EVIDENCE)
    ] = None,
    total: Annotated[float | None, text_option("The matrix's sum, met exactly.", "N", _EVIDENCE)] = None,
    observed: Annotated[
        Path | None,
        text_option("True flows of some pairs, such as the largest. They are kept.", "FILE", _EVIDENCE),
    ] = None,
    observed_kind: Annotated[
        str | None,
        text_option(
            "How those pairs were chosen, if odpipe guesses wrong: largest, within, by-origin, "
            "by-destination or random.",
            "KIND",
            _EVIDENCE,
        ),
    ] = None,
    survey: Annotated[
        Path | None,
        text_option("A row for each respondent: origin, destination, and perhaps weight.", "FILE", _EVIDENCE),
    ] = None,
    district: Annotated[
        str | None, text_option("The column of each zone's district, for --district-flows.", panel=_EVIDENCE)
    ] = None,
    district_flows: Annotated[
        Path | None, text_option("Flows between districts, met exactly.", "FILE", _EVIDENCE)
    ] = None,
    costs: Annotated[
        Path | None,
        text_option(
            "A skim of travel costs in any unit, in place of straight lines.", "FILE[:MATRIX]", _EVIDENCE
        ),
    ] = None,
    mean_cost: Annotated[
        float | None,
        text_option("The mean trip, met exactly, in the skim's unit or else in km.", "X", _EVIDENCE),
    ] = None,
    columns: options.Columns = None,
    counts: options.Counts = None,
    external: options.External = False,
    diagonal: options.Diagonal = True,
    intervals: Annotated[
        bool, typer.Option("--intervals", help="Add the columns low and high, an 80% interval.")
    ] = False,
    integer: Annotated[
        bool, typer.Option("--integer", help="Round to whole numbers, keeping the totals.")
    ] = False,
    model: options.Fit = None,
    crs: options.Crs = None,
    layer: options.Layer = None,
    table: options.Table = None,
    lon: options.Lon = None,
    lat: options.Lat = None,
    county: Annotated[str | None, text_option("A county of the store, instead of a file.", "FIPS")] = None,
    dataset: options.Dataset = None,
) -> None:
    """Estimate the commuting flows of people who both live and work in the given zones."""
    keywords = options.as_keywords(locals())
    let_idle_threads_sleep()
    from odpipe.generation.inputs import input_paths
    from odpipe.generation.request import Request
    from odpipe.generation.steps import make_flows
    from odpipe.generation.summary import describe
    from odpipe.io.exports import check_output, write_flows

    request = Request(**keywords)
    check_output(output, input_paths(request))
    flows = make_flows(request)
    write_flows(flows, output)
    print(f"Wrote {output}: {describe(flows.label)}")
    if warning := flows.label["warning"]:
        print(f"Warning: {warning}", file=sys.stderr)
