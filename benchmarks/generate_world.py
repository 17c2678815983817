"""Score `odpipe.generate` on whole places that its weights never saw, beside gravity.

    ODPIPE_PLACES=FOLDER python benchmarks/generate_world.py [PLACE ...]

Run `make weights` first, with the same ODPIPE_DATA. A place that the shipped weights learned from is scored
by the blind fit that left out its country, and any other by the shipped weights. A place with a column
`district` is a sparse survey, and is scored summed to its districts.
"""

import argparse
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import geopandas as gpd
import numpy as np
import pandas as pd
from blind_fits import blind_fit, places
from cells import number
from figures import print_table
from generate_cases import (
    BOTH_TOTALS,
    TINY,
    Case,
    doubly_constrained,
    textbook_decay,
    textbook_gravity,
    trips_km,
)

from odpipe.area import Area, Floats
from odpipe.io.places import Place, read_place
from odpipe.metrics import cpc

HEADLINE = (
    "nl-national-2024",
    "no-national-2017",
    "uk-districts-2011",
    "fr-idf-2014",
    "uk-bristol-2011",
    "nz-national-2018",
)
# The places of these countries helped to choose the model's design.
DESIGNED_ON = ("br", "ca", "cl", "de", "it")
METHODS = {
    "population": "Population only",
    "population gravity": "Textbook gravity",
    "totals": "Both totals",
    "totals gravity": "Textbook gravity",
    "tuned gravity": "Tuned gravity",
}
ERRORS = {
    "population error": ("Total, population only", "+.0%"),
    "counts error": ("Total, workers and jobs", "+.0%"),
    "population covered": ("Covered, population only", ".0%"),
    "totals covered": ("Covered, both totals", ".0%"),
}
POWERS, DECAYS_PER_KM = np.arange(0.5, 4.1, 0.5), 0.02 * 1.5 ** np.arange(9)
# Tuning gravity on all of Italy takes longer than everything else together.
MOST_ZONES_TO_TUNE = 4000
GRAVITY_TOLERANCE = 1e-3


class Score(NamedTuple):
    """CPC with the diagonal, and without it."""

    whole: float
    between: float


def score(case: Case, flows: Floats) -> Score:
    truth = case.truth
    if "district" in case.zones:
        member = pd.get_dummies(case.zones["district"]).to_numpy(float)
        truth, flows = (member.T @ matrix @ member for matrix in (truth, flows))
    between = ~np.eye(len(truth), dtype=bool)
    return Score(cpc(truth, flows), cpc(truth[between], flows[between]))


def gravity_scores(case: Case, area: Area) -> dict[str, Score]:
    def with_totals(decay: Floats) -> Score:
        return score(case, doubly_constrained(decay + TINY, case.truth, GRAVITY_TOLERANCE))

    scores = {
        "population gravity": score(case, textbook_gravity(area)),
        "totals gravity": with_totals(textbook_decay(area)),
    }
    if len(area) <= MOST_ZONES_TO_TUNE:
        trips = np.maximum(trips_km(area), 0.01)
        scores["tuned gravity"] = max(
            *(with_totals(trips**-power) for power in POWERS),
            *(with_totals(np.exp(-per_km * trips)) for per_km in DECAYS_PER_KM),
        )
    return scores


def measure(place: Place) -> dict[str, float]:
    """The place's `ERRORS`, and both parts of the `Score` of each of the `METHODS`."""
    area, model = read_place(place), blind_fit(place.group)
    zones = gpd.read_parquet(place.zones_file).set_index("zone").loc[list(area.zones)].reset_index()
    case = Case.of(zones.fillna({"population": 0}), area.known_flows.astype(float))
    scores, errors = gravity_scores(case, area), {}
    # Without Rhode Island, there are no small US zones to measure intervals on.
    intervals = place.group != "us"
    for given, totals in {"population": {}, "totals": BOTH_TOTALS}.items():
        generated = case.generate(model=model, jobs=False, workers=False, intervals=intervals, **totals)
        scores[given] = score(case, generated["flow"])
        errors[f"{given} error"] = generated["flow"].sum() / case.truth.sum() - 1
        if intervals:
            errors[f"{given} covered"] = case.covered(generated, max(5, 2 * place.smallest_flow)).mean()
    uninhabited = case.zones["population"] == 0
    facts = f"{case.zones['received'][uninhabited].sum() / case.truth.sum():.0%} work where nobody lives"
    if {"workers", "jobs"} <= set(zones):
        flows = case.generate(model=model, workers="workers", jobs="jobs")["flow"]
        errors["counts error"] = flows.sum() / case.truth.sum() - 1
        facts += f", and they are {case.truth.sum() / zones['workers'].sum():.0%} of its workers"
    print(f"{place.name}, {len(area)} zones: of its listed commuters, {facts}", flush=True)
    return errors | {
        f"{method} {part}": value for method, one in scores.items() for part, value in one._asdict().items()
    }


def label(place: Place) -> str:
    return f"`{place.name}`" + " †" * (place.group in DESIGNED_ON)


def cpc_rows(table: pd.DataFrame, listed: Mapping[str, Place], part: str) -> Iterator[list[str]]:
    scores = table.reindex(columns=[f"{method} {part}" for method in METHODS])
    for name, row in scores.iterrows():
        yield [label(listed[name]), *map(number, row)]
        if name == HEADLINE[-1] and set(HEADLINE) <= set(table.index):
            yield ["**Mean of these six**", *map(number, scores.loc[list(HEADLINE)].mean())]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("places", nargs="*", metavar="PLACE", help="By default, all")
    chosen, listed = parser.parse_args().places, places()
    others = sorted(listed.keys() - HEADLINE, key=lambda name: (listed[name].group in DESIGNED_ON, name))
    names = chosen or [*(name for name in HEADLINE if name in listed), *others]
    table = pd.DataFrame([measure(listed[name]) for name in names], index=names)
    print_table("places", ["Place", *METHODS.values()], cpc_rows(table, listed, "whole"))
    print_table(
        "off the diagonal", ["Off the diagonal", *METHODS.values()], cpc_rows(table, listed, "between")
    )
    print_table(
        "totals and intervals",
        ["Place", *(title for title, _ in ERRORS.values())],
        (
            [label(listed[name]), *(number(row.get(key, np.nan), spec) for key, (_, spec) in ERRORS.items())]
            for name, row in table.iterrows()
        ),
    )


if __name__ == "__main__":
    main()
