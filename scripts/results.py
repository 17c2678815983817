"""Write the results page and its picture from the stored scores.

    python scripts/results.py [--dataset published] [--docs docs] [--fit]

The models, seeds and states are those of the latest table under ODPIPE_DATA. The long schedule, the paper's
protocol, the ladders and the cross-training appear where they have been scored, and --fit scores them.
"""

import argparse
import logging
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from odpipe.benchmark import studies
from odpipe.benchmark.cross_training import ensure_cross_training, is_current, read_cross_training
from odpipe.benchmark.scores import ensure_scores
from odpipe.benchmark.selection import Fit, Selection
from odpipe.benchmark.table import latest_selection, table_output
from odpipe.compute.threads import parallel_steps
from odpipe.errors import OdpipeError, StoreError
from odpipe.maps.style import house_style, save
from odpipe.report.group_charts import cross_table
from odpipe.report.leaderboard import leaderboard_chart
from odpipe.report.results import RULES, Results
from odpipe.report.studies import cost_table, study_tables
from odpipe.settings import Settings, load_settings

PICTURE = "images/leaderboard.png"


def stored_results(dataset: str) -> Results:
    """The latest table of `dataset` under odpipe's protocol. Raises if the page cannot be based on it."""
    selection = latest_selection(Selection(load_settings(dataset=dataset, protocol="odpipe")))
    if not table_output(selection).receipt():
        raise StoreError(f"{selection.root} has no benchmark table. Materialize one, or set ODPIPE_DATA.")
    if table_output(selection).freshness() != "built":
        raise StoreError("The stored table is stale. Materialize benchmark_table to renew it.")
    if selection.settings.schedule != "default":
        raise StoreError(
            "The stored table had the long schedule, but the page compares the others with the default one. "
            "Materialize benchmark_table without ODPIPE_SCHEDULE."
        )
    return Results(selection)


def fit_studies(base: Selection) -> None:
    """Fit the other runs that the page shows. They choose nothing, so they get no validation scores."""
    jobs = [(study.settings, fit) for study in studies.all_studies(base) for fit in study.fits]
    with ProcessPoolExecutor(parallel_steps(), multiprocessing.get_context("spawn"), _log_progress) as pool:
        running = [pool.submit(_cross_train, base.settings), *(pool.submit(_score, *job) for job in jobs)]
        for job in running:
            job.result()


def _log_progress() -> None:
    logging.basicConfig(level=logging.INFO, format="%(message)s")


def _score(settings: Settings, fit: Fit) -> None:
    ensure_scores(Selection(settings), fit, "test")


def _cross_train(settings: Settings) -> None:
    ensure_cross_training(Selection(settings), studies.CROSS_TRAINED)


def page(results: Results) -> str:
    """The Markdown of the results page."""
    selection, settings = results.selection, results.selection.settings
    tables = [
        *(results.score_table(diagonal=diagonal) for diagonal in RULES),
        *(results.difference_table(diagonal=diagonal) for diagonal in RULES),
        results.track_table(),
        *study_tables(results),
        cost_table(results),
        *(
            cross_table(read_cross_training(selection, model))
            for model in results.boards[True].index
            if is_current(selection, model)
        ),
    ]
    variables = (
        f"ODPIPE_DATASET={settings.dataset} ODPIPE_SEEDS={settings.seeds} ODPIPE_TRACKS={settings.tracks}"
    )
    parts = [
        "# Results",
        results.headline,
        results.scope,
        f"![CPC of every model, with and without the diagonal]({PICTURE})",
        "These commands write this page. [The benchmark](benchmark.md) explains the protocols, the effort,\n"
        "the tracks and the statistics.",
        f"```sh\n{variables} dagster asset materialize --select benchmark_table\n"
        f"python scripts/results.py --dataset {settings.dataset} --fit\n```",
        *(table.markdown() for table in tables if table.rows),
    ]
    return "\n\n".join(parts) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--dataset", default="published")
    parser.add_argument("--docs", type=Path, default=Path(__file__).parents[1] / "docs")
    parser.add_argument("--fit", action="store_true", help="takes about 3 hours of one core on published")
    options = parser.parse_args()
    try:
        results = stored_results(options.dataset)
        if options.fit:
            fit_studies(results.selection)
    except OdpipeError as error:
        sys.exit(f"Error: {error}")
    picture = options.docs / PICTURE
    picture.parent.mkdir(parents=True, exist_ok=True)
    with house_style():
        save(leaderboard_chart(results).figure, picture, synthetic=results.selection.settings.synthetic)
    (options.docs / "results.md").write_text(page(results), encoding="utf-8")
    print(f"{results.headline}\nWrote {options.docs / 'results.md'} and {picture}")


if __name__ == "__main__":
    main()
