"""What a flow map shows, whether as a page or as a picture."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from matplotlib.ticker import MaxNLocator
from scipy import sparse

from odpipe.area import Floats, Integers
from odpipe.io.numbering import is_external
from odpipe.maps.classes import Classes, change_classes, count_classes
from odpipe.maps.ground import Ground
from odpipe.maps.names import Label, Names
from odpipe.maps.style import EMPTY_LAND, LAND

# A smaller change would be shown as 0.0.
_SMALLEST_CHANGE = 0.05


class Lines(NamedTuple):
    """Flows from one zone to another, the heaviest first."""

    home: Integers
    work: Integers
    flow: Floats


class TripLengths(NamedTuple):
    """`shares` are of the trips between zones; the last bin also holds all longer ones."""

    edges_km: Floats
    shares: Floats
    mean_km: float


class Total(NamedTuple):
    """A number for each zone. `who` completes "commuters who"."""

    title: str
    who: str
    values: Floats
    classes: Classes


@dataclass(frozen=True)
class FlowMap:
    """Flows on named zones.

    Attributes:
        flows: Row = home. The zones of `names` come first, and then the `undrawn` ones.
        undrawn: The ids that have no shape: external zones, and those that a scenario removes.
        base: A scenario's flows before its plan.
        signed: Whether `flows` are gains and losses.
        note: Where the flows come from.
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
        return next(iter(self.measures.values()))

    @cached_property
    def external(self) -> Floats:
        """1 for each external zone, and 0 for the others."""
        return np.array([0] * len(self.ids) + list(map(is_external, self.undrawn)), float)

    @cached_property
    def inflow(self) -> Floats:
        return np.asarray((1 - self.external) @ self.flows)[: len(self.ids)]

    @cached_property
    def outflow(self) -> Floats:
        return np.asarray(self.flows @ (1 - self.external))[: len(self.ids)]

    @cached_property
    def between(self) -> float:
        """The trips from one drawn zone to another, or the sum of their gains and their losses."""
        return float(np.abs(self._pairs.flow).sum())

    def totals(self) -> dict[str, Total]:
        """Two and two share their classes, so that they compare."""
        classify = change_classes if self.signed else count_classes
        classes, edge = classify(np.r_[self.inflow, self.outflow]), self.external.any()
        totals = {
            "inflow": Total(
                "Inflow", "work here" + " and live in the area" * bool(edge), self.inflow, classes
            ),
            "outflow": Total(
                "Outflow", "live here" + " and work in the area" * bool(edge), self.outflow, classes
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
    def labels(self) -> list[Label]:
        return self.names.labels(np.abs(self.shown.inflow) + np.abs(self.shown.outflow))

    def land(self) -> list[str]:
        """The colours below the arrows. Zones without commuters are paler, which shows a grid's coast."""
        used = sum(one.sum(axis) for one in (self.flows, self.base) if one is not None for axis in (0, 1))
        return [LAND if one else EMPTY_LAND for one in np.asarray(used)[: len(self.ids)]]

    @property
    def readable_lines(self) -> int:
        """As many lines as the eye can tell apart over this many zones."""
        return int(np.clip(2 * len(self.ids), 40, 300))

    def lines(self, count: int) -> Lines:
        chosen = self.heaviest(self._pairs.flow, count)
        return Lines._make(column[chosen] for column in self._pairs)

    def heaviest(self, flows: Floats, count: int) -> Integers:
        """The positions of up to `count` flows that are worth showing, the furthest from 0 first."""
        sizes = np.abs(flows)
        top = np.argpartition(sizes, -count)[-count:] if len(sizes) > count else np.arange(len(sizes))
        top = top[sizes[top] > _SMALLEST_CHANGE * self.signed]
        return top[np.argsort(-sizes[top], kind="stable")]

    def trip_lengths(self, edges_km: Floats | None = None) -> TripLengths:
        length = self.ground.lengths_km(self._pairs.home, self._pairs.work)
        flow = self._pairs.flow / (self.between or 1)
        if edges_km is None:
            fine, ends = np.histogram(length, 2000, (0, max(length.max(initial=0), 0.01)), weights=flow)
            longest = ends[min(int(np.searchsorted(fine.cumsum(), 0.99)) + 1, len(fine))]
            edges_km = np.asarray(MaxNLocator(24, steps=[1, 2, 5]).tick_values(0, longest))
        span = (0, edges_km[-1])
        shares, _ = np.histogram(np.minimum(length, 0.999 * span[1]), len(edges_km) - 1, span, weights=flow)
        return TripLengths(edges_km, shares, float(flow @ length))

    def focus(self) -> Floats:
        """The bounds to open on: the whole area, unless nearly all trips lie in a small part of it."""
        whole = self.ground.bounds
        if len(self.ids) < 50 or not self.outflow.any():
            return whole
        weights = self.inflow + self.outflow
        low, high = np.quantile(self.ground.centres, [0.02, 0.98], 0, weights=weights, method="inverted_cdf")
        margin = 0.15 * (high - low).max()
        core = np.r_[np.maximum(low - margin, whole[:2]), np.minimum(high + margin, whole[2:])]
        return core if 0 < np.prod(core[2:] - core[:2]) < 0.6 * np.prod(whole[2:] - whole[:2]) else whole

    @cached_property
    def _pairs(self) -> Lines:
        """All pairs of drawn zones, in no order. Those inside one zone have the flow 0."""
        count = len(self.ids)
        pairs = (self.flows[:count, :count] if self.undrawn else self.flows).tocoo(copy=False)
        return Lines(pairs.row, pairs.col, np.where(pairs.row == pairs.col, 0, pairs.data))
