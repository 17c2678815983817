"""A smooth correction of a predicted OD matrix, fitted to any likelihood of some of its pairs.

    flow(i, j) = prior(i, j) × exp(a(i) · terms(j, trip) + b(j) · terms(i, trip))

This is a regression with random effects. Each origin and each destination has its own coefficients on the
other end's traits, which say where it lies and what kind of zone it is, and on the length of the trip. They
are a part of its own plus a part that it shares with zones that are near it or like it. Gaussian priors
shrink both, so that a few known pairs move the matrix a little and many move it a lot.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array

from odpipe.area import Area, Floats, Integers
from odpipe.compute.blocks import row_blocks
from odpipe.models.inputs.pairs import PairGeometry

_LANDMARKS = 400
# Pairs times zone traits. With more pairs than this allows, the weakest traits are left out.
_MAX_DESIGN_CELLS = 16_000_000
_SMALLEST_FLOW = 1e-3
_LARGEST_CORRECTION = 12.0


@dataclass(frozen=True)
class CalibrationConfig:
    """The zones' traits, and the standard deviations of the Gaussian priors in log flow.

    A pair of deviations is for the origin and for the destination.

    Attributes:
        places: How many spatial patterns describe a zone. `reach` is their range, in median distances.
        kinds: How many principal components of the features describe a zone. `kind_weight` is their share.
        level, decay, inside, affinity: The deviations of a zone's own intercept, its slope on log distance,
            its diagonal cell, and its slopes on the other end's traits.
        shared_level, shared_decay, shared_affinity: The same, as shared by zones with similar traits.
        overall: The deviation of the slopes that hold for the whole area.
        total: The deviation of the area's one intercept. If None, it grows with the number of pairs.
        keeps_means: Whether a zone of which little is known keeps the prior's mean. If not, it keeps the
            median, and the likelihood must see to the total.
        dispersion: The negative binomial's shape. The larger it is, the closer the counts are to Poisson.
        iterations: The most steps of the optimiser, L-BFGS.
    """

    places: int = 24
    reach: float = 1.8
    kinds: int = 8
    kind_weight: float = 0.25
    level: tuple[float, float] = (0.06, 0.85)
    decay: tuple[float, float] = (0.05, 0.12)
    inside: float = 0.3
    affinity: tuple[float, float] = (0.06, 0.3)
    shared_level: tuple[float, float] = (0.15, 0.3)
    shared_decay: float = 0.1
    shared_affinity: float = 0.35
    overall: float = 0.08
    total: float | None = None
    keeps_means: bool = True
    dispersion: float = 30.0
    iterations: int = 60


class Likelihood(Protocol):
    """What is known of some pairs, as a function of the logs of their mean flows."""

    @property
    def origin(self) -> Integers:
        """(K,): the position of each pair's origin among the zones."""

    @property
    def destination(self) -> Integers:
        """(K,): the position of each pair's destination."""

    def loss(self, log_mean: Floats) -> tuple[float, Floats]:
        """The negative log-likelihood, up to a constant, and its gradient."""

    def information(self, log_mean: Floats) -> Floats:
        """The loss's second derivative for each pair, roughly."""


def corrected(area: Area, prior: Floats, likelihood: Likelihood, config: CalibrationConfig) -> Floats:
    """The mean flows, as a new matrix of `prior`'s type. Zeros of `prior` stay zero."""
    correction = _Correction(area, prior, likelihood, config)
    coefficients = correction.fit()
    flows = np.empty(prior.shape, dtype=np.result_type(prior.dtype, np.float32))
    for rows in row_blocks(len(area)):
        flows[rows] = correction.apply(coefficients, rows)
    return flows


class _Correction:
    """Coefficients are (2, N, T + 4): for each end and zone, on the other end's T traits and 4 trip terms."""

    def __init__(self, area: Area, prior: Floats, likelihood: Likelihood, config: CalibrationConfig) -> None:
        self.prior, self.likelihood, self.config = prior, likelihood, config
        self.geometry = PairGeometry(area)
        self.traits = _traits(area, config)[:, : 1 + _MAX_DESIGN_CELLS // len(likelihood.origin)]
        # Centres come from the whole matrix, since the known pairs may be few, or all of one kind.
        some = _landmarks(area)
        weights = prior[np.ix_(some, some)] + _SMALLEST_FLOW
        self.centres = [
            float(np.average(term, weights=weights)) for term in self._logs(some[:, None], some[None, :])
        ]

    def _logs(self, origin: Integers, destination: Integers) -> tuple[Floats, Floats]:
        trip_m = self.geometry.trip_m(origin, destination)
        return np.log(trip_m), np.log(self.prior[origin, destination] + _SMALLEST_FLOW)

    def _trip_terms(self, origin: Integers, destination: Integers) -> list[Floats]:
        log_trip, log_prior = self._logs(origin, destination)
        terms = (
            log_trip - self.centres[0],
            origin == destination,
            self.geometry.area.adjacent[origin, destination],
            (log_prior - self.centres[1]) / 2,
        )
        return [term.astype(np.float32) for term in terms]

    def _deviations(self) -> tuple[Floats, Floats]:
        """Of a zone's own coefficients, (2, 1, T + 4), and of the shared ones, (2, T, T + 4)."""
        config, count = self.config, self.traits.shape[1]
        own, shared = np.zeros((2, 1, count + 4)), np.zeros((2, count, count + 4))
        own[:, 0, 0], own[:, 0, count], own[0, 0, count + 1] = config.level, config.decay, config.inside
        own[:, 0, 1:count] = np.array(config.affinity)[:, None]
        shared[:, 1:, 0] = np.array(config.shared_level)[:, None]
        shared[:, 1:, count : count + 2] = config.shared_decay
        shared[0, 1:, 1:count] = config.shared_affinity
        shared[0, 0, count:] = config.overall
        # Many pairs may be on a scale of their own; one pair is more likely an odd pair.
        shared[0, 0, 0] = (
            config.overall * len(self.likelihood.origin) ** 0.25 if config.total is None else config.total
        )
        return own, shared

    def fit(self) -> Floats:
        origin, destination = self.likelihood.origin, self.likelihood.destination
        traits, ends, pairs = self.traits, (origin, destination), np.arange(len(origin))
        trip = self._trip_terms(origin, destination)
        designs = [np.column_stack([traits[other], *trip]) for other in ends[::-1]]
        # The prior is a mean, and the mean of a log-normal factor lies half its variance above its median.
        variance = np.square(self.config.level)[:, None] * self.config.keeps_means
        offset = np.log(self.prior[origin, destination] + _SMALLEST_FLOW) - variance.sum() / 2
        members = [
            csr_array((np.ones_like(trip[0]), (end, pairs)), (len(traits), len(origin))) for end in ends
        ]

        def by_zone(weights: Floats, designs: list[Floats]) -> Floats:
            for member in members:
                member.data[:] = weights[member.indices]
            return np.stack([member @ design for member, design in zip(members, designs, strict=True)])

        # Each parameter is measured in its posterior deviation, roughly, which is what makes L-BFGS fast.
        own, shared = self._deviations()
        curvature = by_zone(self.likelihood.information(offset), [d**2 for d in designs])
        deviation = np.concatenate([np.broadcast_to(own, curvature.shape), shared], axis=1)
        unit = (1 + deviation**2 * np.concatenate([curvature, traits.T**2 @ curvature], axis=1)) ** -0.5

        def coefficients(parameters: Floats) -> Floats:
            values = (parameters.reshape(unit.shape) * unit * deviation).astype(np.float32)
            combined: Floats = values[:, : len(traits)] + traits @ values[:, len(traits) :]
            return combined

        def objective(parameters: Floats) -> tuple[float, Floats]:
            log_mean = offset + sum(
                np.einsum("pc,pc->p", values[end], design)
                for values, end, design in zip(coefficients(parameters), ends, designs, strict=True)
            )
            loss, slope = self.likelihood.loss(log_mean)
            pull, standard = by_zone(slope, designs), parameters.reshape(unit.shape) * unit
            gradient = unit * (standard + deviation * np.concatenate([pull, traits.T @ pull], axis=1))
            return loss + float(np.square(standard).sum()) / 2, gradient.ravel()

        options = {"maxiter": self.config.iterations, "maxcor": 5}
        best = minimize(objective, np.zeros(unit.size), jac=True, method="L-BFGS-B", options=options)
        fitted = coefficients(best.x)
        fitted[:, :, 0] -= variance * (1 - unit[:, : len(traits), 0] ** 2) / 2
        return fitted

    def apply(self, coefficients: Floats, rows: slice) -> Floats:
        zones, count = np.arange(len(self.traits)), self.traits.shape[1]
        sending, receiving = coefficients[0, rows], coefficients[1]
        log_factor = sending[:, :count] @ self.traits.T + self.traits[rows] @ receiving[:, :count].T
        for column, term in enumerate(self._trip_terms(zones[rows, None], zones[None, :]), count):
            log_factor += term * (sending[:, column, None] + receiving[:, column])
        factor = np.exp(np.minimum(log_factor, _LARGEST_CORRECTION))
        flows: Floats = np.where(self.prior[rows] > 0, (self.prior[rows] + _SMALLEST_FLOW) * factor, 0)
        return flows


def _landmarks(area: Area) -> Integers:
    """Zones from all over the area, whatever their order."""
    return np.lexsort([area.lat, area.lon])[:: -(-len(area) // _LANDMARKS)]


def _traits(area: Area, config: CalibrationConfig) -> Floats:
    """(N, T): a constant, then where each zone lies and what kind it is, the strongest patterns first."""
    some = _landmarks(area)
    distance = area.distance_m[:, some].astype(np.float64)
    nearness = np.exp(-distance / (config.reach * np.median(distance) + 1))
    strengths, patterns = np.linalg.eigh(nearness[some])
    places = (nearness @ patterns / np.sqrt(np.maximum(strengths, 1e-6)))[:, ::-1][:, : config.places]

    logs = np.ma.masked_invalid(np.arcsinh(area.features.astype(np.float64)))
    scaled = np.clip(((logs - logs.mean(axis=0)) / (logs.std(axis=0) + 1e-6)).filled(0), -3, 3)
    kinds = scaled @ np.linalg.eigh(scaled.T @ scaled)[1][:, ::-1][:, : config.kinds]
    kinds *= config.kind_weight / (np.sqrt(kinds.var(axis=0).sum()) + 1e-3)

    traits = np.hstack([places - places.mean(axis=0), kinds])
    strongest_first = traits[:, np.argsort(-traits.var(axis=0))]
    return np.column_stack([np.ones(len(area)), strongest_first]).astype(np.float32)
