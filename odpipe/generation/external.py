"""Commuters across the area's edge, as one more zone: the workers and jobs that are left over."""

import numpy as np

from odpipe.area import Area, Floats
from odpipe.errors import InputError
from odpipe.generation.evidence import SLACK, Evidence
from odpipe.io.flows import EXTERNAL
from odpipe.io.table import UserTable


def check_external(area: Area, given: Evidence, table: UserTable) -> None:
    """Refuse `--external` unless the commuters across the edge follow from workers and jobs."""
    if given.origins.bounds is None or given.destinations.bounds is None:
        raise InputError(
            "--external needs each zone's workers and jobs, with those that cross the edge. Add columns of "
            "these names, or name them with --workers and --jobs."
        )
    if not given.diagonal:
        raise InputError(
            "--external would count those who work in their own zone as leaving. Leave out --no-diagonal."
        )
    if EXTERNAL in area.zones:
        raise InputError(f"{table.name} has a zone {EXTERNAL!r}, the name that --external uses. Rename it.")


def with_external(matrix: Floats, given: Evidence) -> Floats:
    """With a last row and column, so that a zone's row adds up to its workers and its column to its jobs."""
    whole = np.pad(matrix, (0, 1))
    for side, axis, edge in ((given.origins, 1, whole[:-1, -1]), (given.destinations, 0, whole[-1, :-1])):
        assert side.bounds is not None
        left = side.bounds - matrix.sum(axis=axis)
        edge[:] = np.where(left > SLACK * side.bounds, left, 0)
    return whole
