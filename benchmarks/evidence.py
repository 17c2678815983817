"""What each kind of evidence adds to `odpipe.generate`, beside a simple way to use it.

    ODPIPE_PLACES=FOLDER python benchmarks/evidence.py [--part validation]

Evidence is drawn from the true flows, with fixed seeds.
"""

import argparse
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from cells import number
from evidence_cases import PLACES, counties, evidence, place, simple_estimate, skims
from figures import print_table
from generate_cases import BOTH_TOTALS, Case

from odpipe.metrics import cpc

COUNTY_ROWS = {
    "nothing": "Nothing",
    "survey": "A 2% survey",
    "unweighted survey": "The same without weights",
    "50 or more": "All flows of 50 or more",
    "20 largest": "The 20 largest flows",
    "random pairs": "A random 5% of the pairs",
    "districts": "Flows between 6 districts",
    "mean trip": "The mean trip",
}
PLACE_COLUMNS = {
    "nothing": "Nothing",
    "survey": "A 2% survey",
    "50 or more": "50 or more",
    "20 largest": "20 largest",
    "random pairs": "Random pairs",
    "districts": "Districts",
    "mean trip": "Mean trip",
}
SKIM_PLACE = "ca-toronto-2016"
SKIM_REGIONS = {"Toronto": "1", "York": "3", "Peel": "4", "Hamilton": "6"}


def each_alone(case: Case, seed: int = 0) -> pd.DataFrame:
    """By the kind of evidence: the `cpc`, that of the `simple` estimator, and the total's relative error."""
    case, kinds = evidence(case, seed)
    alone, rows = case.generate()["flow"], {}
    for name, options in {"nothing": {}, **kinds}.items():
        flows, simple = case.generate(**options)["flow"], simple_estimate(case, alone, options)
        rows[name] = {
            "cpc": cpc(case.truth, flows),
            "simple": np.nan if simple is None else cpc(case.truth, simple),
            "total_error": flows.sum() / case.truth.sum() - 1,
        }
    return pd.DataFrame.from_dict(rows, orient="index")


def each_with_totals(case: Case, seed: int) -> dict[str, float]:
    """The CPC of each kind of evidence on top of both totals."""
    case, kinds = evidence(case, seed)
    return {name: case.score(**BOTH_TOTALS, **options) for name, options in {"nothing": {}, **kinds}.items()}


def county_cells(cases: Sequence[Case]) -> dict[str, list[str]]:
    """The means of `each_alone`, with the total's error taken without its sign."""
    means = pd.concat(each_alone(case, seed).abs() for seed, case in enumerate(cases)).groupby(level=0).mean()
    return {
        name: [number(row["cpc"]), number(row["simple"]), number(row["total_error"], ".0%")]
        for name, row in means.iterrows()
    }


def print_counties(cases: Sequence[Case]) -> None:
    print(f"{len(cases)} counties\n")
    described, bare = county_cells(cases), county_cells([case.population_only() for case in cases])
    with_totals = pd.DataFrame(each_with_totals(case, seed) for seed, case in enumerate(cases)).mean()
    beside = ["Simple estimator", "Total off by"]
    print_table(
        "counties",
        ["Given", "All features", *beside, "Population only", *beside, "All features, both totals"],
        (
            [label, *described[name], *bare[name], number(with_totals[name])]
            for name, label in COUNTY_ROWS.items()
        ),
    )


def place_rows() -> Iterator[list[str]]:
    for name, source in PLACES.items():
        scores = each_alone(place(*source))
        error = scores["total_error"]["50 or more"]
        print(f"{name}: with flows of 50 or more, the total is off by {error:+.0%}")
        cells = (
            number(row["cpc"]) + ("" if np.isnan(row["simple"]) else f" ({number(row['simple'])})")
            for _, row in scores.loc[list(PLACE_COLUMNS)].iterrows()
        )
        yield [name, *cells]


def skim_rows() -> Iterator[list[str]]:
    for name, region in SKIM_REGIONS.items():
        case, tables = skims(SKIM_PLACE, place(SKIM_PLACE, region))
        scores = (case.score(costs=costs, **totals) for totals in ({}, BOTH_TOTALS) for costs in tables)
        yield [f"{name}, {len(case.zones)} zones", *map(number, scores)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=["validation", "test"], default="test")
    print_counties(counties(parser.parse_args().part))
    print_table("places", ["Place", *PLACE_COLUMNS.values()], place_rows())
    header = ["Region", "Straight lines", "Car minutes", "Both totals: straight lines", "Car minutes"]
    print_table("skim", header, skim_rows())


if __name__ == "__main__":
    main()
