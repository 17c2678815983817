"""Refuse a base and a future whose difference would come from their files, and not from the plan."""

import numpy as np

from odpipe.area import Floats, Integers
from odpipe.errors import InputError
from odpipe.generation.inputs import Inputs
from odpipe.models.inputs.pairs import residents

# In spacings: a zone that moves further lies at another's place, and one that moves less keeps its shape.
ELSEWHERE, _REDRAWN = 0.9, 0.05
# A zone that is split or merged loses or gains more of its residents than this.
_SHARE_OF_RESIDENTS = 0.1


def refuse_other_columns(base: Inputs, future: Inputs) -> None:
    """Both states must have population, workers and jobs alike, or lack them alike."""
    first, second = (
        {
            "population": "population" in inputs.columns,
            "workers": inputs.given.origins.bounds is not None,
            "jobs": inputs.given.destinations.bounds is not None,
        }
        for inputs in (base, future)
    )
    for name in first:
        if first[name] != second[name]:
            has, lacks = ("base", "future") if first[name] else ("future", "base")
            remedy = "neither" if name == "population" else f"use --no-{name}"
            raise InputError(
                f"The {has} zones have {name}, but the {lacks} zones do not. Give both, or {remedy}."
            )


def refuse_empty_counts(inputs: Inputs) -> None:
    """Refuse empty workers or jobs. `generate` estimates them, but here its error would pass for a change."""
    for side in (inputs.given.origins, inputs.given.destinations):
        if side.filled:
            empty = np.isnan(inputs.table.counts(side.bounds_column, allow_empty=True))
            problem = "is empty; give a number, also where nothing changes, and 0 where there are none"
            inputs.table.refuse(side.bounds_column, empty, problem)


def refuse_other_zones(base: Inputs, future: Inputs, twins: Integers, moved: Floats) -> None:
    """Refuse a future whose zones are not the base's zones under the same ids.

    For each zone of the future, `twins` has its position in the base or -1, and `moved` how far it has moved,
    in distances to its nearest neighbour.
    """
    shared = twins >= 0
    if not shared.any():
        raise InputError(
            f"The base and the future share no zone: their ids look like {base.area.zones[0]!r} and "
            f"{future.area.zones[0]!r}. A zone must keep its id."
        )
    lacking = np.setdiff1d(np.arange(len(base.area)), twins)
    if len(lacking) > len(base.area) / 2:
        raise InputError(
            f"The future lacks {len(lacking):,} of the base's {len(base.area):,} zones, such as "
            f"{base.area.zones[lacking[0]]!r}. List all zones under their ids, also those that do not change."
        )
    if np.mean(moved[shared] > ELSEWHERE) > 0.5:
        raise InputError(
            "Most zones of the future lie elsewhere than the zones of the same id in the base. A zone must "
            "keep its id; check the numbering and the CRS."
        )
    if base.given.destinations.limits is None:
        _refuse_redrawn(base, future, twins, moved, lacking)


def _refuse_redrawn(base: Inputs, future: Inputs, twins: Integers, moved: Floats, lacking: Integers) -> None:
    """Without jobs, a zone that keeps its id would keep all its pull, and a new one get a guess on top."""
    before, after = residents(base.area)[twins], residents(future.area)
    new, redrawn = twins < 0, (twins >= 0) & (moved > _REDRAWN)
    cut = redrawn & (after < before * (1 - _SHARE_OF_RESIDENTS))
    joined = redrawn & (after > before * (1 + _SHARE_OF_RESIDENTS))
    for givers, takers in ((twins[cut], new), (lacking, new | joined)):
        if len(givers) and takers.any():
            raise InputError(
                f"The future seems to redraw zones: residents of {base.area.zones[givers[0]]!r} go, and "
                f"{future.area.zones[takers.argmax()]!r} gets some. Nothing says where the workplaces then "
                "lie. Give a column of jobs in both, or draw the base's zones as the future's."
            )
