"""Figures that rank the models."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.transforms import Bbox

from odpipe.benchmark.comparison import all_differences, by_area
from odpipe.maps.style import BLUE, GREY, INK, VERMILION
from odpipe.report.charts import Chart, annotated_grid, log_axis, panels
from odpipe.report.glossary import spelled_out
from odpipe.report.results import RULES, Results

_SHORTEST_SECONDS = 0.001
# Where a label may stand, in points from its dot, the nearest first.
_LABEL_PLACES = [(side * 7, rise) for rise in (0, 9, -9, 18, -18, 28, -28, 38, -38) for side in (1, -1)]


def leaderboard_chart(results: Results) -> Chart:
    """Each model's mean CPC with its 95% interval, with the diagonal and without it."""
    models = results.boards[True].index
    figure, both = panels(1, 2, 1.5 + 0.3 * len(models), sharex=True, sharey=True)
    for axes, diagonal in zip(both, RULES, strict=True):
        _draw_ranking(axes, results.boards[diagonal].loc[models])
        axes.set(title=RULES[diagonal], xlabel="CPC (higher is better)")
    both[0].set_yticks(range(len(models)), models.map(spelled_out))
    both[0].set_ylim(len(models) - 0.4, -0.6)
    title = f"{results.selection.root.name}: {results.tested}, {results.seeds}"
    figure.suptitle(title, x=0.01, ha="left", fontweight="bold")
    keys = {text: key for axes in both for key, text in zip(*axes.get_legend_handles_labels(), strict=True)}
    figure.legend(keys.values(), keys, loc="upper right", ncols=2, borderaxespad=0)
    caption = f"Mean CPC over {results.tested}, with 95% bootstrap intervals over {results.nouns[1]}."
    return Chart("leaderboard", figure, caption)


def _draw_ranking(axes: Any, board: pd.DataFrame) -> None:
    rows = np.arange(len(board))
    axes.hlines(rows, board["cpc_low"], board["cpc_high"], color=BLUE, linewidth=5, alpha=0.3)
    axes.plot(board["cpc"], rows, "o", color=BLUE, label="mean, 95% interval")
    if "paper_cpc" in board and board["paper_cpc"].notna().any():
        label = "the paper's own figure, on its own split"
        axes.plot(board["paper_cpc"], rows, "D", color=VERMILION, fillstyle="none", markersize=5, label=label)
    for row, cpc in zip(rows, board["cpc"], strict=True):
        axes.text(1.01, row, f"{cpc:.3f}", transform=axes.get_yaxis_transform(), va="center")
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid()


def differences_chart(results: Results) -> Chart:
    """The paired difference in CPC between every two models, shaded where it is significant."""
    cpc = by_area(results.scores)
    pairs = all_differences(cpc)
    unsure = ~((pairs["low"] > 0) | (pairs["high"] < 0))
    pairs["text"] = pairs["difference"].map("{:+.3f}".format).mask(unsure, lambda text: "(" + text + ")")
    pairs["shade"] = (pairs["difference"] / pairs["difference"].max()).mask(unsure)
    shades, texts = (
        pairs.pivot(index="model", columns="other", values=name).loc[cpc.columns[:-1], cpc.columns[1:]]
        for name in ("shade", "text")
    )
    figure, (axes,) = panels(1, 1, 1.1 + 0.32 * len(shades))
    annotated_grid(axes, shades, texts)
    axes.set_title("CPC of the row's model less that of the column's, diagonal kept")
    caption = (
        f"Paired differences over {results.tested}. In brackets and unshaded: the 95% interval holds 0. "
        "The intervals are not corrected for the number of comparisons."
    )
    return Chart("paired_differences", figure, caption)


def cost_chart(results: Results) -> Chart:
    """Each model's CPC against its wall-clock seconds to fit and to predict."""
    board = results.boards[True]
    figure, both = panels(1, 2, 4.2, sharey=True)
    costs = {"fit_seconds": "Seconds to fit", "predict_seconds": f"Seconds to predict {results.tested}"}
    times = board[list(costs)].clip(lower=_SHORTEST_SECONDS)
    for axes, (column, label) in zip(both, costs.items(), strict=True):
        seconds = times[column].sort_values()
        cpc = board["cpc"][seconds.index]
        axes.step(seconds, cpc.cummax(), where="post", color=GREY, linewidth=0.8, linestyle="--")
        axes.plot(seconds, cpc, "o", color=BLUE)
        axes.set(xlabel=label, xlim=(seconds.min() / 4, seconds.max() * 4))
        axes.margins(y=0.12)
        log_axis(axes.xaxis)
        axes.grid()
    both[0].set_ylabel("CPC, diagonal kept")
    figure.draw_without_rendering()
    for axes, column in zip(both, costs, strict=True):
        _label_dots(axes, times[column], board["cpc"])
    caption = (
        f"Accuracy against cost, over {results.tested}. The dashed line is the best CPC within each budget. "
        "Seconds are wall-clock time on the device that each model ran on."
    )
    return Chart("accuracy_against_cost", figure, caption)


def _label_dots(axes: Any, x: pd.Series, y: pd.Series) -> None:
    """Each label takes the nearest place that covers no dot and no earlier label."""
    taken = [Bbox([dot - 4, dot + 4]) for dot in axes.transData.transform(np.c_[x, y])]
    for name in x.index:
        label = axes.annotate(name, (x[name], y[name]), (0, 0), textcoords="offset points", va="center")
        label.set_bbox({"color": "white", "pad": 0.5})
        for right, up in _LABEL_PLACES:
            label.set(position=(right, up), ha="left" if right > 0 else "right")
            box = label.get_window_extent()
            if not box.count_overlaps(taken) and axes.bbox.count_contains(box.corners()) == 4:
                break
        taken.append(box)
        if up:
            line = {"arrowstyle": "-", "color": INK, "linewidth": 0.4}
            axes.annotate("", label.xy, (right, up), textcoords="offset points", arrowprops=line)
