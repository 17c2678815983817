"""Classes of line widths and of fills. Every mark has its class's look, so a key can tell it exactly."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex

from odpipe.area import Floats, Integers
from odpipe.maps.style import EMPTY_LAND, LAND

# In pixels of the page.
LINE_WIDTHS = (1.0, 2.5, 4.5, 7.0, 10.0)
_FILL_QUANTILES = (0.25, 0.5, 0.75, 0.9, 0.98)
_CHANGE_QUANTILES = (0.5, 0.9)


class Classes(NamedTuple):
    """Values from `breaks[i]` on are in class i + 1. Each class has a width or colour, and a key's text."""

    breaks: list[float]
    looks: Sequence[float] | Sequence[str]
    labels: list[str]

    def of(self, values: Floats) -> Integers:
        """The class of each value."""
        return np.searchsorted(self.breaks, values, "right")


def width_classes(flows: Floats) -> Classes:
    """Round steps of about equal ratio, from the smallest of `flows` to the largest, whatever their signs."""
    low, high = float(np.abs(flows).min()), float(np.abs(flows).max())
    steps = _rounded(np.geomspace(low, high, len(LINE_WIDTHS) + 1)[1:-1], 1)
    breaks = [step for step in steps if low < step < high]
    # With only one or two classes, the thinnest width is left out, so that the map is not all hairlines.
    widths = LINE_WIDTHS[int(len(breaks) < 2) :][: len(breaks) + 1]
    return Classes(breaks, widths, _ranges([low, *breaks, high]))


def count_classes(counts: Floats) -> Classes:
    """Quantiles of the zones that have commuters. The others get a class of their own."""
    some = counts[counts > 0]
    if not len(some):
        return Classes([], [EMPTY_LAND], ["0"])
    low, high = float(some.min()), float(some.max())
    breaks = [step for step in _rounded(np.quantile(some, _FILL_QUANTILES), 2) if low < step < high]
    colours, labels = _colours("YlGnBu", 0.08, 0.85, len(breaks) + 1), _ranges([low, *breaks, high])
    if len(some) < len(counts):
        return Classes([np.finfo(float).tiny, *breaks], [EMPTY_LAND, *colours], ["0", *labels])
    return Classes(breaks, colours, labels)


def change_classes(changes: Floats) -> Classes:
    """The same steps for losses and gains, around a class for less than one commuter."""
    sizes = np.abs(changes[np.abs(changes) >= 1])
    quantiles = _rounded(np.quantile(sizes, _CHANGE_QUANTILES), 1) if len(sizes) else []
    steps = sorted({1.0, *quantiles})
    losses, gains = ([step for step in steps if step <= (sign * changes).max()] for sign in (-1, 1))
    reds, blues = (_colours(name, 0.25, 0.8, len(steps)) for name in ("Oranges", "Blues"))
    lost, gained = _ranges([*losses, -float(changes.min())]), _ranges([*gains, float(changes.max())])
    return Classes(
        [float(np.nextafter(-step, 0)) for step in reversed(losses)] + gains,
        [*reversed(reds[: len(losses)]), LAND, *blues[: len(gains)]],
        [*(f"loses {text}" for text in reversed(lost)), "under 1", *(f"gains {text}" for text in gained)],
    )


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _ranges(ends: Sequence[float]) -> list[str]:
    return [low if low == high else f"{low} to {high}" for low, high in pairwise(map(_number, ends))]


def _rounded(values: Floats, digits: int) -> list[float]:
    return sorted({float(f"{value:.{digits}g}") for value in values})


def _colours(name: str, palest: float, darkest: float, count: int) -> list[str]:
    return [to_hex(colormaps[name](shade)) for shade in np.linspace(palest, darkest, count)]
