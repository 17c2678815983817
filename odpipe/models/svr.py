"""Support vector regression with an RBF kernel (Rodríguez-Rueda et al. 2021) on the shared pair features.

An exact kernel cannot fit this many rows, so it is approximated on landmark pairs (Nyström). The inputs are
standardised, unlike the authors', whose kernel vanishes. The target is a square root, as in `rf`, under the
squared epsilon-insensitive loss.
"""

from dataclasses import dataclass

import numpy as np
from sklearn.kernel_approximation import Nystroem
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import LinearSVR

from odpipe.area import Arrays, Floats
from odpipe.models.inputs.pair_tables import PairLearner, PairTable, PairTableConfig, level_for


@dataclass(frozen=True)
class SvrConfig(PairTableConfig):
    """`pair_emphasis` stretches the few distance inputs against the hundreds about the two zones."""

    pairs_per_area: int = 40
    landmarks: int = 1000
    gamma: float = 0.0005
    pair_emphasis: float = 4.0
    c: float = 1.0
    epsilon: float = 0.05


class SupportVectorRegression(PairLearner[SvrConfig]):
    config_type = SvrConfig
    short_schedule = {"landmarks": 200}
    landmarks: Floats
    coefficients: Floats
    level: float

    def learn(self, train: PairTable, validation: PairTable) -> None:
        config = self.config
        count = min(config.landmarks, len(train.ratio))
        kernel = Nystroem(gamma=config.gamma, n_components=count, random_state=self.seed)
        features = kernel.fit_transform(self._stretch(train.inputs))
        machine = LinearSVR(
            C=config.c, epsilon=config.epsilon, loss="squared_epsilon_insensitive", dual=False
        )
        machine.fit(features, np.sqrt(train.ratio), sample_weight=train.weight)
        self.landmarks = kernel.components_
        self.coefficients = np.r_[machine.intercept_, kernel.normalization_.T @ machine.coef_]
        self.level = level_for(validation, self._squared_fit(validation.inputs))

    def ratio(self, inputs: Floats) -> Floats:
        return self.level * self._squared_fit(inputs)

    def _stretch(self, inputs: Floats) -> Floats:
        stretched = inputs.astype(np.float64)
        stretched[:, -len(self.config.pair_inputs) :] *= self.config.pair_emphasis
        return stretched

    def _squared_fit(self, inputs: Floats) -> Floats:
        similarity = rbf_kernel(self._stretch(inputs), self.landmarks, gamma=self.config.gamma)
        ratio: Floats = np.maximum(self.coefficients[0] + similarity @ self.coefficients[1:], 0) ** 2
        return ratio

    def state(self) -> Arrays:
        learned = {"landmarks": self.landmarks, "coefficients": self.coefficients}
        return super().state() | learned | {"level": np.array(self.level)}

    def restore(self, state: Arrays) -> None:
        super().restore(state)
        self.landmarks, self.coefficients = state["landmarks"], state["coefficients"]
        self.level = float(state["level"])
