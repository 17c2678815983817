"""Scores by kind of county: Figures 7 and 8 of the benchmark paper."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from odpipe.benchmark.comparison import by_area
from odpipe.maps.style import BLUE, INK, SYNTHETIC
from odpipe.report.charts import Chart, annotated_grid, panels
from odpipe.report.results import Results, plural
from odpipe.report.tables import Column, Table, tabulate

_CROSS_COLUMNS = (
    Column("Trained on", "trained_on", "{trained_on}"),
    Column("Tested on", "tested_on", "{tested_on}"),
    Column("Training counties", "train_areas", "{train_areas:,}"),
    Column("Test counties", "test_areas", "{test_areas:,}"),
    Column("CPC", "cpc", "{cpc:.3f}"),
    Column("CPC, trained on all", "cpc_all", "{cpc_all:.3f}"),
    Column("Difference", "difference", "{difference:+.3f}"),
    Column("95% interval", "low", "{low:+.3f} to {high:+.3f}"),
)


def groups_chart(results: Results, kinds: pd.Series, order: Sequence[str]) -> Chart:
    """Each model's CPC and RMSE by group of test areas, with the groups in `order`.

    `kinds` gives each area's group, and its name says what they are grouped by.
    """
    figure, both = panels(1, 2, 1.3 + 0.3 * len(results.selection.models))
    for axes, (metric, form, sign) in zip(both, (("cpc", "{:.3f}", 1), ("rmse", "{:.1f}", -1)), strict=True):
        scores = by_area(results.scores, metric)
        groups = scores.groupby(kinds[scores.index].astype("str"))
        present = [kind for kind in order if kind in groups.groups]
        means = groups.mean().loc[present].T
        means.columns = [f"{kind}\nn = {groups.size()[kind]}" for kind in present]
        merit = sign * means - (sign * means).min()
        annotated_grid(axes, (merit / merit.max()).fillna(0.5), means.map(form.format))
        axes.set_title(f"{metric.upper()} by {'number of zones' if kinds.name == 'size' else kinds.name}")
    caption = (
        f"Means by {kinds.name} over {results.tested}, diagonal kept (the paper's Figure 7). n counts the "
        f"{results.nouns[1]} of a group. Darker is better within a column."
    )
    return Chart(f"scores_by_{kinds.name}", figure, caption)


def cross_table(table: pd.DataFrame) -> Table:
    """One model's stored cross-training table. The caption names the experiments that did not run."""
    model, seeds = table["model"].iloc[0], plural(table["seeds"].iloc[0], "seed")
    caption = f"{seeds}, diagonal kept. Differences are paired, over the test counties of each row."
    label = f"{SYNTHETIC} " if table["synthetic"].any() else ""
    for row in table.dropna(subset="not_run").itertuples():
        caption += f" Not run from {row.trained_on} to {row.tested_on}: {row.not_run}."
    return tabulate(table, _CROSS_COLUMNS, f"Cross-training of {model}", label + caption)


def cross_chart(ran: pd.DataFrame) -> Chart:
    """The CPC of each experiment that ran, beside that of the model trained on all counties."""
    model, rows = ran["model"].iloc[0], np.arange(len(ran))
    figure, (axes,) = panels(1, 1, 1.4 + 0.45 * len(ran))
    bars = axes.barh(rows, ran["cpc"], 0.6, color=BLUE, label="trained on the first kind only")
    shares = [f"{one:.3f} ({one / whole:.0%})" for one, whole in zip(ran["cpc"], ran["cpc_all"], strict=True)]
    axes.bar_label(bars, shares, label_type="center", color="white")
    axes.vlines(
        ran["cpc_all"], rows - 0.42, rows + 0.42, color=INK, linestyle="--", label="trained on all kinds"
    )
    labels = [f"{row.trained_on} → {row.tested_on}\nn = {row.test_areas}" for row in ran.itertuples()]
    axes.set_yticks(rows, labels)
    axes.invert_yaxis()
    axes.set_xlabel(f"CPC of {model}, diagonal kept")
    figure.legend(loc="outside upper right", ncols=2)
    caption = (
        f"{model}, trained on one kind of county and tested on another (the paper's Figure 8). "
        "Percentages are of its CPC on the same n test counties when trained on all kinds."
    )
    return Chart(f"cross_training_{model}", figure, caption)
