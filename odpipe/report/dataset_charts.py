"""The dataset's statistics: Figures 2 and 4 of the benchmark paper."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps

from odpipe.area import Area, Floats
from odpipe.benchmark.profiles import SIZES
from odpipe.maps.style import BLUE, VERMILION
from odpipe.report.charts import Chart, log_axis, panels


def statistics_chart(profiles: pd.DataFrame) -> Chart:
    """Histograms of the areas' zones, mean trips and variances. `profiles` has a row an area."""
    figure, (zones, trips, variance) = panels(1, 3, 3.1)
    counts = profiles["zones"]
    # Edges lie between whole numbers, so that no bin is empty for want of one.
    edges = np.unique(np.round(np.geomspace(counts.min(), counts.max() + 1, 16))) - 0.5
    zones.hist(counts, edges, color=BLUE)
    zones.set(title=f"Zones: median {counts.median():.0f}", xlabel="Zones in the area", ylabel="Areas")
    lengths = profiles["mean_trip_km"].clip(lower=0.1)
    trips.hist(lengths, np.geomspace(lengths.min(), 1.01 * lengths.max(), 30), color=BLUE)
    trips.set(title=f"Mean trip: median {profiles['mean_trip_km'].median():.1f} km", xlabel="km")
    variances = profiles[["inflow_variance", "outflow_variance"]].clip(lower=1)
    edges = np.geomspace(variances.min(axis=None), 1.01 * variances.max(axis=None), 30)
    variance.hist(variances["inflow_variance"], edges, color=BLUE, label="inflow")
    variance.hist(
        variances["outflow_variance"], edges, color=VERMILION, histtype="step", lw=1.5, label="outflow"
    )
    variance.set(title="Variance among an area's zones", xlabel="Commuters²")
    variance.margins(y=0.2)
    variance.legend(loc="upper center", ncols=2, borderaxespad=0)
    for axes in (zones, trips, variance):
        log_axis(axes.xaxis)
        axes.locator_params(axis="y", integer=True)
    caption = (
        f"The {len(profiles):,} areas that take part (the paper's Figure 2). Trips are measured between "
        "centroids, and a trip inside a zone has length 0."
    )
    return Chart("dataset_statistics", figure, caption)


def distributions_chart(areas: Sequence[Area], profiles: pd.DataFrame) -> Chart:
    """The distributions of the flows and of the outflows, with a line for each size of area."""
    figure, (flows, outflows) = panels(1, 2, 3.6)
    sizes = profiles["size"].to_dict()
    for size, colour in zip(SIZES, colormaps["viridis"](np.linspace(0.9, 0, len(SIZES))), strict=True):
        if group := [area.known_flows for area in areas if sizes[area.id] == size]:
            style = {"color": colour, "label": f"{size} zones ({len(group):,})"}
            values, counts = np.unique(np.concatenate([od[od > 0] for od in group]), return_counts=True)
            flows.step(values, counts.cumsum() / counts.sum(), where="post", **style)
            _draw_density(outflows, np.concatenate([od.sum(axis=1) for od in group]), style)
    flows.set(title="Flows of non-zero pairs", xlabel="Commuters", ylabel="Share of pairs at or below")
    outflows.set(title="Outflows of zones", xlabel="Commuters", ylabel="Probability density", yscale="log")
    for axes in (flows, outflows):
        log_axis(axes.xaxis)
        axes.grid()
    log_axis(outflows.yaxis)
    flows.legend(title="Size (areas)", loc="lower right")
    caption = f"Flows and outflows by size of area, in {len(areas):,} areas (the paper's Figure 4)."
    return Chart("flow_distributions", figure, caption)


def _draw_density(axes: Any, values: Floats, style: dict[str, Any]) -> None:
    edges = 2.0 ** np.arange(np.log2(values.max()) + 2)
    density, _ = np.histogram(values, edges, density=True)
    axes.plot(np.sqrt(edges[:-1] * edges[1:])[density > 0], density[density > 0], ".-", **style)
