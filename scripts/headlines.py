"""Print the README's tables, which repeat figures of the results and accuracy pages.

python scripts/write_tables.py -m scripts.headlines
"""

from collections.abc import Iterator

from benchmarks.figures import print_table
from scripts.write_tables import ROOT, marked_tables

MODELS = {
    "odnet": "`odnet`, our own",
    "wedan": "WeDAN, a diffusion model",
    "gbrt": "Boosted trees",
    "gm_e": "Gravity, with exponential decay",
    "offset": "Our learners' offset, with no learning",
}
# Each column of the README, with the section and the column of the results page that it repeats.
BENCHMARK = {
    "In the paper": ("The paper's protocol", "Paper's CPC"),
    "Under the paper's protocol": ("The paper's protocol", "CPC"),
    "Under ours": ("Diagonal kept", "CPC"),
    "Ours, on the long schedule": ("Equal effort", "CPC"),
    "Ours, given each zone's totals": ("Tracks", "All features and both totals"),
}
PLACES = {
    "Mean of these six": "Six places in five other countries",
    "ch-national-2020": "Switzerland",
    "us-rhodeisland-grid2km-2019": "Rhode Island on a 2 km grid",
}


def table_rows(text: str) -> dict[str, list[str]]:
    """The cells of the one table in `text`, without markup, by the first of each row. The header is first."""
    lines = (line.replace("**", "").replace("`", "") for line in text.splitlines() if line.startswith("|"))
    rows = ([cell.strip() for cell in line[1:-1].split("|")] for line in lines)
    return {label: cells for label, *cells in rows}


def benchmark_rows() -> Iterator[list[str]]:
    page = (ROOT / "docs" / "results.md").read_text(encoding="utf-8")
    sections = {section.partition("\n")[0]: table_rows(section) for section in page.split("\n## ")}
    columns = [(sections[title], sections[title]["Model"].index(name)) for title, name in BENCHMARK.values()]
    for model, label in MODELS.items():
        yield [label, *(rows[model][column] if model in rows else "" for rows, column in columns)]


def generator_rows() -> Iterator[list[str]]:
    tables = marked_tables((ROOT / "docs" / "accuracy.md").read_text(encoding="utf-8"))
    counties = table_rows(tables["benchmarks/generate_accuracy.py: counties"])
    given = ("Population and polygons", "Textbook gravity", "Population, both totals", "Doubly constrained")
    cpc = (cells[0] for start in given for label, cells in counties.items() if label.startswith(start))
    yield ["US test counties", *cpc]
    places = table_rows(tables["benchmarks/generate_world.py: places"])
    for place, label in PLACES.items():
        yield [label, *places[place][:4]]


def main() -> None:
    print_table("benchmark", ["Model", *BENCHMARK], benchmark_rows())
    header = ["CPC", "Population only", "Gravity", "With each zone's totals", "Gravity"]
    print_table("generator", header, generator_rows())


if __name__ == "__main__":
    main()
