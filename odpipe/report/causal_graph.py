"""The causal graphs of the transfer experiments, and the search that found them."""

import textwrap
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D

from odpipe.features import FEATURES
from odpipe.maps.style import BLUE, GREY, VERMILION
from odpipe.report.charts import Chart, panels

_STRONGEST = 24
_GROUPS = {feature.name: feature.group for feature in FEATURES}
_POSITIVE: dict[str, Any] = {"color": BLUE}
_NEGATIVE: dict[str, Any] = {"color": VERMILION, "linestyle": "--"}


def graph_charts(frame: pd.DataFrame) -> Iterator[Chart]:
    """A chart for each `city`, from a row an edge with its `cause`, `effect` and `weight`."""
    for city, edges in frame.groupby("city", sort=False):
        figure, (strongest, whole) = panels(1, 2, 5.2, width_ratios=(1.45, 1))
        # Inside a group, the strongest edges only say that parts add up to their total.
        across = edges[edges["cause"].map(_GROUPS) != edges["effect"].map(_GROUPS)]
        top = across.loc[across["weight"].abs().nlargest(_STRONGEST).index]
        _draw_arrows(strongest, top)
        strongest.set_title(f"The {len(top)} strongest edges between groups of features")
        _draw_matrix(whole, edges)
        whole.set_title(f"All {len(edges):,} edges")
        keys = [Line2D([], [], **_POSITIVE), Line2D([], [], **_NEGATIVE)]
        figure.legend(keys, ["positive", "negative"], loc="outside upper right", ncols=2)
        caption = (
            f"The causal graph of {city} (the paper's Figures 5 and 8). Arrows run from cause to effect. "
            "Strength is the standardised regression coefficient. An edge is a statistical dependence that "
            "the search kept, not proof of a cause."
        )
        yield Chart(f"causal_graph_{city[:100]}", figure, caption)


def _draw_arrows(axes: Any, edges: pd.DataFrame) -> None:
    """Causes stand on the left and effects on the right. Effects follow their causes, so few arrows cross."""
    edges = edges.sort_values("cause", kind="stable")
    heights = {}
    for end, x, side in (("cause", -0.04, "right"), ("effect", 1.04, "left")):
        names = edges[end].unique()
        heights[end] = dict(zip(names, (np.arange(len(names)) + 0.5) / max(len(names), 1), strict=True))
        for name, y in heights[end].items():
            axes.text(x, y, name, ha=side, va="center", fontsize=7.5)
    for edge in edges.itertuples():
        arrow = {"arrowstyle": "-|>"} | (_POSITIVE if edge.weight > 0 else _NEGATIVE)
        start, finish = (0, heights["cause"][edge.cause]), (1, heights["effect"][edge.effect])
        axes.annotate("", finish, start, arrowprops=arrow, annotation_clip=False)
    axes.set(xlim=(-1.4, 2.4), ylim=(1, 0))
    axes.set_axis_off()


def _draw_matrix(axes: Any, edges: pd.DataFrame) -> None:
    catalogue = pd.DataFrame(FEATURES)
    effect, cause = (pd.Index(catalogue["name"]).get_indexer(edges[end]) for end in ("effect", "cause"))
    axes.scatter(effect, cause, 5, np.where(edges["weight"] > 0, BLUE, VERMILION), marker="s", linewidths=0)
    groups = catalogue.reset_index().groupby("group", sort=False)["index"].agg(["min", "mean", "size"])
    named = groups[groups["size"] >= 4]
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(named["mean"], named.index, fontsize=8)
        axis.set_ticks(groups["min"] - 0.5, minor=True)
    axes.tick_params(which="both", length=0)
    axes.tick_params(axis="x", labelrotation=90)
    axes.grid(which="minor")
    axes.set(xlim=(-1, len(catalogue)), ylim=(len(catalogue), -1), xlabel="Effect", ylabel="Cause", aspect=1)
    axes.set_anchor("N")


def search_charts(frame: pd.DataFrame) -> Iterator[Chart]:
    """One chart with a panel a `city`, from a row a `step` with its `mean_bic` and `best_bic`."""
    cities = frame.groupby("city", sort=False)
    columns = min(len(cities), 3)
    rows = -(-len(cities) // columns)
    figure, grid = panels(rows, columns, 3 * rows)
    for axes, (city, steps) in zip(grid, cities, strict=False):
        axes.plot(steps["step"], -steps["mean_bic"], color=GREY, linewidth=0.8, label="mean of the samples")
        axes.plot(steps["step"], -steps["best_bic"], color=BLUE, linewidth=2, label="best so far")
        axes.set(title=textwrap.fill(city, 30), xlabel="Step", ylabel="Reward (−BIC)")
        axes.grid()
    for axes in grid[len(cities) :]:
        axes.remove()
    figure.legend(*grid[0].get_legend_handles_labels(), loc="outside upper right", ncols=2)
    yield Chart(
        "causal_search", figure, "The reward during the search for the graph (the paper's Figure 11)."
    )
