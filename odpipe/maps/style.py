"""How every figure looks, and how it is saved."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib.style
import numpy as np
import pandas as pd
from cycler import cycler
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

SYNTHETIC = "SYNTHETIC DATA: this says nothing about real places."

# Okabe and Ito's palette, whose colours stay apart under every common colour blindness.
BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY = "#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9"
NAVY, EMPTY_LAND = "#08467f", "#fbfcfc"
INK, GREY, LAND = "#1d2733", "#6b7580", "#eceff1"
WIDTH_INCHES = 10
DPI = 150

# An arrow bends to its right by this share of its length, so that a pair's two directions lie apart.
BEND = 0.12
# Its head lies this far along it. At the ends, the heads of a job centre would hide each other.
HEAD_AT = 0.6

_RC: dict[Any, Any] = {
    "font.size": 9.5,
    "text.color": INK,
    "text.parse_math": False,  # A dollar sign in a user's title is a dollar sign.
    "axes.prop_cycle": cycler(color=[BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, INK, GREY]),
    "axes.titlesize": 10.5,
    "axes.titlelocation": "left",
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e3e7ea",
    "legend.frameon": False,
    "legend.fontsize": 9,
    "figure.constrained_layout.use": True,
}


class Chart(NamedTuple):
    """`name` is that of its PNG file."""

    name: str
    figure: Figure
    caption: str


def house_style() -> AbstractContextManager[None]:
    """Inside it, figures ignore the user's own Matplotlib settings."""
    return matplotlib.style.context(_RC, after_reset=True)


def panels(rows: int, columns: int, height: float, **options: Any) -> tuple[Figure, list[Any]]:
    """A figure as wide as the page, and its axes row by row."""
    figure = Figure((WIDTH_INCHES, height))
    return figure, list(figure.subplots(rows, columns, squeeze=False, **options).flat)


def log_axis(axis: Any) -> None:
    """Make `axes.xaxis` or `axes.yaxis` logarithmic, with plain numbers at its ticks."""
    axis.axes.set(**{f"{axis.axis_name}scale": "log"})
    low, high = axis.get_view_interval()
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,), numticks=7))
    axis.set_major_formatter(FuncFormatter(lambda value, _: short_number(value)))
    axis.set_minor_formatter(NullFormatter())


def short_number(value: float) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= size:
            return f"{value / size:.3g}{suffix}"
    return f"{value:.3g}"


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


def save(figure: Figure, path: Path, *, synthetic: bool) -> None:
    """Write a PNG. Synthetic data is labelled in the picture, which may travel without its page."""
    if synthetic:
        figure.supxlabel(SYNTHETIC, color=VERMILION, fontweight="bold", fontsize=10)
    figure.savefig(path, format="png", dpi=DPI, metadata={"Warning": SYNTHETIC} if synthetic else None)
