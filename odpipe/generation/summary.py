"""What a planner can check of generated flows, as figures for their label and as lines of text."""

from typing import Any

import numpy as np

from odpipe.area import Area, Floats
from odpipe.compute.blocks import row_blocks
from odpipe.generation.costs import inside_m, mean_of, trip_costs
from odpipe.generation.counting import MEANINGS
from odpipe.generation.estimate import taking_part
from odpipe.generation.evidence import Evidence
from odpipe.generation.listing import Listing
from odpipe.generation.sampling import Sample
from odpipe.models.inputs.pairs import residents

_NAMES_SHOWN = 8
# As in `Profile.traits`: about that of zones with twenty times the residents.
_MOST_UNLIKENESS = 3
# The model's own mean trip is seldom off by this factor.
_FURTHEST_MEAN = 2


def figures_of(matrix: Floats, area: Area, given: Evidence) -> dict[str, Any]:
    """Figures to check, about the flows inside the area. A figure that would divide by 0 is None."""
    total, stayers = float(matrix.sum()), matrix.diagonal()
    summed_m = mean_of(area.distance_m, matrix) * total + float(stayers @ inside_m(area))
    figures = {
        "zones": len(area),
        "empty_zones": int((~taking_part(area, given)).sum()),
        "commuters": round(total, 1),
        "commuters_per_resident": _ratio(total, float(residents(area).sum())),
        "share_in_own_zone": _ratio(float(stayers.sum()), total),
        "mean_trip_km": _ratio(summed_m / 1000, total),
    }
    if given.costs is not None and total:
        figures["mean_cost"] = float(f"{mean_of(trip_costs(area, given.costs), matrix):.6g}")
    sides = {"workers": given.origins.bounds, "jobs": given.destinations.bounds}
    return figures | {
        f"share_of_{n}": _ratio(total, float(c.sum())) for n, c in sides.items() if c is not None
    }


def _ratio(part: float, whole: float) -> float | None:
    return round(part / whole, 4) if whole else None


def scope(area: Area, *, external: bool, origin: str = "by a model, not observed") -> str:
    """Two sentences for the label, on what the flows count and whom they leave out."""
    edge = "are in the zone external" if external else "are left out"
    return (
        f"Generated {origin}. The flows count {MEANINGS[area.counts]}, of those who "
        f"both live and work in these zones; commuters across the edge of the area {edge}."
    )


def readings(
    matrix: Floats, given: Evidence, listing: Listing | None, sample: Sample | None
) -> dict[str, str]:
    """What each file was taken for, as a sentence, by the name of its option."""
    found = {}
    if listing:
        found["observed"] = (
            f"The observed pairs were taken for {listing.meaning} (--observed-kind {listing.kind})."
        )
        if given.suppressed_zeros:
            found["observed"] += (
                f" No flow lies between 0 and {listing.least:,.6g}, so its {given.suppressed_zeros:,} zeros "
                "were taken for suppressed cells; --observed-kind random keeps them."
            )
    if sample:
        if not sample.even:
            level = "It covers some zones far better than others, so it was not used for the zones' totals"
        elif given.total is not None:
            level = "The total is the given one"
        elif sample.total:
            level = f"Its weights add up to {sample.total:,.0f} commuters"
        else:
            level = "It has no weights that expand to the area, so the total is the model's"
        found["survey"] = f"The survey was taken for a random sample. {level}."
    if given.districts and (absent := np.isnan(given.districts.flows)).any():
        district = given.districts.district
        filled = any(
            matrix[rows].any(where=absent[district[rows]][:, district]) for rows in row_blocks(len(matrix))
        )
        fate = "estimated" if filled else "taken for 0"
        found["district_flows"] = f"Pairs of districts that are absent, and {fate}: {absent.sum():,}."
    if given.costs is not None and (unreachable := np.isinf(given.costs).sum()):
        found["costs"] = (
            f"Pairs without a route, and so without commuters: {unreachable:,} of {matrix.size:,}."
        )
    return found


def warning(
    figures: dict[str, Any],
    similar: list[dict[str, Any]],
    given: Evidence,
    own_mean_cost: float | None = None,
) -> str | None:
    """The reasons to doubt a result, as sentences, or None.

    `own_mean_cost` is in the unit of `--mean-cost`.
    """
    doubts = [
        f"Empty cells of {side.bounds_column!r} got the median count per resident ({side.filled:,} in all); "
        "write 0 where there are none."
        for side in (given.origins, given.destinations)
        if side.filled
    ]
    if (figures["commuters_per_resident"] or 0) > 1:
        doubts.append("The totals give more commuters than there are residents; check the units of both.")
    if (
        given.mean_cost
        and own_mean_cost
        and abs(np.log(given.mean_cost / own_mean_cost)) > np.log(_FURTHEST_MEAN)
    ):
        doubts.append(
            f"--mean-cost {given.mean_cost:g} is far from the {own_mean_cost:,.3g} that would come out "
            "without it; check its unit, and that it leaves out commuters across the edge."
        )
    if given.costs is not None and np.isinf(given.costs).mean() > 0.5:
        doubts.append(
            "Most pairs have no cost, and were taken for unreachable; check that the skim is whole."
        )
    if similar and similar[0]["unlikeness"] > _MOST_UNLIKENESS:
        doubts.append(
            "These zones are unlike all on which the error was measured, in their residents or their "
            "spacing, so the errors and intervals are only a rough guide."
        )
    return " ".join(doubts) or None


def describe(label: dict[str, Any]) -> str:
    """A few lines about the flows that have this label."""
    figures = label["figures"]
    given = ", ".join(f"{name.replace('_', ' ')} = {value}" for name, value in label["given"].items())
    lines = [
        f"{figures['commuters']:,.0f} commuters in {figures['zones']:,} zone{'s' * (figures['zones'] > 1)}.",
        *_checks(figures, label["given"]),
        f"Model: {label['model']}",
        f"Columns used: {first_names(label['features']) or 'none; population is inferred'}",
        *(
            [f"Columns that this model cannot use: {first_names(label['ignored'])}"]
            if label["ignored"]
            else []
        ),
        f"Given: {given}"
        if given
        else "No totals were given, so the number of commuters is an estimate too.",
        *label["evidence"].values(),
        *_errors(label["similar"]),
        label["scope"],
        *(["An input or the fit is synthetic, so these flows are too."] if label["synthetic"] else []),
    ]
    return "\n".join(lines)


def _checks(figures: dict[str, Any], given: dict[str, Any]) -> list[str]:
    lines = []
    if figures["commuters"] and figures["commuters_per_resident"] is not None:
        lines.append(
            "{commuters_per_resident:.2f} commuters per resident; {share_in_own_zone:.0%} stay in their "
            "zone; the mean trip is {mean_trip_km:,.1f} km in a straight line.".format(**figures)
        )
    if "mean_cost" in figures:
        lines.append(f"The mean cost of a trip is {figures['mean_cost']:,.4g}.")
    shares = [
        f"{share:.0%} of the {n}" for n in ("workers", "jobs") if (share := figures.get(f"share_of_{n}"))
    ]
    if shares:
        lines.append(f"They are {' and '.join(shares)}; the others are not in these pairs of zones.")
    if empty := figures["empty_zones"]:
        advice = (
            "" if {"jobs", "destination_totals"} & set(given) else " If they have jobs, add a column jobs."
        )
        lines.append(f"Zones with no sign of residents or jobs, and so no flows: {empty:,}.{advice}")
    return lines


def _errors(similar: list[dict[str, Any]]) -> list[str]:
    if not similar:
        return ["No error has been measured for this fit."]
    return [
        "Measured blind on the most similar places, with the same totals (CPC is the share placed right):",
        *(
            f"  {place['place']}: CPC {place['cpc']:.2f}"
            + (f", total off by {place['total_error']:.0%}" if place["total_error"] else "")
            for place in similar
        ),
    ]


def first_names(names: list[str], shown: int = _NAMES_SHOWN) -> str:
    """For a line of text: `a, b, c and 12 more`."""
    more = f" and {len(names) - shown:,} more" if len(names) > shown else ""
    return ", ".join(names[:shown]) + more
