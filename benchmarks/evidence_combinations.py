"""Whether more evidence can hurt: `odpipe.generate` with every combination of its kinds.

    ODPIPE_PLACES=FOLDER python benchmarks/evidence_combinations.py [--part validation]

Only the population is given besides. The evidence is the same as in `evidence.py`.
"""

import argparse
from collections import ChainMap
from itertools import product

import numpy as np
from cells import number
from evidence_cases import PLACES, counties, evidence, place
from figures import print_table
from generate_cases import BOTH_TOTALS, Case

from odpipe.area import Floats

# A combination takes one name from each of these, where the empty name stands for no evidence.
CHOICES = (
    ("", "both totals"),
    ("", "survey"),
    ("", "50 or more", "20 largest", "random pairs"),
    ("", "districts"),
    ("", "mean trip"),
)
COMBINATIONS = list(product(*CHOICES))


def all_scores(case: Case, seed: int = 0) -> Floats:
    """The CPC of each of the `COMBINATIONS`."""
    case, kinds = evidence(case, seed)
    kinds |= {"": {}, "both totals": BOTH_TOTALS}
    return np.array([case.score(**ChainMap(*(kinds[name] for name in names))) for names in COMBINATIONS])


def worst_addition(scores: Floats) -> list[str]:
    """Of every way to add one kind of evidence, the one that gains least: what, to what, and the change."""
    by_names = dict(zip(COMBINATIONS, scores, strict=True))
    additions = (
        (added, (*names[:position], "", *names[position + 1 :]), score)
        for names, score in by_names.items()
        for position, added in enumerate(names)
        if added
    )
    change, added, before = min(
        (score - by_names[before], added, before) for added, before, score in additions
    )
    given = ", ".join(filter(None, before)) or "nothing"
    return [added.capitalize(), given.capitalize(), number(change, "+.3f")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=["validation", "test"], default="test")
    cases = counties(parser.parse_args().part)
    in_counties = [all_scores(case.population_only(), seed) for seed, case in enumerate(cases)]
    scores = {f"Mean of the {len(cases)} US counties": np.mean(in_counties, axis=0)}
    scores |= {name: all_scores(place(*source)) for name, source in PLACES.items()}
    print_table(
        "worst additions",
        ["Place", "Worst addition", "Added to", "Change in CPC"],
        ([name, *worst_addition(values)] for name, values in scores.items()),
        labels=3,
    )


if __name__ == "__main__":
    main()
