"""From a base matrix to the future's. Both have the zones of the comparison first, and then those outside."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from odpipe.area import Floats
from odpipe.generation.costs import CostScale
from odpipe.generation.decay import match_decay
from odpipe.generation.evidence import Evidence, Side
from odpipe.generation.prior import prior
from odpipe.generation.scenarios.base import Base
from odpipe.generation.scenarios.comparison import Comparison
from odpipe.generation.scenarios.pivot import Pivot
from odpipe.generation.scenarios.response import Costs
from odpipe.generation.scenarios.sides import Ends, homes, shared_growth, workplaces
from odpipe.models.base import Model


class Forecast(NamedTuple):
    """`base` has the commuters across the edge that its counts imply. `power` is None if no cost moves."""

    base: Floats
    flows: Floats
    changed_costs: int
    power: float | None


def forecast(model: Model[Any], comparison: Comparison, start: Base) -> Forecast:
    """New commuters spread as the model expects for the base; those who go are taken from the base itself."""
    base, size, costs = start.matrix, len(comparison.zones), Costs.of(comparison)
    inner, outer = slice(size), slice(size, None)
    inside = base[inner, inner]
    origins = homes(comparison, inside.sum(axis=1), base[inner, outer])
    destinations = workplaces(comparison, inside.sum(axis=0), base[outer, inner].T)
    base[inner, outer], base[outer, inner] = origins.outside, destinations.outside.T

    before, after = base.copy(), base.copy()
    sent, before[inner, outer], after[inner, outer] = origins.expected()
    received, before.T[inner, outer], after.T[inner, outer] = destinations.expected()
    expected = before[inner, inner]
    if start.source:
        expected[:] = _expected(model, comparison, sent, received)
        match_decay(expected, inside, costs.usable, sent, received * (sent.sum() / received.sum()))
        # What was observed where the skim has no route can still shrink and grow.
        np.copyto(expected, inside, where=expected == 0)

    changed = costs.changed()
    power = costs.power(expected) if changed else None
    after[inner, inner] = expected * costs.factors(power) if power else expected
    _add_new_pairs(after[inner, inner], model, comparison, costs, origins, destinations)
    free = np.full(len(base) - size, np.nan)
    # Growth that the whole area shares keeps the base's own pattern, and does not stop at the edge.
    shared = shared_growth(origins, destinations)
    before *= max(shared, 1)
    after *= shared
    pivot = Pivot(base * shared if shared > 1 else base, before, after)
    flows = pivot.balanced(np.r_[origins.wanted, free], np.r_[destinations.wanted, free])
    return Forecast(base, flows, changed, power)


def _expected(model: Model[Any], comparison: Comparison, sent: Floats, received: Floats) -> Floats:
    base = comparison.base
    origins, destinations = (Side(sums[base.places]) for sums in (sent, received))
    given = Evidence(
        origins, destinations, diagonal=base.inputs.given.diagonal, costs=base.inputs.given.costs
    )
    return base.spread(prior(model, base.area, given))


def _add_new_pairs(
    after: Floats, model: Model[Any], comparison: Comparison, costs: Costs, origins: Ends, destinations: Ends
) -> None:
    """The base says nothing of a new zone or a new route, so the model's matrix of the future does."""
    new = origins.opened[:, None] | destinations.opened | (np.isinf(costs.before) & np.isfinite(costs.after))
    if not new.any():
        return
    base, future = comparison.base, comparison.future
    given, skim = future.inputs.given, base.inputs.given.costs
    if given.origins.totals is None and given.origins.bounds is not None:
        workers = np.where(origins.opened, origins.wanted, future.spread(given.origins.bounds))
        given = replace(given, origins=Side(bounds=workers[future.places]))
    scale = None if skim is None else CostScale.of(base.area, skim)
    generated = future.spread(prior(model, future.area, given, scale))
    old = ~new & (generated > 0)
    kept, model_has = after.sum(where=old), generated.sum(where=old)
    np.maximum(after, generated * (kept / model_has if kept and model_has else 1), out=after, where=new)
