"""What a scenario changes, and for whom: as a label, and as lines of text."""

from typing import Any

import numpy as np

from odpipe.area import Floats
from odpipe.generation.counting import MEANINGS
from odpipe.generation.model_choice import Chosen
from odpipe.generation.scenarios.base import Base
from odpipe.generation.scenarios.comparison import Comparison
from odpipe.generation.scenarios.forecast import Forecast
from odpipe.generation.scenarios.sides import workers_follow_residents
from odpipe.generation.summary import figures_of, first_names

_ZONES_SHOWN = 5
_SMALLEST_CHANGE = 0.5


def label_of(
    comparison: Comparison, result: Forecast, chosen: Chosen, start: Base, *, external: bool
) -> dict[str, Any]:
    """The label of a scenario's flows: both states' figures, the largest changes, and what was assumed."""
    base, future, size = comparison.base, comparison.future, len(comparison.zones)
    figures = {}
    for name, state, matrix in (("base", base, result.base), ("future", future, result.flows)):
        figures[name] = figures_of(state.own(matrix), state.area, state.inputs.given) | {
            "leaving": round(float(matrix[:size, size:].sum()), 1),
            "entering": round(float(matrix[size:, :size].sum()), 1),
        }
    changes = {
        side: _ranked(
            comparison.zones, *(m[:size, :size].sum(axis=axis) for m in (result.base, result.flows))
        )
        for side, axis in (("homes", 1), ("workplaces", 0))
    }
    given = base.inputs.given
    # Without a diagonal, what the flows leave of the workers includes those who work in their own zone.
    counted = given.origins.bounds is not None and given.destinations.bounds is not None and given.diagonal
    counts = "the same as the base's" if start.source else MEANINGS[base.area.counts]
    edge = "are in external zones" if external else "are left out"
    assumptions = _assumptions(comparison, result)
    if counted and start.source and not start.outside:
        assumptions.append("What the base flows leave of the workers and jobs is taken to cross the edge.")
    return {
        "generated": True,
        "synthetic": base.inputs.synthetic or future.inputs.synthetic or chosen.synthetic or start.synthetic,
        "scope": (
            f"A scenario, not observed. The flows count {counts}; "
            f"commuters across the edge of the area {edge}."
        ),
        "model": chosen.name,
        "base": start.source or "generated",
        "figures": figures,
        "changes": changes,
        "edge_known": external or counted,
        "assumptions": assumptions,
    }


def _ranked(zones: tuple[str, ...], before: Floats, after: Floats) -> dict[str, dict[str, float]]:
    change = after - before
    return {
        name: {
            zones[zone]: round(float(change[zone]), 1)
            for zone in np.argsort(-sign * change, kind="stable")[:_ZONES_SHOWN]
            if sign * change[zone] >= _SMALLEST_CHANGE
        }
        for name, sign in (("gain", 1), ("lose", -1))
    }


def _assumptions(comparison: Comparison, result: Forecast) -> list[str]:
    base, future, lines = comparison.base, comparison.future, []
    for zones, line in (
        (np.setdiff1d(future.places, base.places), "Zones that are new in the future"),
        (
            np.setdiff1d(base.places, future.places),
            "Zones that the future lacks, and that lose all their commuters",
        ),
        (
            np.flatnonzero(workers_follow_residents(comparison)),
            "Zones whose workers were left as they are, and were made to follow their residents",
        ),
    ):
        if len(zones):
            lines.append(f"{line}: {first_names([comparison.zones[zone] for zone in zones], _ZONES_SHOWN)}.")
    if not lines and np.array_equal(result.base, result.flows):
        lines.append("No flow changes. A plan acts only through residents, workers, jobs, zones and costs.")
    if base.inputs.given.destinations.limits is None:
        lines.append(
            "With no column of jobs, each zone attracts commuters as in the base, and jobs are no limit."
        )
    if not base.inputs.given.diagonal:
        lines.append("Those who work in their own zone are not counted.")
    if result.power is not None:
        lines.append(
            f"{result.changed_costs:,} pairs change in cost. Their flows respond to the power "
            f"-{result.power:.2f} of cost, as the base's fall off; no real before and after has checked "
            "this. Trips across the edge keep their cost, so cheaper trips inside draw commuters from them."
        )
    return lines


def describe(label: dict[str, Any]) -> str:
    """A few lines about the scenario that has this label."""
    base, future = label["figures"]["base"], label["figures"]["future"]

    def moved(name: str, digits: int = 0) -> str:
        before, after = (round(figures[name], digits) for figures in (base, future))
        return f"{before:,.{digits}f} to {after:,.{digits}f} ({after - before:+z,.{digits}f})"

    lines = [f"Commuters within the area go from {moved('commuters')}."]
    if base["commuters"] and future["commuters"]:
        lines.append(f"Their mean trip, in km in a straight line, goes from {moved('mean_trip_km', 2)}.")
        if "mean_cost" in base:
            lines.append(f"Their mean cost, in the skim's unit, goes from {moved('mean_cost', 2)}.")
    if label["edge_known"]:
        lines.append(f"Those who leave the area go from {moved('leaving')}.")
        lines.append(f"Those who enter it go from {moved('entering')}.")
    for side, by_sign in label["changes"].items():
        for sign, zones in by_sign.items():
            if zones:
                listed = ", ".join(f"{zone} ({change:+,.0f})" for zone, change in zones.items())
                lines.append(f"As {side}, these zones {sign} most: {listed}")
    lines += [f"Base: {label['base']}. Model: {label['model']}.", *label["assumptions"], label["scope"]]
    if label["synthetic"]:
        lines.append("An input or the fit is synthetic, so these flows are too.")
    return "\n".join(lines)
