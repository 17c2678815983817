"""How every figure looks, and how it is saved."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import matplotlib.style
from cycler import cycler

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SYNTHETIC = "SYNTHETIC DATA: this says nothing about real places."

# Okabe and Ito's palette, whose colours stay apart under every common colour blindness.
BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY = "#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9"
NAVY, EMPTY_LAND = "#08467f", "#fbfcfc"
INK, GREY, LAND = "#1d2733", "#6b7580", "#eceff1"
WIDTH_INCHES = 10
DPI = 150
# A third less time than the default level, for a file that is about 5% larger.
_QUICK_PNG = {"compress_level": 3}

# An arrow bends to its right by this share of its length, so that a pair's two directions lie apart.
BEND = 0.12
# Its head lies this far along it. At the ends, the heads of a job centre would hide each other.
HEAD_AT = 0.6
# A town's name may not cover the head of one of the largest arrows, unless it is among the first labels.
CLEAR_HEADS, FIRST_LABELS = 10, 25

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


def house_style() -> AbstractContextManager[None]:
    """Inside it, figures ignore the user's own Matplotlib settings."""
    return matplotlib.style.context(_RC, after_reset=True)


def save(figure: Figure, path: Path, *, synthetic: bool) -> None:
    """Write a PNG. Synthetic data is labelled in the picture, which may travel without its page."""
    # Imported here, so that a page does not wait for it.
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    if synthetic:
        figure.supxlabel(SYNTHETIC, color=VERMILION, fontweight="bold", fontsize=10)
    figure.set_dpi(DPI)
    # `savefig` would draw a figure that has a layout engine twice.
    canvas: Any = FigureCanvasAgg(figure)
    canvas.print_png(path, metadata={"Warning": SYNTHETIC} if synthetic else None, pil_kwargs=_QUICK_PNG)
