"""Support vector regression (Rodríguez-Rueda et al. 2021) with an RBF kernel, on one pair at a time.

    flow(i, j) = offset(i) × level × (b + Σ w(k) × exp(−gamma × |x − landmark(k)|²))²

Here x holds the inputs of both zones and of the pair. A table (rows, 2 F + P) gives one flow a row.

Departures: an exact kernel cannot fit this many rows, so it is approximated on landmark pairs (the Nyström
method). The inputs are scaled, because the kernel vanishes on the raw ones that the benchmark's code gives
it. The loss is the squared epsilon-insensitive one, and the target is a square root, as in `rf`.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from pydantic import PositiveInt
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
        landmarks: How many of the sampled pairs the kernel is approximated on.
        gamma, c, epsilon: The inverse squared width of the kernel, the weight of the errors against the
            penalty, and the largest error that costs nothing.
        pair_emphasis: A factor on the few pair inputs, which the hundreds about the two zones would drown.
        search: How many values of `gamma` and of `c` are tried, a factor of 3 apart. Validation chooses.
    """

    pairs_per_area: PositiveInt = 40
    landmarks: PositiveInt = 1000
    gamma: float = 0.0005
    pair_emphasis: float = 4.0
    c: float = 1.0
    epsilon: float = 0.05
    search: PositiveInt = 1


class Machine(NamedTuple):
    """A fitted regression. `coefficients` are the intercept, and then one for each landmark."""

    landmarks: Floats
    coefficients: Floats
    gamma: float
    level: float = 1.0

    def root(self, rows: Floats) -> Floats:
        """The regression's output for each row of inputs, which is never below 0."""
        similarity = rbf_kernel(rows, self.landmarks, gamma=self.gamma)
        root: Floats = np.maximum(self.coefficients[0] + similarity @ self.coefficients[1:], 0)
        return root


class SupportVectorRegression(PairLearner[SvrConfig]):
    """The model `svr`."""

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
