"""Write the results page and its picture from the stored benchmark table. Nothing is fitted or scored.

    python scripts/results.py [--dataset published] [--docs docs]

The models, seeds and states are those of the latest table under ODPIPE_DATA.
"""

import argparse
import sys
from pathlib import Path
from typing import Any

import pandas as pd

from odpipe.benchmark.cross_training import is_current, read_cross_training
from odpipe.benchmark.fits import fit_output
from odpipe.benchmark.selection import Selection
from odpipe.benchmark.table import latest_selection, table_output
from odpipe.errors import OdpipeError, StoreError
from odpipe.maps.style import house_style, save
from odpipe.report.group_charts import cross_table
from odpipe.report.leaderboard import leaderboard_chart
from odpipe.report.results import RULES, Results, plural
from odpipe.report.tables import Column, Table, tabulate
from odpipe.settings import load_settings

PICTURE = "images/leaderboard.png"


def stored_results(dataset: str) -> Results:
    selection = latest_selection(Selection(load_settings(dataset=dataset)))
    if not table_output(selection).receipt():
        raise StoreError(f"{selection.root} has no benchmark table. Materialize one, or set ODPIPE_DATA.")
    if table_output(selection).freshness() != "built":
        print("The stored table is stale; materialize benchmark_table to renew it.", file=sys.stderr)
    return Results(selection)


def cost_table(results: Results) -> Table:
    machines: dict[str, set[str]] = {}
    for fit in results.selection.fits:
        if receipt := fit_output(results.selection, fit).receipt():
            machines.setdefault(fit.model, set()).add(_machine(receipt.details))
    hardware = pd.Series({model: "; ".join(sorted(names)) for model, names in machines.items()})
    columns = [
        Column("Model", "model", "{model}"),
        Column("Seconds to fit", "fit_seconds", "{fit_seconds:,.1f}"),
        Column("Seconds to predict", "predict_seconds", "{predict_seconds:,.2f}"),
        Column("Hardware", "hardware", "{hardware}"),
    ]
    caption = f"Wall-clock time of one fit, and of predicting all {results.tested}: means over seeds."
    return tabulate(results.boards[True].assign(hardware=hardware).reset_index(), columns, "Cost", caption)


def _machine(details: dict[str, Any]) -> str:
    name = str(details.get("hardware", details["device"]))
    return f"{name}, {plural(details['threads'], 'thread')}" if details["device"] == "cpu" else name


def page(results: Results) -> str:
    selection = results.selection
    tables = [
        *(results.score_table(diagonal=diagonal) for diagonal in RULES),
        *(results.difference_table(diagonal=diagonal) for diagonal in RULES),
        results.paper_table(),
        cost_table(results),
        *(
            cross_table(read_cross_training(selection, model))
            for model in results.boards[True].index
            if is_current(selection, model)
        ),
    ]
    variables = f"ODPIPE_DATASET={selection.settings.dataset} ODPIPE_SEEDS={selection.settings.seeds}"
    parts = [
        "# Results",
        results.headline,
        results.scope,
        f"![CPC of every model, with and without the diagonal]({PICTURE})",
        "A command writes this page from the stored scores. [The report](report.md) explains the statistics.",
        f"```sh\n{variables} dagster asset materialize --select benchmark_table\n"
        f"python scripts/results.py --dataset {selection.settings.dataset}\n```",
        *(table.markdown() for table in tables if table.rows),
    ]
    return "\n\n".join(parts) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--dataset", default="published")
    parser.add_argument("--docs", type=Path, default=Path(__file__).parents[1] / "docs")
    options = parser.parse_args()
    try:
        results = stored_results(options.dataset)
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
