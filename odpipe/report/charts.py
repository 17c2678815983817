"""What the report's charts have in common."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from odpipe.maps.style import INK, WIDTH_INCHES


class Chart(NamedTuple):
    """A figure of the report. `name` is that of its PNG file."""

    name: str
    figure: Figure
    caption: str


def panels(rows: int, columns: int, height: float, **options: Any) -> tuple[Figure, list[Any]]:
    """A figure as wide as the page and `height` inches tall, and its axes row by row."""
    figure = Figure((WIDTH_INCHES, height))
    return figure, list(figure.subplots(rows, columns, squeeze=False, **options).flat)


def log_axis(axis: Any) -> None:
    """Make `axes.xaxis` or `axes.yaxis` logarithmic, with plain numbers at its ticks."""
    axis.axes.set(**{f"{axis.axis_name}scale": "log"})
    low, high = axis.get_view_interval()
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,), numticks=7))
    axis.set_major_formatter(FuncFormatter(lambda value, _: _short_number(value)))
    axis.set_minor_formatter(NullFormatter())


def annotated_grid(axes: Any, shades: pd.DataFrame, texts: pd.DataFrame) -> None:
    """A table whose cells are tinted by `shades`, from 0 to 1. It reads with any number of models."""
    axes.pcolormesh(
        shades.astype(float), cmap="Blues", vmin=-0.05, vmax=1.15, edgecolors="white", linewidth=1
    )
    for (row, column), text in np.ndenumerate(texts.to_numpy()):
        if pd.notna(text):
            colour = "white" if shades.iat[row, column] > 0.65 else INK
            axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", color=colour, fontsize=9)
    axes.set_xticks(np.arange(shades.shape[1]) + 0.5, shades.columns, fontsize=9)
    axes.set_yticks(np.arange(len(shades)) + 0.5, shades.index)
    axes.set_ylim(len(shades), 0)
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.spines[:].set_visible(False)


def _short_number(value: float) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= size:
            return f"{value / size:.3g}{suffix}"
    return f"{value:.3g}"
