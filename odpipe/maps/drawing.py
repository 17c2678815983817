"""The panels of a map's picture, which the report borrows."""

from typing import Any

import numpy as np
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.path import Path as Outline
from matplotlib.ticker import MaxNLocator, PercentFormatter
from matplotlib.transforms import IdentityTransform
from mpl_toolkits.axes_grid1.anchored_artists import AnchoredSizeBar  # type: ignore[import-untyped]

from odpipe.area import Floats
from odpipe.maps.classes import width_classes
from odpipe.maps.flow_map import FlowMap, Lines, Total, TripLengths
from odpipe.maps.fonts import typeset, wrap
from odpipe.maps.labels import HEADS, Labels
from odpipe.maps.mercator import latitude, stretch
from odpipe.maps.style import BEND, BLUE, GREY, HEAD_AT, INK, NAVY, VERMILION, WIDTH_INCHES

_BELOW: dict[str, Any] = {
    "loc": "upper left",
    "bbox_to_anchor": (0, 0),
    "fontsize": 8,
    "title_fontsize": 8,
    "borderaxespad": 0.2,
    "columnspacing": 1,
    "handletextpad": 0.6,
    "alignment": "left",
}
_OPACITY = 0.7


def draw_zones(
    axes: Any, flow_map: FlowMap, bounds: Floats, colours: Any = None, points: float = 7.5
) -> None:
    """The zones within `bounds`, with a scale bar and labels of the font size `points`.

    `colours` has a fill for each zone, and is plain land by default.
    """
    ground = flow_map.ground
    order, border = ground.drawing_order, float(np.clip(8 / np.sqrt(len(ground.shapes)), 0.1, 0.6))
    fills = to_rgba_array(flow_map.land() if colours is None else colours)[order]
    outlines = [ground.outlines[zone] for zone in order]
    axes.add_collection(
        PathCollection(outlines, facecolors=fills, edgecolors="#b4bcc4", linewidths=border, zorder=0)
    )
    # The view is `bounds`, widened to fill the panel. Whatever was drawn before this has no say in it.
    axes.dataLim.set_points(bounds.reshape(2, 2).copy())
    axes.margins(0.02)
    axes.set_aspect(1, adjustable="datalim")
    axes.set_axis_off()
    axes.add_artist(Labels(flow_map.labels, points, _draw_scale(axes, bounds)))


def draw_lines(axes: Any, flow_map: FlowMap, lines: Lines, *alike: Lines, large: bool = False) -> None:
    """Arrows from home to work, with their key. Widths compare with those of the lines `alike`."""
    if not len(lines.flow):
        return
    classes = width_classes(np.concatenate([one.flow for one in (lines, *alike)]))
    flow, points = lines.flow[::-1], np.array(classes.looks) * (0.6 if large else 0.36)
    home, work = (flow_map.ground.centres[end[::-1]] @ [1, 1j] for end in (lines.home, lines.work))
    widths = points[classes.of(np.abs(flow))]
    colours = np.where(flow > 0, BLUE if flow_map.signed else NAVY, VERMILION)
    style: dict[str, Any] = {"alpha": _OPACITY, "zorder": 2}
    curves = _along(home, work, np.linspace(0, 1, 13))
    axes.add_collection(
        LineCollection(list(curves), linewidths=widths, colors=colours, capstyle="round", **style), False
    )
    heading = np.angle((work - home) * (1 + 2j * BEND * (2 * HEAD_AT - 1)))
    corners = np.exp(1j * heading)[:, None] * np.array([0.6, -0.4 + 0.42j, -0.4 - 0.42j, 0.6])
    heads = PathCollection(
        [Outline(np.c_[head.real, head.imag], closed=True) for head in corners],
        sizes=(2.2 * widths + (3.5 if large else 2.2)) ** 2,
        offsets=_along(home, work, np.array([HEAD_AT]))[:, 0],
        offset_transform=axes.transData,
        facecolors=colours,
        edgecolors="white",
        linewidths=0.3,
        zorder=3,
        gid=HEADS,
    )
    heads.set_transform(IdentityTransform())
    axes.add_collection(heads, autolim=False)

    ink = GREY if flow_map.signed else NAVY
    keys: list[Any] = [
        Line2D([], [], linewidth=width, color=ink, alpha=_OPACITY, solid_capstyle="butt", label=label)
        for width, label in zip(points, classes.labels, strict=True)
    ]
    if flow_map.signed:
        keys += [Patch(color=BLUE, label="gain"), Patch(color=VERMILION, label="loss")]
    axes.legend(handles=keys, title="Commuters, from home to work", ncols=7 if large else 2, **_BELOW)


def draw_name(axes: Any, name: str, remark: str) -> None:
    """Head a panel, a third of the figure wide, with an area's name in any script, and a remark below it."""
    name, font = typeset(name, 10.5)
    axes.set_title("\n".join([*wrap(name, font, 72 * WIDTH_INCHES / 3.3), remark]), fontproperties=font)


def draw_total(axes: Any, flow_map: FlowMap, total: Total, bounds: Floats) -> None:
    """A choropleth of `total` within `bounds`, with its key."""
    colours: Any = total.classes.looks
    draw_zones(axes, flow_map, bounds, to_rgba_array(colours)[total.classes.of(total.values)])
    keys = [Patch(facecolor=colour, edgecolor=INK, linewidth=0.3) for colour in colours]
    axes.legend(keys, total.classes.labels, ncols=2, **_BELOW)


def draw_lengths(axes: Any, trips: TripLengths, **style: Any) -> None:
    """The histogram of trip lengths. `style` goes to Matplotlib's `stairs`."""
    axes.stairs(trips.shares, trips.edges_km, **style)
    axes.set_xlabel("km between centroids\n(last bar: and longer)", color=GREY)
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5]))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.set_xlim(0, trips.edges_km[-1])
    axes.grid(axis="y")


def _along(home: Any, work: Any, shares: Floats) -> Floats:
    """Points of the curves, as (lines, shares, 2). The ends are complex numbers, so -1j turns right."""
    points = home[:, None] + (work - home)[:, None] * (shares - 2j * BEND * shares * (1 - shares))
    return np.stack([points.real, points.imag], axis=-1)


def _draw_scale(axes: Any, bounds: Floats) -> Any:
    """Mercator's scale varies with latitude, so on a tall map the bar says where it holds."""
    middle = bounds[1::2].mean()
    factors = stretch(np.r_[middle, bounds[1::2]])
    km = MaxNLocator(8, steps=[1, 2, 5]).tick_values(0, (bounds[2:] - bounds[:2]).max() / factors[0])[1]
    label = f"{km:,g} km"
    if factors.max() > 1.1 * factors.min():
        label += f" at {abs(latitude(float(middle))):.0f}°{'N' if middle >= 0 else 'S'}"
    scale = AnchoredSizeBar(
        axes.transData, km * factors[0], label, "lower right", sep=3, fontproperties={"size": 8}
    )
    scale.patch.set(alpha=0.8, edgecolor="none")
    return axes.add_artist(scale)
