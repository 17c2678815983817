"""What points of interest add to the population in `odpipe.generate`.

    python benchmarks/zones_pois.py [--part validation]

The scores are means over the published dataset's counties.
"""

import argparse
from collections.abc import Sequence

import numpy as np
from figures import print_table
from generate_cases import ORIGIN_TOTALS, Case, county_case, published_areas, textbook_gravity

from odpipe.features import POI_NAMES
from odpipe.metrics import cpc


def with_pois_only(case: Case) -> Case:
    return case._replace(zones=case.population_only().zones.join(case.zones[list(POI_NAMES)]))


def mean_scores(cases: Sequence[Case]) -> list[str]:
    """Without totals, and with those of the origins."""
    return [f"{np.mean([case.score(**totals) for case in cases]):.3f}" for totals in ({}, ORIGIN_TOTALS)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=["validation", "test"], default="test")
    areas = published_areas(parser.parse_args().part)
    cases = [county_case(area) for area in areas]
    gravity = np.mean([cpc(area.known_flows, textbook_gravity(area)) for area in areas])
    print(f"{len(areas)} counties\n")
    rows = [
        ["Population", *mean_scores([case.population_only() for case in cases])],
        ["Population and POIs", *mean_scores([with_pois_only(case) for case in cases])],
        ["Textbook gravity, from the population", f"{gravity:.3f}"],
    ]
    print_table("points of interest", ["Given", "Without totals", "With origin totals"], rows)


if __name__ == "__main__":
    main()
