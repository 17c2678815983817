"""Support vector regression with an RBF kernel (Rodríguez-Rueda et al. 2021) on the shared pair features.

An exact kernel cannot fit this many rows, so it is approximated on landmark pairs (Nyström). The inputs are
scaled, unlike the authors', whose kernel vanishes. The target is a square root, as in `rf`, under the
squared epsilon-insensitive loss.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from sklearn.kernel_approximation import Nystroem
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import LinearSVR

from odpipe.area import Arrays, Floats
from odpipe.models.inputs.pair_tables import (
    PAIR_TABLES_BEFORE,
    PAPER_PAIR_TABLES,
    PairLearner,
    PairTable,
    PairTableConfig,
)


@dataclass(frozen=True)
class SvrConfig(PairTableConfig):
    """The options of `svr`.

    Attributes:
        pair_emphasis: Stretches the few distance inputs against the hundreds about the two zones.
        search: How many values of `gamma` and of `c` are tried, a factor of 3 apart. Validation chooses.
    """

    pairs_per_area: int = 40
    landmarks: int = 1000
    gamma: float = 0.0005
    pair_emphasis: float = 4.0
    c: float = 1.0
    epsilon: float = 0.05
    search: int = 1


class Machine(NamedTuple):
    """`coefficients` are the intercept, and then one for each landmark."""

    landmarks: Floats
    coefficients: Floats
    gamma: float
    level: float = 1.0

    def root(self, rows: Floats) -> Floats:
        similarity = rbf_kernel(rows, self.landmarks, gamma=self.gamma)
        root: Floats = np.maximum(self.coefficients[0] + similarity @ self.coefficients[1:], 0)
        return root


class SupportVectorRegression(PairLearner[SvrConfig]):
    config_type = SvrConfig
    config_before = PAIR_TABLES_BEFORE | {"search": 1}
    short_schedule = {"landmarks": 200}
    long_schedule = {"pairs_per_area": 64, "landmarks": 2000, "search": 3}
    # The authors' gamma and C, and scikit-learn's epsilon of a tenth of a commuter.
    paper_setup = PAPER_PAIR_TABLES | {"gamma": 0.01, "c": 100.0, "epsilon": 0.001, "pair_emphasis": 1.0}
    machine: Machine

    def learn(self, train: PairTable, validation: PairTable) -> None:
        rows, scored = self._stretch(validation.inputs), []
        for machine in self._candidates(train):
            root = machine.root(rows)
            level = self.config.level(validation, root)
            error = validation.weight @ np.abs(level * root**self.config.power - validation.ratio)
            scored.append((error, machine._replace(level=level)))
        _, self.machine = min(scored, key=lambda candidate: candidate[0])

    def _candidates(self, train: PairTable) -> Iterator[Machine]:
        config = self.config
        count = min(config.landmarks, len(train.ratio))
        factors = [3 ** (step - config.search // 2) for step in range(max(config.search, 1))]
        for gamma in (config.gamma * factor for factor in factors):
            kernel = Nystroem(gamma=gamma, n_components=count, random_state=self.seed)
            features = kernel.fit_transform(self._stretch(train.inputs))
            for c in (config.c * factor for factor in factors):
                linear = LinearSVR(
                    C=c, epsilon=config.epsilon, loss="squared_epsilon_insensitive", dual=False
                )
                linear.fit(features, train.ratio ** (1 / config.power), sample_weight=train.weight)
                coefficients = np.r_[linear.intercept_, kernel.normalization_.T @ linear.coef_]
                yield Machine(kernel.components_, coefficients, gamma)

    def ratio(self, inputs: Floats) -> Floats:
        return self.machine.level * self.machine.root(self._stretch(inputs)) ** self.config.power

    def _stretch(self, inputs: Floats) -> Floats:
        stretched = inputs.astype(np.float64)
        stretched[:, -len(self.config.pair_inputs) :] *= self.config.pair_emphasis
        return stretched

    def state(self) -> Arrays:
        return super().state() | {name: np.asarray(value) for name, value in self.machine._asdict().items()}

    def restore(self, state: Arrays) -> None:
        super().restore(state)
        # Fits from before `search` have the gamma of their config.
        gamma = float(state.get("gamma", self.config.gamma))
        self.machine = Machine(state["landmarks"], state["coefficients"], gamma, float(state["level"]))
