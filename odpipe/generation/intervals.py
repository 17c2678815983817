"""80% intervals: where the true flow lay, on the validation counties, when the shipped model predicted this.

`scripts/intervals.py` measures them, once for each kind of given information.
"""

import json
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from odpipe.area import Area, Floats, Integers
from odpipe.features import DEMOGRAPHIC_NAMES
from odpipe.generation.evidence import Evidence
from odpipe.generation.shipped import WEIGHTS

UNCERTAINTY = WEIGHTS / "uncertainty.json"


def measured() -> dict[str, Any]:
    figures: dict[str, Any] = json.loads(UNCERTAINTY.read_bytes())
    return figures


def kind_of_features(area: Area) -> str:
    """Anything well short of the whole catalogue counts as population alone, which errs on the wide side."""
    known = np.split(np.isfinite(area.features), [len(DEMOGRAPHIC_NAMES)], axis=1)
    return "features" if min(part.mean() for part in known) > 0.5 else "population"


def kind_of_totals(given: Evidence) -> str:
    if given.destinations.totals is not None:
        return "destinations" if given.origins.totals is None else "both"
    if given.destinations.bounds is not None:
        return "jobs" if given.total is None else "jobs_and_total"
    return "none" if given.total is None else "total"


@dataclass(frozen=True, eq=False)
class Intervals:
    """`curve` has the rows flow, low and high, to be interpolated at the cells of `expected`."""

    expected: Floats
    curve: Floats
    most_from: Floats
    most_to: Floats
    total: float | None

    @classmethod
    def around(cls, expected: Floats, kind: str, given: Evidence) -> Self:
        curve = np.array([measured()["intervals"][kind][name] for name in ("flow", "low", "high")])
        # Past the largest flows measured, the interval keeps its relative width.
        curve = np.column_stack([np.zeros(3), curve, curve[:, -1] * 1e9])
        everything = np.full(len(expected), np.inf if given.total is None else given.total)
        most_from, most_to = (
            everything if side.limits is None else np.minimum(side.limits, everything)
            for side in (given.origins, given.destinations)
        )
        return cls(expected, curve, most_from, most_to, given.total)

    def __call__(self, origin: Integers, destination: Integers) -> tuple[Floats, Floats]:
        expected = self.expected[origin, destination]
        low, high = (np.interp(expected, self.curve[0], y) for y in self.curve[1:])
        most_from, most_to = self.most_from[origin], self.most_to[destination]
        if self.total is not None:
            # What the other rows and columns have no room for must be in this cell.
            elsewhere = (self.most_from.sum() - most_from) + (self.most_to.sum() - most_to)
            low = np.clip(self.total - elsewhere, low, np.maximum(expected, low))
        return low, np.minimum(high, np.minimum(most_from, most_to))
