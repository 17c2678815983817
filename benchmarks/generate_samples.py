"""Score `odpipe.generate` on real flows from outside the benchmark, beside doubly constrained gravity.

    python benchmarks/generate_samples.py SAMPLES

SAMPLES is the folder of real sample files.
Gravity gets both true totals. Its decay is tuned on training counties, and once more on the very flows that
it is scored against, which no user could do. Coverage is that of the 80% interval with both totals, among
flows predicted above 5.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
from cells import number
from figures import print_table
from generate_cases import (
    BOTH_TOTALS,
    ORIGIN_TOTALS,
    Case,
    as_matrix,
    county_case,
    polygons,
    published_areas,
    trained_decay,
    tuned_decay,
)

import odpipe
from odpipe.features import FEATURE_NAMES
from odpipe.io.zones import read_zones
from odpipe.metrics import cpc


def pennsylvania(samples: Path) -> list[Case]:
    """Counties with a column `jobs`: all jobs of each tract, wherever their holders live."""
    blocks = pd.read_csv(samples / "lodes/pa_wac_S000_JT00_2015.csv.gz", usecols=[0, 1], dtype={0: str})
    jobs = blocks.groupby(blocks["w_geocode"].str[:11])["C000"].sum()
    areas = published_areas("validation") + published_areas("test")
    cases = [county_case(area) for area in areas if area.id.startswith("42")]
    return [
        case._replace(zones=case.zones.assign(jobs=case.zones["zone"].map(jobs).fillna(0))) for case in cases
    ]


def seattle(samples: Path) -> list[Case]:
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


def kansas(samples: Path) -> list[Case]:
    """Counties as points. The source has no flows inside a county."""
    zones = pd.read_csv(samples / "kansas_2000/zones.csv", dtype={"fips": str}).rename(
        columns={"fips": "zone"}
    )
    truth = pd.read_csv(samples / "kansas_2000/od_matrix.csv", index_col=0).to_numpy(float)
    return [Case.of(zones, truth, diagonal=False, counts="people")]


def new_york(samples: Path) -> list[Case]:
    """The counties of the state, as polygons."""
    zones = gpd.read_file(samples / "ny_counties_2011/NY_counties_2011.geojson")
    zones = zones.rename(columns={"tile_id": "zone"}).sort_values("zone")
    flows = pd.read_csv(
        samples / "ny_counties_2011/NY_commuting_flows_2011.csv", dtype={"origin": str, "destination": str}
    )
    return [Case.of(zones, as_matrix(flows, zones["zone"]), counts="people")]


PLACES = {
    "Pennsylvania": pennsylvania,
    "Seattle region": seattle,
    "Kansas counties": kansas,
    "New York counties": new_york,
}


def row(name: str, cases: Sequence[Case]) -> list[str]:
    def mean_score(**options: Any) -> float:
        return float(np.mean([case.score(**options) for case in cases]))

    diagonal, examples = cases[0].diagonal, [(read_zones(case.zones).area(), case.truth) for case in cases]
    with_totals = [(case, case.generate(intervals=True, **BOTH_TOTALS)) for case in cases]
    scores = [
        mean_score(jobs=False),
        mean_score(jobs="jobs") if "jobs" in cases[0].zones else np.nan,
        mean_score(jobs=False, **ORIGIN_TOTALS),
        np.mean([cpc(case.truth, generated["flow"]) for case, generated in with_totals]),
        *(
            np.mean([decay.score(*example, diagonal) for example in examples])
            for decay in (trained_decay(), tuned_decay(examples, diagonal))
        ),
    ]
    covered = np.concatenate([case.covered(generated, above=5) for case, generated in with_totals])
    size = f"{len(cases)} counties" if len(cases) > 1 else f"{len(cases[0].zones)} zones"
    return [f"{name}, {size}", *map(number, scores), f"{covered.mean():.0%}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samples", type=Path)
    samples = parser.parse_args().samples
    print_table(
        "samples",
        [
            "CPC",
            "No totals",
            "`--jobs`",
            "Origin totals",
            "Both totals",
            "Gravity",
            "Tuned gravity",
            "Covered",
        ],
        (row(name, read(samples)) for name, read in PLACES.items()),
    )


if __name__ == "__main__":
    main()
