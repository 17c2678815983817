"""Which counties take part, and how well the leader does in each."""

from typing import Any

import numpy as np
import pandas as pd
import shapely
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PathCollection
from matplotlib.colors import Normalize, to_hex
from matplotlib.patches import Patch

from odpipe.benchmark.comparison import by_area
from odpipe.maps.shapes import local_projection, outlines, project
from odpipe.maps.style import GREY, INK, LAND, ORANGE, SKY
from odpipe.report.charts import Chart, panels
from odpipe.report.county_outlines import county_outlines
from odpipe.report.results import Results
from odpipe.tables.split import MIN_ZONES, part_of

_ABSENT = f"no flows, or under {MIN_ZONES} zones"
_PARTS = {"train": SKY, "validation": ORANGE, "test": INK, _ABSENT: LAND}
# Left, bottom, width and height, as shares of the main map.
_INSETS = {
    "02": ("Alaska", (0.0, 0.0, 0.22, 0.25)),
    "15": ("Hawaii", (0.22, 0.0, 0.13, 0.14)),
    "72": ("Puerto Rico", (0.86, 0.04, 0.1, 0.08)),
}
_NOT_DRAWN = ("60", "66", "69", "78")


def national_charts(results: Results) -> list[Chart]:
    """Two maps of the selected states' counties: their parts of the split, and the leader's CPC."""
    shapes = county_outlines(results.selection)
    return [_coverage_chart(results, shapes), _cpc_chart(results, shapes)]


def _coverage_chart(results: Results, shapes: pd.Series) -> Chart:
    taking_part = results.selection.counties
    parts = shapes.index.to_series().map(lambda county: part_of(county) if county in taking_part else _ABSENT)
    figure, (axes,) = panels(1, 1, 6.4)
    _draw_counties(axes, shapes, parts.map(_PARTS))
    keys = [
        Patch(facecolor=colour, label=f"{part} ({(parts == part).sum():,})")
        for part, colour in _PARTS.items()
    ]
    figure.legend(handles=keys, loc="outside upper center", ncols=len(keys))
    caption = f"Coverage: {len(taking_part):,} of the selected states' {len(shapes):,} counties take part."
    if hidden := shapes.index.str.startswith(_NOT_DRAWN).sum():
        caption += f" The {hidden} in the smaller territories are not drawn."
    return Chart("coverage", figure, caption)


def _cpc_chart(results: Results, shapes: pd.Series) -> Chart:
    cpc = by_area(results.scores)[results.leader]
    # Rounded outwards, so that the scale has a length even with one county.
    norm = Normalize(np.floor(cpc.min() * 20) / 20, (np.floor(cpc.max() * 20) + 1) / 20)
    scale = ScalarMappable(norm, colormaps["viridis"])
    colours = pd.Series(map(to_hex, scale.to_rgba(cpc.to_numpy())), cpc.index)
    figure, (axes,) = panels(1, 1, 6.4)
    _draw_counties(axes, shapes, colours.reindex(shapes.index, fill_value=LAND))
    figure.colorbar(scale, ax=axes, location="top", shrink=0.4, pad=0, label=f"CPC of {results.leader}")
    caption = f"The CPC of {results.leader} in {results.tested}, diagonal kept. Grey counties are not tested."
    return Chart("cpc_by_county", figure, caption)


def _draw_counties(axes: Any, shapes: pd.Series, colours: pd.Series) -> None:
    states = shapes.index.str[:2]
    mainland = ~states.isin([*_INSETS, *_NOT_DRAWN])
    if not mainland.any():
        mainland = states == states[0]
    _draw_region(axes, shapes[mainland], colours[mainland])
    for state, (name, place) in _INSETS.items():
        if (own := (states == state) & ~mainland).any():
            inset = axes.inset_axes(place)
            _draw_region(inset, shapes[own], colours[own])
            inset.text(0.5, 0, name, transform=inset.transAxes, ha="center", va="top", color=GREY, fontsize=8)


def _draw_region(axes: Any, shapes: pd.Series, colours: pd.Series) -> None:
    corners = shapely.bounds(shapes.to_numpy())
    flat = project(shapes.to_numpy(), local_projection(corners[:, 0], corners[:, 1]))
    # Hawaii's uninhabited atolls reach 2,000 km beyond its towns.
    parts = shapely.get_parts(flat)
    areas = shapely.area(parts)
    west, south, east, north = shapely.total_bounds(parts[areas > areas.max() / 500])
    border = 0.2 if len(flat) > 500 else 0.6
    counties = PathCollection(outlines(flat), facecolors=list(colours), edgecolors="white", linewidths=border)
    axes.add_collection(counties)
    by_state = pd.Series(flat).groupby(shapes.index.str[:2])
    collections = [shapely.geometrycollections(own.to_numpy()) for _, own in by_state]
    states = shapely.buffer(collections, 1, quad_segs=1)
    axes.add_collection(PathCollection(outlines(states), facecolors="none", edgecolors=GREY, linewidths=0.4))
    margin = 0.015 * (east - west)
    axes.set(xlim=(west - margin, east + margin), ylim=(south - margin, north + margin), aspect=1)
    axes.set_axis_off()
