"""How close a predicted OD matrix is to the true one. Everything is computed in float64."""

import math
from typing import NamedTuple

import numpy as np

from odpipe.area import Floats, Integers

METRICS = ("cpc", "rmse", "nrmse", "jsd_inflow", "jsd_outflow", "jsd_od")


class Cells(NamedTuple):
    """Distinct cells of two matrices of `zone_count` zones; every other cell is 0 in both."""

    zone_count: int
    origin: Integers
    destination: Integers
    truth: Floats
    prediction: Floats


def score_matrices(truth: Floats, prediction: Floats, *, diagonal: bool = True) -> dict[str, float]:
    """All `METRICS` of two (N, N) matrices, as in `score_cells`. RMSE is in the unit of the flows."""
    origin, destination = np.indices(truth.shape, dtype=np.int32).reshape(2, -1)
    cells = Cells(len(truth), origin, destination, truth.ravel(), prediction.ravel())
    return score_cells(cells, diagonal=diagonal)


def score_cells(cells: Cells, *, diagonal: bool = True) -> dict[str, float]:
    """All `METRICS` over the N² cells. Without `diagonal`, it is zeroed in both matrices.

    NRMSE is NaN where the true cells are all equal.
    """
    truth, prediction = (values.astype(np.float64, copy=False) for values in (cells.truth, cells.prediction))
    if not diagonal:
        inside = cells.origin == cells.destination
        truth, prediction = np.where(inside, 0, truth), np.where(inside, 0, prediction)
    count = cells.zone_count**2
    absent = count - len(truth)
    rmse = math.sqrt(np.square(truth - prediction).sum() / count)
    mean = truth.sum() / count
    deviation = math.sqrt((np.square(truth - mean).sum() + absent * mean**2) / count)

    def margin_jsd(zone: Integers) -> float:
        return jsd(
            np.bincount(zone, truth, cells.zone_count), np.bincount(zone, prediction, cells.zone_count)
        )

    return {
        "cpc": cpc(truth, prediction),
        "rmse": rmse,
        "nrmse": rmse / deviation if deviation > 1e-12 * mean else math.nan,
        "jsd_inflow": margin_jsd(cells.destination),
        "jsd_outflow": margin_jsd(cells.origin),
        "jsd_od": jsd(truth, prediction, extra_zeros=absent),
    }


def cpc(truth: Floats, prediction: Floats) -> float:
    """The common part of commuters, from 0 to 1. Two empty matrices agree."""
    total = truth.sum(dtype=np.float64) + prediction.sum(dtype=np.float64)
    return float(2 * np.minimum(truth, prediction).sum(dtype=np.float64) / total) if total else 1.0


def jsd(truth: Floats | Integers, prediction: Floats | Integers, extra_zeros: int = 0) -> float:
    """The Jensen-Shannon divergence, in bits, between histograms with bins [0,1), [1,2), [2,4), ...

    The bins end at the first edge above the true maximum; one more holds whatever lies beyond.
    """
    true_bins, predicted_bins = (np.maximum(np.frexp(values)[1], 0) for values in (truth, prediction))
    beyond = int(true_bins.max(initial=0)) + 1
    counts = np.array(
        [np.bincount(np.minimum(bins, beyond), minlength=beyond + 1) for bins in (true_bins, predicted_bins)]
    )
    counts[:, 0] += extra_zeros
    shares = counts / counts.sum(axis=1, keepdims=True)
    ratio = np.divide(shares, shares.mean(axis=0), out=np.ones_like(shares), where=shares > 0)
    return float(np.clip((shares * np.log2(ratio)).sum() / 2, 0, 1))
