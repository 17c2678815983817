"""A flow map as a picture, and the panels that the report borrows."""

import textwrap
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter
from mpl_toolkits.axes_grid1.anchored_artists import AnchoredSizeBar  # type: ignore[import-untyped]

from odpipe.area import Floats
from odpipe.maps.flow_map import FlowMap, Ground, Lines, TripLengths
from odpipe.maps.style import BLUE, GREY, INK, LAND, house_style, panels, save
from odpipe.storage.files import atomic

_BELOW: dict[str, Any] = {
    "loc": "upper left",
    "bbox_to_anchor": (0, 0),
    "ncols": 3,
    "fontsize": 8,
    "borderaxespad": 0.2,
    "columnspacing": 1,
    "handletextpad": 0.6,
    "alignment": "left",
}
_WIDEST_POINTS = 4


def write_picture(flow_map: FlowMap, path: Path) -> None:
    with house_style(), atomic(path) as temporary:
        figure, (lines, lengths, inflow, outflow) = panels(2, 2, 10.4)
        bounds, drawn = flow_map.focus(), flow_map.lines(flow_map.readable_lines)
        cropped = "" if bounds is flow_map.ground.bounds else " The maps show the busiest part."
        heading = textwrap.fill(f"{flow_map.title[:100]}: {flow_map.summary}.{cropped} {flow_map.note}", 105)
        figure.suptitle(heading, x=0.01, ha="left", fontsize=11, fontweight="bold")
        figure.set_layout_engine("constrained", h_pad=0.08)
        draw_zones(lines, flow_map.ground, bounds)
        draw_lines(lines, flow_map.ground, drawn, drawn.flow.max(initial=0))
        lines.set_title(f"Desire lines: {describe_lines(flow_map, drawn)}")
        trips = flow_map.trip_lengths()
        draw_lengths(lengths, trips, fill=True, color=BLUE)
        lengths.set_title(f"Trips between zones: mean {trips.mean_km:,.1f} km")
        _draw_totals(inflow, flow_map, flow_map.inflow, bounds, "Inflow: commuters who work in the zone")
        _draw_totals(outflow, flow_map, flow_map.outflow, bounds, "Outflow: commuters who live in the zone")
        save(figure, temporary, synthetic=flow_map.synthetic)


def describe_lines(flow_map: FlowMap, lines: Lines) -> str:
    if not len(lines.flow):
        return "no trips between zones"
    return f"top {len(lines.flow):,} pairs, {lines.flow.sum() / flow_map.between:.0%} of trips between zones"


def draw_zones(axes: Any, ground: Ground, bounds: Floats, colours: Any = LAND) -> None:
    border = float(np.clip(8 / np.sqrt(len(ground.shapes)), 0.1, 0.6))
    axes.add_collection(
        PathCollection(ground.outlines, facecolors=colours, edgecolors="#b4bcc4", linewidths=border, zorder=0)
    )
    # The view is `bounds`, widened to fill the panel. Whatever was drawn before this has no say in it.
    axes.dataLim.set_points(bounds.reshape(2, 2).copy())
    axes.margins(0.02)
    axes.set_aspect(1, adjustable="datalim")
    axes.set_axis_off()
    length = MaxNLocator(8, steps=[1, 2, 5]).tick_values(0, (bounds[2:] - bounds[:2]).max())[1]
    label = f"{length:g} km"
    scale = AnchoredSizeBar(axes.transData, length, label, "lower right", sep=3, fontproperties={"size": 8})
    scale.patch.set(alpha=0.8, edgecolor="none")
    axes.add_artist(scale)


def draw_lines(axes: Any, ground: Ground, lines: Lines, widest_flow: float) -> None:
    """Width is in proportion to flow. Panels with the same `widest_flow` compare."""
    if not (len(lines.flow) and widest_flow):
        return

    def stroke(flow: Floats) -> tuple[Floats, Floats]:
        share = flow / widest_flow
        colours = to_rgba_array(["#08467f"] * len(flow), 0.35 + 0.5 * np.sqrt(share))
        return np.maximum(_WIDEST_POINTS * share, 0.45), colours

    ends = ground.centres[np.c_[lines.first, lines.second]][::-1]
    widths, colours = stroke(lines.flow[::-1])
    axes.add_collection(
        LineCollection(list(ends), linewidths=widths, colors=colours, capstyle="round"), autolim=False
    )
    steps = np.array([float(f"{widest_flow * share:.1g}") for share in (0.6, 0.25, 0.08)])
    keys = [
        Line2D([], [], linewidth=width, color=colour) for width, colour in zip(*stroke(steps), strict=True)
    ]
    axes.legend(keys, map(_number, steps), title="Commuters, both ways", title_fontsize=8, **_BELOW)


def draw_lengths(axes: Any, trips: TripLengths, **style: Any) -> None:
    axes.stairs(trips.shares, trips.edges_km, **style)
    axes.set_xlabel("km between centroids (last bar: and longer)", color=GREY)
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5]))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.set_xlim(0, trips.edges_km[-1])
    axes.grid(axis="y")


def class_labels(breaks: list[float]) -> list[str]:
    if not breaks:
        return ["0"]
    middle = [f"{_number(low)} to {_number(high)}" for low, high in pairwise(breaks)]
    return [f"under {_number(breaks[0])}", *middle, f"{_number(breaks[-1])} or more"]


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:g}"


def _draw_totals(axes: Any, flow_map: FlowMap, totals: Floats, bounds: Floats, title: str) -> None:
    breaks, colours = flow_map.classes()
    fills = to_rgba_array(colours)[np.searchsorted(breaks, totals, "right")]
    draw_zones(axes, flow_map.ground, bounds, fills)
    keys = [Patch(facecolor=colour, edgecolor=INK, linewidth=0.3) for colour in colours]
    axes.legend(keys, class_labels(breaks), **_BELOW)
    axes.set_title(title)
