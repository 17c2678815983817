"""AequilibraE's doubly constrained gravity model with exponential decay: the peer of `odpipe generate`."""

import numpy as np
import pandas as pd
from aequilibrae.distribution import GravityApplication, GravityCalibration, SyntheticGravityModel
from aequilibrae.matrix import AequilibraeMatrix
from scipy.optimize import newton


def _matrix(values: np.ndarray) -> AequilibraeMatrix:
    matrix = AequilibraeMatrix(index=np.arange(1, len(values) + 1))
    matrix["values"] = values
    return matrix


def apply_gravity(costs: np.ndarray, sent: np.ndarray, received: np.ndarray, decay: float) -> np.ndarray:
    """The flows for a `decay` per unit of cost."""
    impedance, model = _matrix(costs), SyntheticGravityModel()
    model.function, model.beta = "EXPO", decay
    vectors = pd.DataFrame({"sent": sent, "received": received}, impedance.index)
    gravity = GravityApplication(
        impedance=impedance, vectors=vectors, model=model, row_field="sent", column_field="received"
    )
    gravity.apply()
    return gravity.output["gravity"]


def calibrate_gravity(costs: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The flows of AequilibraE's own calibration to the mean cost of `truth`."""
    calibration = GravityCalibration(matrix=_matrix(truth), impedance=_matrix(costs), function="expo")
    calibration.calibrate()
    return calibration.result_matrix["gravity"]


def gravity_with_mean(
    costs: np.ndarray, sent: np.ndarray, received: np.ndarray, mean: float, tolerance: float
) -> np.ndarray:
    """That calibration stops short of the mean, so this finds the decay by the secant method."""
    flows = costs

    def error(decay: float) -> float:
        nonlocal flows
        flows = apply_gravity(costs, sent, received, decay)
        off = np.average(costs, weights=flows) / mean - 1
        return off * (abs(off) > tolerance)

    newton(error, 1 / mean, x1=1.5 / mean)
    return flows
