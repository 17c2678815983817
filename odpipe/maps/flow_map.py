"""What a flow map shows, whether as a page or as a picture."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import shapely
from matplotlib.ticker import MaxNLocator
from scipy import sparse

from odpipe.area import Flags, Floats, Integers
from odpipe.io.numbering import is_external
from odpipe.maps.classes import Classes, change_classes, count_classes
from odpipe.maps.ground import Ground
from odpipe.maps.names import Label, Names
from odpipe.maps.style import EMPTY_LAND, LAND
from odpipe.maps.towns import towns_within

# A smaller change would be shown as 0.0.
_SMALLEST_CHANGE = 0.05
_FEWEST_ZONES_TO_CROP = 50
# As many arrows as the eye can tell apart: so many for each zone, but within these limits.
READABLE_LINES = (2, 40, 300)


class Lines(NamedTuple):
    """Desire lines: commuters from one zone to another. `home` and `work` are positions among the zones."""

    home: Integers
    work: Integers
    flow: Floats


class TripLengths(NamedTuple):
    """The trip length distribution. `shares` are of the trips between zones; the last bin is open-ended."""

    edges_km: Floats
    shares: Floats
    mean_km: float


class Total(NamedTuple):
    """Commuters by zone, with their colours. `who` completes the caption "commuters who ..."."""

    title: str
    who: str
    values: Floats
    classes: Classes


@dataclass(frozen=True)
class FlowMap:
    """Flows on named zones.

    Attributes:
        flows: Commuters, as a square matrix with row = home. The zones of `names` come first, and then
            the `undrawn` ones.
        undrawn: The ids that have no shape: external zones, and those that a scenario removes.
        base: A scenario's flows before its plan.
        signed: Whether `flows` are gains and losses.
        note: Where the flows come from.
        synthetic: Whether the map must carry the label of made-up data.
    """

    title: str
    names: Names
    flows: sparse.csr_array
    undrawn: Sequence[str] = ()
    base: sparse.csr_array | None = None
    signed: bool = False
    note: str = ""
    synthetic: bool = False

    @property
    def ids(self) -> Sequence[str]:
        return self.names.ids

    @property
    def ground(self) -> Ground:
        return self.names.ground

    @cached_property
    def measures(self) -> dict[str, Self]:
        """The maps to choose from, with the one to show first at the front."""
        if self.base is None:
            return {"flow": self}
        change = replace(self, flows=self.flows - self.base, base=None, signed=True)
        return {"change": change, "base": replace(self, flows=self.base, base=None), "plan": self}

    @property
    def shown(self) -> Self:
        """The map that opens first: a scenario's change, or else the flows."""
        return next(iter(self.measures.values()))

    @cached_property
    def external(self) -> Floats:
        """1 for each external zone, and 0 for the others."""
        return np.array([0] * len(self.ids) + list(map(is_external, self.undrawn)), float)

    @cached_property
    def inflow(self) -> Floats:
        """Commuters who work in each drawn zone and live in the area."""
        return np.asarray((1 - self.external) @ self.flows)[: len(self.ids)]

    @cached_property
    def outflow(self) -> Floats:
        """Commuters who live in each drawn zone and work in the area."""
        return np.asarray(self.flows @ (1 - self.external))[: len(self.ids)]

    @cached_property
    def between(self) -> float:
        """The trips from one drawn zone to another, or the sum of their gains and their losses."""
        return float(np.abs(self._pairs.flow).sum())

    def totals(self) -> dict[str, Total]:
        """Inflow and outflow, and with external zones the commuters who enter and leave.

        Each pair shares its classes, so that a colour means the same on both maps.
        """
        classify = change_classes if self.signed else count_classes
        classes, edge = classify(np.r_[self.inflow, self.outflow]), self.external.any()
        totals = {
            "inflow": Total(
                "Inflow", "work here" + (" and live in the area" if edge else ""), self.inflow, classes
            ),
            "outflow": Total(
                "Outflow", "live here" + (" and work in the area" if edge else ""), self.outflow, classes
            ),
        }
        if edge:
            both = np.array([self.external @ self.flows, self.flows @ self.external])[:, : len(self.ids)]
            classes = classify(both.ravel())
            totals["entering"] = Total("From outside", "work here and live outside", both[0], classes)
            totals["leaving"] = Total("To outside", "live here and work outside", both[1], classes)
        return totals

    @property
    def summary(self) -> str:
        """The counts of zones and commuters, as a line of text."""
        internal = 1 - self.external
        total, count = internal @ self.flows @ internal, len(self.ids)
        text = f"{count:,} zone{'s' * (count > 1)}, {total:,.0f} commuters"
        if self.base is not None:
            text += f" in the plan ({round(total - internal @ self.base @ internal):+,} on the base)"
        if total:
            text += f", {self.flows.diagonal() @ internal / total:.0%} of them inside one zone"
        if self.external.any():
            entering, leaving = self.external @ self.flows @ internal, internal @ self.flows @ self.external
            text += f"; across the area's edge, another {entering:,.0f} come in and {leaving:,.0f} go out"
        return text

    @cached_property
    def has_commuters(self) -> Flags:
        """The drawn zones in which anyone lives or works, in the plan or in the base."""
        sums = sum(one.sum(axis) for one in (self.flows, self.base) if one is not None for axis in (0, 1))
        return np.asarray(sums, bool)[: len(self.ids)]

    @cached_property
    def towns(self) -> pd.DataFrame:
        """The towns of the zones that have commuters, the largest first."""
        return towns_within(self.ground, self.names.towns, self.has_commuters)

    @cached_property
    def labels(self) -> list[Label]:
        """The names of zones and towns, the most important first."""
        return self.names.labels(np.abs(self.shown.inflow) + np.abs(self.shown.outflow), self.towns)

    def land(self) -> list[str]:
        """The colours below the arrows. Zones without commuters are paler, which shows a grid's coast."""
        return [LAND if used else EMPTY_LAND for used in self.has_commuters]

    @property
    def readable_lines(self) -> int:
        """As many lines as the eye can tell apart over this many zones."""
        per_zone, fewest, most = READABLE_LINES
        return int(np.clip(per_zone * len(self.ids), fewest, most))

    def lines(self, count: int) -> Lines:
        """Up to `count` flows between drawn zones, the largest first."""
        chosen = self.heaviest(self._pairs.flow, count)
        return Lines._make(column[chosen] for column in self._pairs)

    def heaviest(self, flows: Floats, count: int) -> Integers:
        """The positions of up to `count` flows that are worth showing, the furthest from 0 first."""
        sizes = np.abs(flows)
        top = np.argpartition(sizes, -count)[-count:] if len(sizes) > count else np.arange(len(sizes))
        top = top[sizes[top] > _SMALLEST_CHANGE * self.signed]
        return top[np.argsort(-sizes[top], kind="stable")]

    def trip_lengths(self, edges_km: Floats | None = None) -> TripLengths:
        """In the even bins `edges_km`, or else in round ones that reach 99% of the trips."""
        length = self.ground.lengths_km(self._pairs.home, self._pairs.work)
        flow = self._pairs.flow / (self.between or 1)
        if edges_km is None:
            fine, ends = np.histogram(
                length, 2000, (0, max(float(length.max(initial=0)), 0.01)), weights=flow
            )
            longest = float(ends[min(int(np.searchsorted(fine.cumsum(), 0.99)) + 1, len(fine))])
            edges_km = np.array(MaxNLocator(24, steps=[1, 2, 5]).tick_values(0, longest), dtype=np.float64)
        span = (0, edges_km[-1])
        shares, _ = np.histogram(np.minimum(length, 0.999 * span[1]), len(edges_km) - 1, span, weights=flow)
        return TripLengths(edges_km, shares, float(flow @ length))

    def focus(self) -> Floats:
        """The bounds to open on: the zones with commuters, unless nearly all are in a small part of them.

        They are west, south, east and north, in the plane of `mercator`.
        """
        if len(self.ids) < _FEWEST_ZONES_TO_CROP or not self.outflow.any():
            return self.ground.bounds
        whole = np.asarray(shapely.total_bounds(self.ground.shapes[self.has_commuters]))
        # A scenario's change counts as much as all its commuters, so that a site on the fringe stays in view.
        sizes = (np.abs(one.inflow) + np.abs(one.outflow) for one in (self, self.shown))
        weights = sum(size / (size.sum() or 1) for size in sizes)
        low, high = np.quantile(self.ground.centres, [0.02, 0.98], 0, weights=weights, method="inverted_cdf")
        margin = 0.1 * (high - low).max()
        core = np.r_[np.maximum(low - margin, whole[:2]), np.minimum(high + margin, whole[2:])]
        # Where the core is nearly as long and as wide, the little gain is not worth cutting anything off.
        shares = (core[2:] - core[:2]) / (whole[2:] - whole[:2])
        return core if 0 < shares.min() < 0.8 else whole

    @cached_property
    def _pairs(self) -> Lines:
        """All pairs of drawn zones, in no order. Those inside one zone have the flow 0."""
        count = len(self.ids)
        pairs = (self.flows[:count, :count] if self.undrawn else self.flows).tocoo(copy=False)
        return Lines(pairs.row, pairs.col, np.where(pairs.row == pairs.col, 0, pairs.data))
