"""How much larger the whole country's benchmark is than the published dataset's.

    python benchmarks/national_ratios.py

The published dataset has boundaries for every county, also for those whose features and flows it lacks.
"""

from collections.abc import Mapping

import pyarrow.parquet as pq
from figures import print_table
from generate_cases import published, published_areas

from odpipe.states import STATES
from odpipe.storage.store import Store
from odpipe.tables.split import MIN_ZONES, part_of


def national_tracts() -> dict[str, int]:
    """The number of tracts in each county of the states that would take part."""
    store = Store(published().root)
    counties = [county for state in STATES for county in store.counties("zones", state.fips)]
    tracts = {county: pq.read_metadata(store.path("zones", county)).num_rows for county in counties}
    return {county: count for county, count in tracts.items() if count >= MIN_ZONES}


def sizes(name: str, tracts: Mapping[str, int]) -> list[int]:
    """The training counties, their pairs, and the test counties' pairs."""
    train, test = (
        [n for county, n in tracts.items() if part_of(county) == part] for part in ("train", "test")
    )
    print(f"{name}: the largest test county has {max(test):,} tracts, and {max(test) ** 2:,} pairs")
    return [len(train), sum(n**2 for n in train), sum(n**2 for n in test)]


def main() -> None:
    tracts = {area.id: len(area) for area in published_areas("train") + published_areas("test")}
    labels = ["Training counties", "Their pairs of tracts", "Pairs in the test counties"]
    rows = zip(labels, sizes("Published", tracts), sizes("Whole country", national_tracts()), strict=True)
    print_table(
        "ratios",
        [f"Counties with {MIN_ZONES} tracts or more", "`published`", "Whole country", "Ratio"],
        ([label, f"{part:,}", f"{whole:,}", f"{whole / part:.1f}"] for label, part, whole in rows),
    )


if __name__ == "__main__":
    main()
