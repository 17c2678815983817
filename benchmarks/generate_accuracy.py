"""Score `odpipe.generate`, with the shipped weights, on the published dataset's counties.

    python benchmarks/generate_accuracy.py [--part validation]

Coverage pools the pairs of all counties.
"""

import argparse
from collections.abc import Iterator, Sequence

import numpy as np
from figures import print_table
from generate_cases import (
    BOTH_TOTALS,
    ORIGIN_TOTALS,
    Case,
    Options,
    county_case,
    published_areas,
    textbook_gravity,
    trained_decay,
)

from odpipe.area import Area
from odpipe.metrics import cpc

LARGE_ZONES = 100
COVERED_ABOVE = (5, 100)


def mean_scores(scores: Sequence[float], cases: Sequence[Case]) -> list[str]:
    """The mean over all counties, and over the large ones."""
    large = [len(case.zones) > LARGE_ZONES for case in cases]
    return [f"{np.mean(scores):.3f}", f"{np.mean(scores, where=large):.3f}"]


def model_cells(cases: Sequence[Case], options: Options) -> list[str]:
    """The mean scores, and then each coverage with the intervals' median width."""
    results = [(case, case.generate(intervals=True, **options)) for case in cases]
    cells = mean_scores([cpc(case.truth, generated["flow"]) for case, generated in results], cases)
    flow, low, high = (
        np.concatenate([generated[column].ravel() for _, generated in results])
        for column in ("flow", "low", "high")
    )
    for above in COVERED_ABOVE:
        covered = np.concatenate([case.covered(generated, above) for case, generated in results])
        width = (f"{np.median(end[flow > above] / flow[flow > above]):.2f}" for end in (low, high))
        cells += [f"{covered.mean():.0%}", " to ".join(width)]
    return cells


def as_points(case: Case, area: Area) -> Case:
    """With each zone's centroid in place of its polygon."""
    return case._replace(zones=case.zones.drop(columns="geometry").assign(lon=area.lon, lat=area.lat))


def rows(areas: Sequence[Area]) -> Iterator[list[str]]:
    described = [county_case(area) for area in areas]
    bare = [case.population_only() for case in described]
    yield ["All features", *model_cells(described, {})]
    yield ["Population and polygons", *model_cells(bare, {})]
    yield ["Population and centroids", *model_cells(list(map(as_points, bare, areas, strict=True)), {})]
    yield ["All features, origin totals", *model_cells(described, ORIGIN_TOTALS)]
    yield ["All features, both totals", *model_cells(described, BOTH_TOTALS)]
    yield ["Population, both totals", *model_cells(bare, BOTH_TOTALS)]
    scores = [cpc(area.known_flows, textbook_gravity(area)) for area in areas]
    yield ["Textbook gravity, from the population", *mean_scores(scores, bare)]
    decay = trained_decay()
    scores = [decay.score(area, area.known_flows) for area in areas]
    yield [f"Doubly constrained gravity ({decay.kind}, {decay.strength:.2f})", *mean_scores(scores, bare)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=["validation", "test"], default="test")
    areas = published_areas(parser.parse_args().part)
    large = sum(len(area) > LARGE_ZONES for area in areas)
    print(f"{len(areas)} counties, {large} of over {LARGE_ZONES} zones\n")
    coverage = [name for above in COVERED_ABOVE for name in (f"Covered, flow > {above}", "Width")]
    print_table("counties", ["Given", "CPC", f"CPC, over {LARGE_ZONES} zones", *coverage], rows(areas))


if __name__ == "__main__":
    main()
