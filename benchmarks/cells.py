"""Figures as the cells of the manual's tables show them."""

import math


def number(value: float, spec: str = ".3f") -> str:
    """Formatted by `spec`, with a real minus sign, and with no sign if it rounds to 0. NaN is left empty."""
    if math.isnan(value):
        return ""
    text = format(value, spec)
    return text.replace("-", "−") if text.strip("+-0.%") else text.lstrip("+-")


def with_deviation(mean: float, deviation: float, spec: str = ".3f") -> str:
    """As in `0.792 ± 0.003`. A part that is NaN is left out."""
    return " ± ".join(filter(None, (number(mean, spec), number(deviation, spec))))
