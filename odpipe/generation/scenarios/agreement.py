"""Refuse base flows that cannot be the commuting of the base's zones.

What the flows leave of the workers and jobs is taken to cross the area's edge, so flows of another kind, or
only some of them, would give a plausible and wrong forecast.
"""

from typing import Any

import numpy as np

from odpipe.errors import InputError
from odpipe.generation.evidence import SLACK
from odpipe.generation.prior import prior
from odpipe.generation.scenarios.base import Base
from odpipe.generation.scenarios.comparison import State
from odpipe.models.base import Model

# Flows and counts from other years or sources disagree somewhat. But if over this share of the flows exceeds
# the zones' workers or jobs, they count something else, such as trips, or are transposed.
_MOST_SURPLUS = 0.2
# Flows with external zones should hold all workers or jobs. With under this share, they count only a group.
_LEAST_COUNTED = 0.5
# Exact totals may differ from the flows' sums by rounding: by this share, and by this many commuters.
_ROUNDING_SHARE, _ROUNDING_COMMUTERS = 1e-3, 1
# A list of the largest flows holds under this share of the commuters whom the model expects. A census that
# suppresses its smallest cells keeps more.
_LEAST_LISTED = 2 / 3
# Fewer flows than this cannot show where a list was cut.
_FEWEST_TO_JUDGE = 10
# Flows crowd just above a cut: this share of them lies within this factor of the smallest. The smallest
# weight of an expanded survey stands alone.
_CROWD_SHARE, _CROWD_FACTOR = 0.1, 2
# Flows with less than this of the workers or jobs, and of what the model expects, are a sample or a part.
_LEAST_SHARE = 0.2


def check_agreement(model: Model[Any], start: Base, base: State) -> None:
    """Refuse base flows that contradict the zones' totals, workers or jobs, or that are only a part."""
    _refuse_other_totals(start, base)
    _refuse_largest_only(model, start, base)
    _refuse_other_counts(start, base)
    _refuse_sample(model, start, base)


def _refuse_other_totals(start: Base, base: State) -> None:
    inner = start.matrix[: base.size, : base.size]
    for side, axis in ((base.inputs.given.origins, 1), (base.inputs.given.destinations, 0)):
        if side.totals is not None:
            if start.matrix.sum() > inner.sum() * (1 + SLACK):
                raise InputError(
                    "The base flows have external zones, so exact totals cannot describe them. Give the "
                    "columns to --workers and --jobs."
                )
            sums = inner.sum(axis=axis)[base.places]
            differs = ~np.isclose(side.totals, sums, rtol=_ROUNDING_SHARE, atol=_ROUNDING_COMMUTERS)
            problem = "is not the sum of the zone's base flows; the base's zones need the base's own totals"
            base.inputs.table.refuse(side.column, differs, problem)


def _refuse_largest_only(model: Model[Any], start: Base, base: State) -> None:
    """Such a list lacks many commuters, and has room for them in absent pairs below its smallest flow."""
    inside = base.own(start.matrix)
    least, crowd = np.quantile(inside[inside > 0], [0, _CROWD_SHARE])
    absent = np.count_nonzero(inside == 0) - np.count_nonzero(inside.diagonal() == 0)
    looks_cut = least > 1 and crowd <= _CROWD_FACTOR * least
    if not looks_cut or not absent or np.count_nonzero(inside) < _FEWEST_TO_JUDGE:
        return
    listed, expected = inside.sum(), prior(model, base.area, base.inputs.given).sum()
    if listed < _LEAST_LISTED * expected and absent * least > expected - listed:
        raise InputError(
            f"{start.source}: these look like the largest flows only. None is under {least:,.6g}, and they "
            f"hold {listed:,.0f} commuters where the zones suggest {expected:,.0f}. Complete them with "
            "`odpipe generate --observed`, and give its result as --base-flows."
        )


def _refuse_sample(model: Model[Any], start: Base, base: State) -> None:
    """With workers or jobs, nearly all of them would be taken to cross the edge, and so would new ones."""
    given, listed = base.inputs.given, start.matrix.sum()
    counts = [side.bounds.sum() for side in (given.origins, given.destinations) if side.bounds is not None]
    if listed >= _LEAST_SHARE * min(counts, default=0):
        return
    if listed < _LEAST_SHARE * (expected := prior(model, base.area, given).sum()):
        raise InputError(
            f"{start.source}: the flows hold {listed:,.0f} commuters, and the zones suggest {expected:,.0f}. "
            "If they are a sample, expand it with `odpipe generate --survey`. If they are one mode or group, "
            "give its own workers and jobs, or use --no-workers and --no-jobs."
        )


def _refuse_other_counts(start: Base, base: State) -> None:
    given = base.inputs.given
    for name, ends, side, matrix in (
        ("workers", "from", given.origins, start.matrix),
        ("jobs", "to", given.destinations, start.matrix.T),
    ):
        if side.totals is not None or side.bounds is None:
            continue
        sums = matrix.sum(axis=1)[base.places]
        surplus = np.maximum(sums - side.bounds, 0)
        if (share := surplus.sum() / sums.sum()) > _MOST_SURPLUS:
            zone = int(surplus.argmax())
            raise InputError(
                f"{start.source}: {sums[zone]:,.0f} commute {ends} {base.area.zones[zone]!r}, which has only "
                f"{side.bounds[zone]:,.0f} {name}; such surpluses are {share:.0%} of the flows. "
                "They must count each commuter once, with the home as the origin. If they count "
                f"something else, such as trips, scale them or use --no-{name}."
            )
        counts_all = given.diagonal and matrix[:, base.size :].any()
        if counts_all and sums.sum() < _LEAST_COUNTED * side.bounds.sum():
            raise InputError(
                f"{start.source}: the flows hold {sums.sum():,.0f} of the {side.bounds.sum():,.0f} {name}, "
                f"even with their external zones. Give the {name} they count, or use --no-{name}."
            )
