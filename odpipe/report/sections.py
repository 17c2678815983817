"""What the report says, in order."""

from collections.abc import Iterator
from pathlib import Path

from odpipe.benchmark.cross_training import is_current, read_cross_training
from odpipe.benchmark.profiles import LARGE_ABOVE_ZONES, SIZES, STRUCTURE_RULE, STRUCTURES, profile
from odpipe.report import county_charts, dataset_charts, group_charts, leaderboard, national
from odpipe.report.charts import Chart
from odpipe.report.glossary import METRICS, TRANSFER, Glossary, model_glossary
from odpipe.report.results import RULES, Results
from odpipe.report.tables import Table
from odpipe.report.transfer import transfer_items
from odpipe.tables.split import PARTS

Item = str | Table | Chart | Glossary


def sections(results: Results) -> list[tuple[str, Iterator[Item]]]:
    """Titles with their items, which are made as they are read, so that one figure at a time is in memory."""
    selection = results.selection
    of_counties = selection.settings.dataset != "places"
    areas = {area.id: area for part in PARTS for area in selection.areas(part)}
    profiles = profile(areas.values())

    def dataset() -> Iterator[Item]:
        yield dataset_charts.statistics_chart(profiles)
        yield dataset_charts.distributions_chart(list(areas.values()), profiles)
        yield f"{STRUCTURE_RULE} The paper states no rule; this one is odpipe's."
        yield county_charts.structures_chart(selection.settings, areas, profiles)

    def groups() -> Iterator[Item]:
        yield group_charts.groups_chart(results, profiles["size"], SIZES)
        yield group_charts.groups_chart(results, profiles["structure"], STRUCTURES)

    def maps() -> Iterator[Item]:
        yield county_charts.generated_chart(results, areas, profiles)
        if of_counties:
            yield from national.national_charts(results)

    return [
        ("Leaderboard", _leaderboard(results)),
        ("Models and metrics", iter([model_glossary(selection.models), METRICS])),
        ("Dataset", dataset()),
        ("Size and structure", groups()),
        *([("Cross-training", _cross_training(results))] if of_counties else []),
        ("Maps", maps()),
        *([("Transfer", _transfer(selection.root))] if of_counties else []),
    ]


def _leaderboard(results: Results) -> Iterator[Item]:
    yield (
        "CPC is the share of commuters that a model places in the right pair of zones, and the diagonal is "
        "the people who live and work in the same zone. The next section explains every model and metric."
    )
    yield from (results.score_table(diagonal=diagonal) for diagonal in RULES)
    yield leaderboard.leaderboard_chart(results)
    yield results.track_table()
    yield results.paper_table()
    yield from (results.difference_table(diagonal=diagonal) for diagonal in RULES)
    if len(results.selection.models) > 2:
        yield leaderboard.differences_chart(results)
    yield leaderboard.cost_chart(results)


def _transfer(root: Path) -> Iterator[Item]:
    yield from transfer_items(root)
    if any(root.glob("transfer/*.csv")):
        yield TRANSFER


def _cross_training(results: Results) -> Iterator[Item]:
    selection, models = results.selection, results.boards[True].index
    tables = [read_cross_training(selection, model) for model in models if is_current(selection, model)]
    yield (
        "A model is trained on one kind of county and tested on another, within the benchmark's split. "
        f"A large county has over {LARGE_ABOVE_ZONES} zones, and every other is small."
    )
    if not tables:
        yield f"Not built. Run: dagster asset materialize --select cross_training --partition {models[0]}"
    for table in tables:
        if table["cpc"].notna().any():
            yield group_charts.cross_chart(table.dropna(subset="cpc"))
        yield group_charts.cross_table(table)
