"""Score `odpipe.generate`, with the shipped weights, on the published dataset's counties.

    python benchmarks/generate_accuracy.py [--part validation]

The published dataset must be imported under ODPIPE_DATA. Coverage pools the pairs of all counties.
"""

import argparse

import numpy as np
from generate_cases import (
    BOTH_TOTALS,
    county_case,
    from_population,
    gravity,
    published,
    textbook_decay,
    trained_gravity,
)

from odpipe.metrics import cpc

ROWS = {
    "All features": (False, {}),
    "Population and polygons": (True, {}),
    "All features, origin totals": (False, {"origin_totals": "sent"}),
    "All features, both totals": (False, BOTH_TOTALS),
    "Population, both totals": (True, BOTH_TOTALS),
}


def cpcs(scores, areas):
    large = np.array([len(area) > 100 for area in areas])
    return f"{np.mean(scores):.3f} | {np.mean(scores, where=large):.3f}"


def coverage(cells, least):
    truth, flow, low, high = cells[:, cells[1] > least]
    covered = np.mean((low <= truth) & (truth <= high))
    return f"{covered:.0%} | {np.median(low / flow):.2f} to {np.median(high / flow):.2f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=["validation", "test"], default="test")
    areas = published().areas(parser.parse_args().part)
    cases = [county_case(area) for area in areas]
    print(f"{len(areas)} counties, {sum(len(area) > 100 for area in areas)} of over 100 zones\n")
    print(
        "| Evidence | CPC | CPC, over 100 zones | Covered, flow > 5 | Width | Covered, flow > 100 | Width |"
    )
    print("|---" * 7 + "|")
    for name, (bare, options) in ROWS.items():
        cells = []
        for case in cases:
            found = (case.population_only() if bare else case).generate(intervals=True, **options)
            cells.append(np.stack([case.truth, *found.values()]).reshape(4, -1))
        scores, pooled = [cpc(*county[:2]) for county in cells], np.hstack(cells)
        print(
            f"| {name} | {cpcs(scores, areas)} | {coverage(pooled, 5)} | {coverage(pooled, 100)} |",
            flush=True,
        )
    scores = [cpc(area.flows, from_population(textbook_decay(area), area.population)) for area in areas]
    print(f"| Textbook gravity, from the population | {cpcs(scores, areas)} | | | | |")
    decay, strength = trained_gravity()
    scores = [cpc(area.flows, gravity(area, area.flows, decay, strength)) for area in areas]
    print(f"| Doubly constrained gravity ({decay}, {strength:.2f}) | {cpcs(scores, areas)} | | | | |")


if __name__ == "__main__":
    main()
