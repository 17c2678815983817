"""`odpipe.scenario`."""

import os

import pandas as pd

from odpipe.generation.scenarios.steps import Scenario, make_scenario
from odpipe.io.flows import FlowSource
from odpipe.io.pairs import Columns
from odpipe.io.sources import TableSource
from odpipe.io.zones import ZoneSource


def scenario(
    base: ZoneSource,
    future: ZoneSource,
    *,
    base_flows: FlowSource | None = None,
    columns: Columns = None,
    costs: TableSource | None = None,
    future_costs: TableSource | None = None,
    id: str = "zone",
    population: str | None = None,
    jobs: str | bool | None = None,
    workers: str | bool | None = None,
    origin_totals: str | None = None,
    destination_totals: str | None = None,
    counts: str | None = None,
    external: bool = False,
    diagonal: bool = True,
    model: str | os.PathLike[str] | None = None,
    crs: str | None = None,
    layer: str | None = None,
    future_layer: str | None = None,
    table: TableSource | None = None,
    future_table: TableSource | None = None,
    lon: str | None = None,
    lat: str | None = None,
) -> pd.DataFrame:
    """Pivot a base matrix to new residents, workers, jobs, zones or costs.

    Args:
        base, future: The zones now and then, as for `odpipe.generate`. A zone keeps its id.
        base_flows: Today's matrix, in which an absent pair is 0. By default it is generated.
        columns: The origin, destination and flow columns of `base_flows`, if their names are unusual. The
            skims share the first two, and the third is their cost if `base_flows` lack these columns.
        costs, future_costs: Skims in one unit. Without `future_costs`, `costs` serves both.
        future_layer, future_table: The future's own, if they are not `layer` and `table`.
        external: Add the commuters across the edge. Base flows with external zones always keep them.

    The other options are those of `odpipe.generate`, and serve both sets of zones.

    Returns:
        `origin` (home), `destination` (work), `base`, `flow` and `change`, for the pairs with commuters in
        either. `attrs` has the `figures` of both, and the zones with the largest `changes`.
    """
    return make_scenario(Scenario.of(**locals())).frame()
