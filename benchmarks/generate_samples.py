"""Score `odpipe.generate` on real flows from outside the benchmark, beside doubly constrained gravity.

    python benchmarks/generate_samples.py SAMPLES

SAMPLES is the folder of real sample files. The published dataset must be imported under ODPIPE_DATA.
Gravity gets both true totals. Its decay is tuned on training counties, and once more on the very flows that
it is scored against, which no user could do. Coverage is that of the 80% interval with both totals, among
flows predicted above 5.
"""

import argparse
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
from generate_cases import (
    BOTH_TOTALS,
    Case,
    as_matrix,
    county_case,
    gravity,
    polygons,
    published,
    trained_gravity,
    tune_gravity,
)

import odpipe
from odpipe.features import FEATURE_NAMES
from odpipe.io.zones import read_zones
from odpipe.metrics import cpc


def pennsylvania(samples, parts=("validation", "test")):
    """Counties with a column `jobs`: all jobs of each tract, wherever their holders live."""
    blocks = pd.read_csv(samples / "lodes/pa_wac_S000_JT00_2015.csv.gz", usecols=[0, 1], dtype={0: str})
    jobs = blocks.groupby(blocks["w_geocode"].str[:11])["C000"].sum()
    cases = [county_case(area) for part in parts for area in published().areas(part) if area.id[:2] == "42"]
    return [
        case._replace(zones=case.zones.assign(jobs=case.zones["zone"].map(jobs).fillna(0))) for case in cases
    ]


def seattle(samples):
    """Tracts of several counties, none of which the shipped weights were trained on."""
    arrays = np.load(samples / "cities_2015/seattle_2015.npz")
    ids = arrays["geoid"].astype(str)
    tables = [
        polygons(county).join(odpipe.load_area(county, "published").zone_table()[list(FEATURE_NAMES)])
        for county in sorted({zone[:5] for zone in ids})
    ]
    zones = pd.concat(tables, ignore_index=True)
    zones = zones[zones["zone"].isin(ids)]
    order = pd.Index(ids).get_indexer(zones["zone"])
    return [Case.of(zones, arrays["od"][np.ix_(order, order)].astype(float))]


def kansas(samples):
    zones = pd.read_csv(samples / "kansas_2000/zones.csv", dtype={"fips": str}).rename(
        columns={"fips": "zone"}
    )
    truth = pd.read_csv(samples / "kansas_2000/od_matrix.csv", index_col=0).to_numpy(float)
    return [Case.of(zones, truth, diagonal=False, counts="people")]


def new_york(samples):
    zones = gpd.read_file(samples / "ny_counties_2011/NY_counties_2011.geojson")
    zones = zones.rename(columns={"tile_id": "zone"}).sort_values("zone")
    flows = pd.read_csv(
        samples / "ny_counties_2011/NY_commuting_flows_2011.csv", dtype={"origin": str, "destination": str}
    )
    return [Case.of(zones, as_matrix(flows, zones["zone"]), counts="people")]


def mean_cpc(cases, **options):
    return np.mean([cpc(case.truth, case.generate(**options)["flow"]) for case in cases])


def row(name, cases):
    diagonal, pairs = cases[0].diagonal, [(read_zones(case.zones).area(), case.truth) for case in cases]
    scores = [
        mean_cpc(cases, jobs=False),
        mean_cpc(cases, jobs="jobs") if "jobs" in cases[0].zones else None,
        mean_cpc(cases, origin_totals="sent", jobs=False),
        mean_cpc(cases, **BOTH_TOTALS),
        *(
            np.mean([cpc(truth, gravity(area, truth, *decay, diagonal)) for area, truth in pairs])
            for decay in (trained_gravity(), tune_gravity(pairs, diagonal))
        ),
    ]
    found = [(case.truth, case.generate(intervals=True, **BOTH_TOTALS)) for case in cases]
    covered = [((f["low"] <= truth) & (truth <= f["high"]))[f["flow"] > 5] for truth, f in found]
    scores.append(np.concatenate(covered).mean())
    size = f"{len(cases)} counties" if len(cases) > 1 else f"{len(cases[0].zones)} zones"
    print(f"| {name}, {size} | {' | '.join('' if s is None else f'{s:.3f}' for s in scores)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samples", type=Path)
    samples = parser.parse_args().samples
    print("| CPC | No totals | `--jobs` | Origin totals | Both totals | Gravity | Tuned gravity | Covered |")
    print("|---" * 8 + "|")
    row("Pennsylvania", pennsylvania(samples))
    row("Seattle region", seattle(samples))
    row("Kansas counties", kansas(samples))
    row("New York counties", new_york(samples))


if __name__ == "__main__":
    main()
