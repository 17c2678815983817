"""Gravity models (Zipf 1946) with four parameters, in the origin-constrained form of Barbosa et al. (2018).

    pull(i, j) = population(j)^b × decay(i, j)
    flow(i, j) = constant × population(i)^a × pull(i, j) / Σ pull(i, k)

The decay is a power of the distance in `gm_p`, and exponential in `gm_e`. That follows the benchmark paper,
whose code swaps the two names. Populations (N,) and distances (N, N) give flows (N, N).

Departures: the benchmark paper does not divide by the sum, and then no one set of parameters can serve areas
of every size. Its code fits by squared error over all pairs, where we maximise a Poisson likelihood in which
every area weighs the same. `paper_setup` undoes both changes. In either form, a trip inside a zone is half as
long as the way to the nearest neighbour.
"""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import PositiveInt
from scipy.optimize import minimize

from odpipe.area import Area, Arrays, Floats, Integers
from odpipe.compute.blocks import row_blocks
from odpipe.models.base import Model
from odpipe.models.inputs.pairs import PairGeometry, residents

_TYPICAL_POPULATION = 4000


@dataclass(frozen=True)
class GravityConfig:
    """The options of both gravity models.

    Attributes:
        origins_per_area: The most rows of an area's matrix that are sampled for the fit.
        constrained: Whether each origin's commuters are fixed first, and then shared among the destinations.
        squared_error: Whether to fit by squared error, in which every pair weighs the same. In the Poisson
            likelihood, every area does.
    """

    origins_per_area: PositiveInt = 32
    constrained: bool = True
    squared_error: bool = False


class Gravity(Model[GravityConfig]):
    """What both decays share. `parameters` are the log of the constant, a, b, and the slope on `cost`."""

    config_type = GravityConfig
    config_before = {"constrained": True, "squared_error": False}
    paper_setup = {"constrained": False, "squared_error": True}
    columns_read = ("population",)
    parameters: Floats

    @abstractmethod
    def cost(self, trip_m: Floats) -> Floats:
        """The function of a trip's length to which the log of the decay is proportional."""

    def fit(self, train: Sequence[Area], validation: Sequence[Area]) -> None:
        rng = np.random.default_rng(self.seed)
        parts = []
        for area in train:
            origins = rng.permutation(len(area))[: self.config.origins_per_area]
            flows = area.known_flows[origins].ravel()
            per_pair, per_area = len(area) / len(origins), 1 / len(train) / max(float(flows.sum()), 1)
            weight = np.full(len(flows), per_pair if self.config.squared_error else per_area)
            parts.append((*self._terms(PairGeometry(area), origins), flows, weight))
        mass, pull, lengths, flows, weight = (np.concatenate(column) for column in zip(*parts, strict=True))

        def deviance(parameters: Floats) -> float:
            log_flows = self._log_flows(parameters, mass, pull, lengths)
            return float(weight @ (np.exp(log_flows) - flows * log_flows))

        def log_squared_error(parameters: Floats) -> float:
            errors = np.exp(self._log_flows(parameters, mass, pull, lengths)) - flows
            return float(np.log1p(weight @ errors**2))

        bounds = [(-20, 20), (0, 3), (0, 3), (-10, 0)]
        loss = log_squared_error if self.config.squared_error else deviance
        self.parameters = minimize(loss, np.array([6, 1, 0.5, -0.5]), bounds=bounds).x

    def predict(self, area: Area) -> Floats:
        geometry, zones = PairGeometry(area), np.arange(len(area))
        flows = np.empty((len(area), len(area)))
        for rows in row_blocks(len(area)):
            log_flows = self._log_flows(self.parameters, *self._terms(geometry, zones[rows]))
            flows[rows] = np.exp(log_flows).reshape(-1, len(area))
        return flows

    def _terms(self, geometry: PairGeometry, origins: Integers) -> tuple[Floats, Floats, Integers]:
        """Each origin's log mass; its pairs' log mass and cost, row after row; and each row's length."""
        size = len(geometry.area)
        mass = np.log((residents(geometry.area).astype(np.float64) + 1) / _TYPICAL_POPULATION)
        cost = self.cost(geometry.trip_m(origins[:, None], np.arange(size)))
        return mass[origins], np.c_[np.tile(mass, len(origins)), cost.ravel()], np.full(len(origins), size)

    def _log_flows(self, parameters: Floats, mass: Floats, pull: Floats, lengths: Integers) -> Floats:
        utility, log_sent = pull @ parameters[2:], parameters[0] + parameters[1] * mass
        if self.config.constrained:
            starts = np.cumsum(lengths) - lengths
            utility -= np.repeat(np.maximum.reduceat(utility, starts), lengths)
            log_sent -= np.log(np.add.reduceat(np.exp(utility), starts))
        log_flows: Floats = utility + np.repeat(log_sent, lengths)
        return log_flows

    def state(self) -> Arrays:
        return {"parameters": self.parameters}

    def restore(self, state: Arrays) -> None:
        self.parameters = state["parameters"]


class PowerGravity(Gravity):
    """The model `gm_p`, whose decay is a power of the trip's length."""

    def cost(self, trip_m: Floats) -> Floats:
        return np.log(trip_m)


class ExponentialGravity(Gravity):
    """The model `gm_e`, whose decay is exponential. Its slope is per 10 km."""

    def cost(self, trip_m: Floats) -> Floats:
        return trip_m / 10_000
