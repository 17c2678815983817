"""What a user knows about an area's flows."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from odpipe.area import Flags, Floats, Integers
from odpipe.generation.projection import DistrictFlows

# Sums of decimals differ in their last digits; a real difference is larger.
SLACK = 1e-9


class Side(NamedTuple):
    """Knowledge of the row sums, or of the column sums.

    Attributes:
        bounds: All workers or all jobs, with those that cross the area's edge.
        column, bounds_column: The user's names for `limits` and for `bounds`.
        filled: How many of `bounds` were empty, and are estimates.
    """

    totals: Floats | None = None
    bounds: Floats | None = None
    column: str = ""
    bounds_column: str = ""
    filled: int = 0

    @property
    def limits(self) -> Floats | None:
        """(N,) what no zone's sum may exceed: the exact totals, or else the bounds."""
        return self.bounds if self.totals is None else self.totals

    def take(self, index: Integers) -> Side:
        """What is known of the zones at `index`."""
        totals, bounds = (None if values is None else values[index] for values in (self.totals, self.bounds))
        return self._replace(totals=totals, bounds=bounds)


class Pairs(NamedTuple):
    """Flows by the positions of their zones."""

    origin: Integers
    destination: Integers
    flow: Floats

    def where(self, kept: Flags) -> Pairs:
        """The pairs for which `kept` is true."""
        return Pairs(self.origin[kept], self.destination[kept], self.flow[kept])

    def among(self, index: Integers) -> Flags:
        """Which pairs lie between the zones at `index`."""
        return np.isin(self.origin, index) & np.isin(self.destination, index)

    def take(self, index: Integers) -> Pairs | None:
        """Those between the zones at `index`, which is ascending; None if there are none."""
        kept = self.among(index)
        origin, destination = (np.searchsorted(index, end[kept]) for end in (self.origin, self.destination))
        return Pairs(origin, destination, self.flow[kept]) if kept.any() else None


class Survey(NamedTuple):
    """A survey's rows, whose pairs may repeat. A row's flow is the summed weight of its `respondents`."""

    pairs: Pairs
    respondents: Floats

    def take(self, index: Integers) -> Survey | None:
        """The rows between the zones at `index`, which is ascending; None if there are none."""
        pairs = self.pairs.take(index)
        return pairs and Survey(pairs, self.respondents[self.pairs.among(index)])


@dataclass(frozen=True, eq=False)
class Evidence:
    """Constraints on the flows, and noisy signs of them.

    Attributes:
        total: Set whenever either side has totals, or all flows between districts are known.
        observed: Distinct pairs. `observed_kind` says how they were chosen, if the user did.
        suppressed_zeros: How many zeros of that table stood for small flows, and were left out.
        costs: An (N, N) skim, infinite where a pair is unreachable. NaN on the diagonal is unknown.
        mean_cost: In the unit of `costs`, or else in km.
    """

    origins: Side = field(default_factory=Side)
    destinations: Side = field(default_factory=Side)
    total: float | None = None
    observed: Pairs | None = None
    diagonal: bool = True
    observed_kind: str | None = None
    suppressed_zeros: int = 0
    survey: Survey | None = None
    districts: DistrictFlows | None = None
    costs: Floats | None = None
    mean_cost: float | None = None

    def take(self, index: Integers) -> Evidence:
        """What is given about the zones at `index`, which is ascending."""
        return replace(
            self,
            origins=self.origins.take(index),
            destinations=self.destinations.take(index),
            observed=self.observed and self.observed.take(index),
            survey=self.survey and self.survey.take(index),
            districts=self.districts and self.districts._replace(district=self.districts.district[index]),
            costs=None if self.costs is None else self.costs[np.ix_(index, index)],
        )
