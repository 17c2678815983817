"""`odpipe.score`: the benchmark's metrics for a user's own two flow tables."""

import numpy as np
import pandas as pd

from odpipe.area import Floats
from odpipe.errors import InputError
from odpipe.io.flows import FlowSource, FlowTable, bare_id, read_flows
from odpipe.metrics import Cells, score_cells, score_matrices


def score(
    truth: FlowSource | Floats, prediction: FlowSource | Floats, *, diagonal: bool = True
) -> dict[str, float]:
    """CPC, RMSE, NRMSE and the three JSDs, under the keys of `table.csv`.

    Takes two flow tables (DataFrames, or CSV or Parquet files) or two square arrays. The zones of tables are
    all ids in either, and an absent pair is 0. With `diagonal=False`, flows inside a zone are zeroed in both.
    """
    if isinstance(truth, np.ndarray | list) and isinstance(prediction, np.ndarray | list):
        return score_matrices(*_matrices(truth, prediction), diagonal=diagonal)
    cells = _align(read_flows(truth, "The truth"), read_flows(prediction, "The prediction"))
    return score_cells(cells, diagonal=diagonal)


def _matrices(truth: object, prediction: object) -> tuple[Floats, Floats]:
    try:
        first, second = np.asarray(truth, dtype=np.float64), np.asarray(prediction, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError("Give two square matrices of numbers, or two flow tables.") from None
    if first.shape != second.shape or first.ndim != 2 or not 0 < first.shape[0] == first.shape[1]:
        raise InputError(f"Give two square matrices of one size, not {first.shape} and {second.shape}.")
    for name, matrix in (("truth", first), ("prediction", second)):
        if not (np.isfinite(matrix).all() and matrix.min() >= 0):
            raise InputError(f"The {name} holds negative or non-finite flows.")
    return first, second


def _align(truth: FlowTable, prediction: FlowTable) -> Cells:
    """The pairs of either table; memory follows the rows, not the square of the zones."""
    if not len(truth.flow):
        raise InputError(f"{truth.source.name} has no rows, so there is nothing to compare with.")
    _refuse_lost_zeros(truth, prediction)
    zones = truth.zones.union(prediction.zones)
    ends = (table.positions(zones) for table in (truth, prediction))
    cell = np.concatenate([origin * len(zones) + work for origin, work in ends])
    # Tables that list most pairs need no hashing to be joined.
    cell, pairs = (cell, np.arange(len(zones) ** 2)) if len(zones) ** 2 <= len(cell) else pd.factorize(cell)
    true_flow, predicted_flow = np.zeros((2, len(pairs)))
    true_flow[cell[: len(truth.flow)]] = truth.flow
    predicted_flow[cell[len(truth.flow) :]] = prediction.flow
    origin, destination = np.divmod(pairs, len(zones))
    return Cells(len(zones), origin, destination, true_flow, predicted_flow)


def _refuse_lost_zeros(truth: FlowTable, prediction: FlowTable) -> None:
    """A spreadsheet that drops leading zeros would make every zone a stranger, and the score silently 0."""
    by_number = {bare_id(zone): zone for zone in truth.zones.difference(prediction.zones)}
    for zone in prediction.zones.difference(truth.zones):
        if twin := by_number.get(bare_id(zone)):
            raise InputError(
                f"{truth.source.name} has the zone {twin!r} where {prediction.source.name} has {zone!r}. "
                "Write ids alike in both, as text with their leading zeros."
            )
