"""Commuters to whom distance means little, such as weekly ones, or those on a distant head office's payroll.

They are few, but make nearly half of Norway's kilometres, and zones give no hint of them. If the evidence
shows more long trips than the model has, it is far likelier that it missed them than that all are longer.
"""

import numpy as np

from odpipe.area import Floats
from odpipe.compute.blocks import row_blocks
from odpipe.generation.costs import mean_of
from odpipe.generation.evidence import Evidence
from odpipe.generation.projection import MeanCost, membership

# The shares of far commuters that are tried.
_SHARES = np.linspace(0, 0.05, 101)


def add_far_commuters(matrix: Floats, share: float) -> None:
    """In place, let this share of each zone's commuters choose among the zones by their jobs alone."""
    if share:
        sent, jobs = _margins(matrix)
        for rows in row_blocks(len(matrix)):
            matrix[rows] += share * (np.outer(sent[rows], jobs) * (matrix[rows] > 0) - matrix[rows])


def share_seen(matrix: Floats, given: Evidence) -> float:
    """The share that the matrix lacks by a survey or by all flows between districts."""
    (sent, jobs), shares = _margins(matrix), [0.0]
    if given.survey:
        (origin, destination, _), counts = given.survey
        shares.append(_likeliest(counts, matrix[origin, destination], sent[origin] * jobs[destination]))
    if given.districts and np.isfinite(flows := given.districts.flows).all():
        inside = membership(given.districts.district, len(flows))
        shares.append(_likeliest(flows, inside @ matrix @ inside.T, np.outer(inside @ sent, inside @ jobs)))
    return max(shares)


def share_for_mean(matrix: Floats, mean_cost: MeanCost) -> float:
    """The share that brings the matrix nearest to this mean trip."""
    (sent, jobs), (costs, mean, _) = _margins(matrix), mean_cost
    usual, far = mean_of(costs, matrix), sent @ (costs @ jobs.astype(costs.dtype)) / (sent.sum() or 1)
    return float(np.clip((mean - usual) / (far - usual), 0, _SHARES[-1])) if far > usual else 0


def _margins(matrix: Floats) -> tuple[Floats, Floats]:
    """The commuters from each zone, and each zone's share of the jobs."""
    return matrix.sum(axis=1), matrix.sum(axis=0) / (matrix.sum() or 1)


def _likeliest(counts: Floats, usual: Floats, far: Floats) -> float:
    possible = usual > 0
    counts, usual, far = counts[possible], usual[possible], far[possible]
    return float(_SHARES[np.argmax([counts @ np.log(usual + share * (far - usual)) for share in _SHARES])])
