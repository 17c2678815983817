"""Score `odpipe.generate` on whole places that its weights never saw, beside gravity.

    ODPIPE_PLACES=FOLDER python -m benchmarks.generate_world [PLACE ...]

Run `make weights` first, with the same ODPIPE_DATA. A place that the shipped weights learned from is scored
by the blind fit that left out its country, and any other by the shipped weights. A place with a column
`district` is a sparse survey, and is scored summed to its districts.
"""

import sys
import warnings

import geopandas as gpd
import numpy as np
import pandas as pd

import odpipe
from benchmarks.generate_cases import BOTH_TOTALS, from_population, textbook_decay, trips_km
from odpipe.generation.balancing import balance
from odpipe.io.places import read_place
from odpipe.metrics import cpc
from scripts.weights import FOLDS, blind_folder, listed_places

SIX = (
    "nl-national-2024",
    "no-national-2017",
    "uk-districts-2011",
    "fr-idf-2014",
    "uk-bristol-2011",
    "nz-national-2018",
)
POWERS, DECAYS_PER_KM = np.arange(0.5, 4.1, 0.5), 0.02 * 1.5 ** np.arange(9)
# Tuning gravity on all of Italy takes longer than everything else together.
MOST_ZONES_TO_TUNE = 4000


def with_both(decay, truth):
    return balance(decay + 1e-30, truth.sum(axis=1), truth.sum(axis=0), truth.sum(), tolerance=1e-3)


def generate(zones, model, **options):
    """Each of the result's columns as a matrix."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        flows = odpipe.generate(zones, model=model, **options)
    ends = (flows[end].astype("category").cat for end in ("origin", "destination"))
    pairs = tuple(
        pd.Index(zones["zone"]).get_indexer(end.categories).astype(np.int32)[end.codes] for end in ends
    )
    matrices = np.zeros((len(flows.columns) - 2, len(zones), len(zones)), dtype=np.float32)
    for matrix, column in zip(matrices, flows.columns[2:], strict=True):
        matrix[pairs] = flows[column]
    return matrices


def scorer(truth, zones):
    """Gives a matrix's CPC with the diagonal and without it."""
    member = pd.get_dummies(zones["district"]).to_numpy(float) if "district" in zones else None

    def score(flows):
        pair = [m if member is None else member.T @ m @ member for m in (truth, flows)]
        common, total = np.minimum(*pair), pair[0] + pair[1]
        return cpc(*pair), 2 * (common.sum() - common.trace()) / (total.sum() - total.trace())

    return score


def measure(place):
    area = read_place(place)
    truth = area.known_flows.astype(float)
    zones = gpd.read_parquet(place.zones_file).set_index("zone").loc[list(area.zones)].reset_index()
    zones = zones.fillna({"population": 0}).assign(sent=truth.sum(axis=1), received=truth.sum(axis=0))
    model = next((blind_folder(fold) for fold in FOLDS if place.group in fold), None)
    score, people, row = scorer(truth, zones), zones["population"].to_numpy(float), {}
    for setting, totals in (("population", {}), ("both", BOTH_TOTALS)):
        # Without Rhode Island, there are no small US zones to measure intervals on.
        flow, *ends = generate(
            zones, model, jobs=False, workers=False, intervals=place.group != "us", **totals
        )
        gravity = (
            with_both(textbook_decay(area), truth)
            if totals
            else from_population(textbook_decay(area), people)
        )
        row[setting], row[f"{setting} off"] = score(flow)
        row[f"{setting} textbook"], row[f"{setting} textbook off"] = score(gravity)
        if ends:
            large = flow > max(5, 2 * place.smallest_flow)
            row[f"{setting} covered"] = np.mean(((ends[0] <= truth) & (truth <= ends[1]))[large])
        if not totals:
            row["population total"] = flow.sum(dtype=float) / truth.sum() - 1
            row["jobs in empty zones"] = flow[:, people == 0].sum() / flow.sum()
    if len(area) <= MOST_ZONES_TO_TUNE:
        trips = np.maximum(trips_km(area), 0.01)
        decays = (
            trips**-value if power else np.exp(-value * trips)
            for power, values in ((True, POWERS), (False, DECAYS_PER_KM))
            for value in values
        )
        row["both tuned"], row["both tuned off"] = max(score(with_both(decay, truth)) for decay in decays)
    if {"workers", "jobs"} <= set(zones):
        (flow,) = generate(zones, model, workers="workers", jobs="jobs")
        row["counts"], row["counts total"] = score(flow)[0], flow.sum(dtype=float) / truth.sum() - 1
    return row


def main():
    chosen = [place for place in listed_places() if place.name in sys.argv[1:] or not sys.argv[1:]]
    table = pd.DataFrame({place.name: measure(place) for place in chosen}).T
    if set(SIX) <= set(table.index):
        table.loc["mean of six"] = table.loc[list(SIX)].mean()
    print(table.round(3).to_csv(index_label="place"))


if __name__ == "__main__":
    main()
