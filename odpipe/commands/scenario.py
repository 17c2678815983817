"""`odpipe scenario`."""

from pathlib import Path
from typing import Annotated

import typer

from odpipe.commands import options
from odpipe.commands.options import READING, text_option
from odpipe.compute.threads import let_idle_threads_sleep


def scenario(
    base: Annotated[Path, typer.Argument(help="The zones of today.")],
    future: Annotated[Path, typer.Argument(help="The zones of the plan. A zone keeps its id.")],
    output: options.Output,
    base_flows: Annotated[
        Path | None, text_option("Today's matrix. By default it is generated.", "FILE")
    ] = None,
    columns: options.Columns = None,
    costs: Annotated[
        Path | None, text_option("Today's skim of travel costs, in any unit.", "FILE[:MATRIX]")
    ] = None,
    future_costs: Annotated[
        Path | None, text_option("The plan's skim, in that unit.", "FILE[:MATRIX]")
    ] = None,
    id: options.Id = "zone",
    population: options.Population = None,
    jobs: options.Jobs = None,
    workers: options.Workers = None,
    no_jobs: options.NoJobs = False,
    no_workers: options.NoWorkers = False,
    origin_totals: Annotated[
        str | None, text_option("The column of each matrix's row sums, met exactly.")
    ] = None,
    destination_totals: Annotated[
        str | None, text_option("The column of each matrix's column sums, met exactly.")
    ] = None,
    counts: options.Counts = None,
    external: options.External = False,
    diagonal: options.Diagonal = True,
    model: options.Fit = None,
    crs: options.Crs = None,
    layer: options.Layer = None,
    future_layer: Annotated[
        str | None, text_option("The plan's layer, if it is not --layer.", "NAME", READING)
    ] = None,
    table: options.Table = None,
    future_table: Annotated[
        Path | None, text_option("The plan's table, if it is not --table.", "FILE", READING)
    ] = None,
    lon: options.Lon = None,
    lat: options.Lat = None,
) -> None:
    """Show how commuting changes with new residents, jobs, zones or costs."""
    keywords = options.as_keywords(locals())
    let_idle_threads_sleep()
    from odpipe.generation.scenarios.steps import Scenario, make_scenario
    from odpipe.generation.scenarios.summary import describe
    from odpipe.io.exports import check_output, write_flows

    plan = Scenario.of(**keywords)
    check_output(output, plan.input_paths())
    flows = make_scenario(plan)
    write_flows(flows, output)
    print(f"Wrote {output}.\n{describe(flows.label)}")
