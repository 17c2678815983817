"""`odpipe.generate`."""

import os
import warnings

import pandas as pd

from odpipe.area import Area
from odpipe.generation.request import Request
from odpipe.generation.steps import make_flows
from odpipe.io.flows import Columns, FlowSource
from odpipe.io.sources import TableSource
from odpipe.io.zones import ZoneSource


def generate(
    zones: ZoneSource | Area | None = None,
    *,
    id: str = "zone",
    population: str | None = None,
    jobs: str | bool | None = None,
    workers: str | bool | None = None,
    origin_totals: str | None = None,
    destination_totals: str | None = None,
    total: float | None = None,
    observed: FlowSource | None = None,
    observed_kind: str | None = None,
    survey: FlowSource | None = None,
    district: str | None = None,
    district_flows: FlowSource | None = None,
    costs: TableSource | None = None,
    mean_cost: float | None = None,
    columns: Columns = None,
    counts: str | None = None,
    external: bool = False,
    diagonal: bool = True,
    intervals: bool = False,
    integer: bool = False,
    model: str | os.PathLike[str] | None = None,
    crs: str | None = None,
    layer: str | None = None,
    table: TableSource | None = None,
    lon: str | None = None,
    lat: str | None = None,
    county: str | int | None = None,
    dataset: str | None = None,
) -> pd.DataFrame:
    """Estimate the commuting flows of people who both live and work in `zones`.

    Args:
        zones: A GeoDataFrame, a DataFrame with `lon` and `lat`, a file of either, or an `Area`.
        id: The column of zone ids.
        population: The column of residents; by default `population`. Columns with the names of
            `odpipe.features.FEATURE_NAMES` are used too.
        jobs, workers: Columns of all jobs and all employed residents. The model decides how many of them
            cross the area's edge. By default the columns `jobs` and `workers`, if present; False uses none.
        origin_totals, destination_totals: Columns of the matrix's own row and column sums, met exactly.
        total: The sum of the matrix, met exactly.
        observed: A table of true flows, such as the largest. They are kept, and correct the others.
        observed_kind: How its pairs were chosen, instead of the kind that they look like: `largest`,
            `within`, `by-origin`, `by-destination` or `random`.
        survey: A row for each respondent: `origin`, `destination`, and perhaps `weight`.
        district, district_flows: The column of each zone's district, by default `district`, and a table of
            the flows between districts, met exactly.
        costs: A skim in any unit, in place of straight lines: a table or `FILE[:MATRIX]`.
        mean_cost: The mean trip, met exactly, in the unit of `costs` or else in km.
        columns: The origin, destination and flow columns of these tables, if their names are unusual. The
            skim shares the first two, and the third is its cost if no other table has these columns.
        counts: `jobs`, as in LODES, or `people`, as in a census. By default jobs in the US, people elsewhere.
        external: Add the commuters across the edge, as a zone `external`. This needs workers and jobs.
        diagonal: False if commuters who stay inside their zone are not counted.
        intervals: Add `low` and `high`, an 80% interval.
        integer: Round to whole numbers, keeping the totals.
        model: A fit's folder, or a model's name for its newest fit; by default the shipped weights.
        crs, layer: The CRS, if the zones lack theirs, and the layer, if the file has several.
        table: More columns of the zones, joined on the id.
        lon, lat: The columns of the coordinates, if their names are unusual.
        county, dataset: A county of the store, instead of `zones`.

    Returns:
        `origin` (home), `destination` (work) and `flow`, for the pairs that are not 0. `attrs` tells
        which columns and which model were used, and has `figures` to check and the error on `similar` places.
    """
    flows = make_flows(Request(**locals()))
    if warning := flows.label["warning"]:
        warnings.warn(warning, stacklevel=2)
    return flows.frame()
