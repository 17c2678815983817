"""The radiation model (Simini, González, Maritan and Barabási 2012), with population as mass.

    probability(i, j) ∝ m(i) × m(j) / ((m(i) + s) × (m(i) + m(j) + s))

This is the chance that a commuter who leaves zone i works in j, where m is the population and s is that of
the other zones that are nearer to i than j is. Populations (N,) and distances (N, N) give flows (N, N).

Departures: the original has no diagonal and no totals, so two shares are fitted, each as a mean over areas.
They are the residents who work inside the area, and those of them who work in their own zone. The
probabilities are normalised over the area, because nobody in the matrix leaves it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from odpipe.area import Area, Arrays, Floats
from odpipe.models.base import Model
from odpipe.models.inputs.pairs import PairGeometry, residents


@dataclass(frozen=True)
class RadiationConfig:
    """The radiation model has no options."""


class Radiation(Model[RadiationConfig]):
    """The model `radiation`. `shares` are the two that it fits."""

    config_type = RadiationConfig
    columns_read = ("population",)
    shares: Floats

    def fit(self, train: Sequence[Area], validation: Sequence[Area]) -> None:
        jobs, inside, people = np.array(
            [(area.known_flows.sum(), area.known_flows.trace(), residents(area).sum()) for area in train]
        ).T
        self.shares = np.array([np.mean(jobs / np.maximum(people, 1)), np.mean(inside / np.maximum(jobs, 1))])

    def predict(self, area: Area) -> Floats:
        commuter_share, intra_zone_share = self.shares
        people = residents(area).astype(np.float64)
        # One more resident keeps empty zones from dividing by zero.
        mass = people + 1
        passed = np.maximum(PairGeometry(area).nearer[1], mass[:, None])
        choice = mass / (passed * (passed + mass))
        np.fill_diagonal(choice, 0)
        choice *= (1 - intra_zone_share) / np.maximum(choice.sum(axis=1, keepdims=True), 1e-300)
        np.fill_diagonal(choice, intra_zone_share if len(area) > 1 else 1)
        flows: Floats = commuter_share * people[:, None] * choice
        return flows

    def state(self) -> Arrays:
        return {"shares": self.shares}

    def restore(self, state: Arrays) -> None:
        self.shares = state["shares"]
