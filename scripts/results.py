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
from typing import Any

import pandas as pd

from odpipe.benchmark import studies
from odpipe.benchmark.cross_training import ensure_cross_training, is_current, read_cross_training
from odpipe.benchmark.fits import fit_output
from odpipe.benchmark.scores import ensure_scores, scores_output
from odpipe.benchmark.selection import Fit, Selection
from odpipe.benchmark.table import latest_selection, table_output
from odpipe.compute.threads import parallel_steps
from odpipe.errors import OdpipeError, StoreError
from odpipe.maps.style import house_style, save
from odpipe.report.group_charts import cross_table
from odpipe.report.leaderboard import leaderboard_chart
from odpipe.report.results import MODEL, RULES, Results, plural
from odpipe.report.studies import fit_cpu_seconds, study_tables
from odpipe.report.tables import Column, Table, tabulate
from odpipe.settings import Settings, load_settings

PICTURE = "images/leaderboard.png"


def stored_results(dataset: str) -> Results:
    selection = latest_selection(Selection(load_settings(dataset=dataset, protocol="odpipe")))
    if not table_output(selection).receipt():
        raise StoreError(f"{selection.root} has no benchmark table. Materialize one, or set ODPIPE_DATA.")
    if table_output(selection).freshness() != "built":
        raise StoreError("The stored table is stale. Materialize benchmark_table to renew it.")
    return Results(selection)


def fit_studies(base: Selection) -> None:
    """They choose nothing, so they are scored on the test counties alone."""
    jobs = [(study.settings, fit) for study in studies.all_studies(base) for fit in study.fits]
    with ProcessPoolExecutor(parallel_steps(), multiprocessing.get_context("spawn")) as pool:
        running = [pool.submit(_cross_train, base.settings), *(pool.submit(_score, *job) for job in jobs)]
        for job in running:
            job.result()


def _score(settings: Settings, fit: Fit) -> None:
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    ensure_scores(Selection(settings), fit, "test")


def _cross_train(settings: Settings) -> None:
    ensure_cross_training(Selection(settings), studies.CROSS_TRAINED)


def cost_table(results: Results) -> Table:
    selection = results.selection
    first = {model: Fit(model, 0) for model in selection.models}
    costs = results.boards[True].assign(
        fit=fit_cpu_seconds(selection),
        predict=pd.Series(
            {m: scores_output(selection, f).details()["cpu_seconds"] for m, f in first.items()}
        ),
        hardware=pd.Series({m: _machine(fit_output(selection, f).details()) for m, f in first.items()}),
    )
    columns = [
        MODEL,
        Column("Seconds to fit", "fit", "{fit:,.1f}"),
        Column("Seconds to predict", "predict", "{predict:,.2f}"),
        Column("Hardware", "hardware", "{hardware}"),
    ]
    caption = f"Processor time of one fit on the default schedule, and of predicting all {results.tested}."
    return tabulate(costs.reset_index(), columns, "Cost", caption)


def _machine(details: dict[str, Any]) -> str:
    name = str(details["hardware"])
    return f"{name}, {plural(details['threads'], 'thread')}" if details["device"] == "cpu" else name


def page(results: Results) -> str:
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
