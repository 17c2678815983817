"""Correct a predicted OD matrix with the flows that are known for some of its pairs.

The result is prior × exp(correction). Each origin and each destination has its own regression on the other
end's place and kind, and on the length of the trip. A zone's coefficients are a part of its own plus a part
that it shares with zones that are near it or like it. Gaussian priors shrink both, so that a few known pairs
move the matrix a little and many move it a lot. Known flows are negative binomial counts.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array

from odpipe.area import Area, Floats, Integers
from odpipe.compute.blocks import row_blocks
from odpipe.models.inputs.pairs import PairGeometry

_LANDMARKS = 400
# Known pairs times zone traits. With more pairs than this allows, the weakest traits are left out.
_MAX_DESIGN_CELLS = 16_000_000
_SMALLEST_FLOW = 1e-3
_LARGEST_CORRECTION = 12.0
_FEWEST_EXPECTED_PAIRS = 2.0
_MOST_LISTED = 0.95


@dataclass(frozen=True)
class CalibrationConfig:
    """Deviations are those of the Gaussian priors, in log flow; a pair of them is (origin, destination).

    Attributes:
        places: Spatial patterns that describe a zone; `reach` is their range, in median distances.
        kinds: Principal components of the features that describe a zone; `kind_weight` is their share.
        level, decay, inside, affinity: A zone's own factor, slope on distance, diagonal cell, and liking
            for the other end's traits.
        shared_level, shared_decay, shared_affinity: The same, as shared by zones with similar traits.
        overall: The deviation of the coefficients that hold for the whole area.
        dispersion: The negative binomial's shape. Larger is closer to Poisson.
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
    dispersion: float = 30.0
    iterations: int = 60


class _Known(NamedTuple):
    origin: Integers
    destination: Integers
    flow: Floats


def calibrate(
    area: Area,
    prior: Floats,
    origin_index: Integers,
    destination_index: Integers,
    flow: Floats,
    config: CalibrationConfig | None = None,
) -> Floats:
    """A new matrix of `prior`'s type, in which the known pairs have their `flow` and the rest follow them.

    The known pairs are distinct. If none of them is below 1, they are taken for a list that leaves out its
    zeros, and so say less about the level than a random sample would. Other zeros of `prior` stay zero.
    """
    flows = np.array(prior, dtype=np.result_type(prior.dtype, np.float32))
    flow = np.asarray(flow, dtype=np.float64)
    usable = flows[origin_index, destination_index] > 0
    if usable.any():
        known = _Known(np.asarray(origin_index)[usable], np.asarray(destination_index)[usable], flow[usable])
        correction = _Correction(area, prior, known, config or CalibrationConfig())
        zeros_listed = bool(flow.min() < 1)
        coefficients = correction.fit(zeros_listed=zeros_listed)
        for rows in row_blocks(len(area)):
            flows[rows] = correction.apply(coefficients, rows)
        if not zeros_listed:
            _discount_unlisted(flows, known)
    flows[origin_index, destination_index] = flow
    return flows


def _discount_unlisted(flows: Floats, known: _Known) -> None:
    """The more of a zone's non-zero pairs a list holds, the likelier it is that its other pairs are zero."""
    size = len(flows)
    expected = np.full((2, size), _FEWEST_EXPECTED_PAIRS)
    for rows in row_blocks(size):
        non_zero = -np.expm1(-flows[rows])
        expected[0, rows] += non_zero.sum(axis=1)
        expected[1] += non_zero.sum(axis=0)
    listed = np.minimum([np.bincount(end, minlength=size) for end in known[:2]] / expected, _MOST_LISTED)
    for rows in row_blocks(size):
        share = np.maximum(listed[0, rows, None], listed[1]).astype(flows.dtype)
        flows[rows] *= (1 - share) / (1 + share * np.expm1(-flows[rows]))


def _count_loss(log_mean: Floats, flow: Floats, shape: float, *, zeros_listed: bool) -> tuple[float, Floats]:
    """The negative binomial's negative log-likelihood, up to a constant, and its gradient in `log_mean`."""
    log_odds = np.maximum(log_mean.astype(np.float64), -30) - np.log(shape)
    softplus = np.logaddexp(0, log_odds)
    share = np.exp(log_odds - softplus)
    loss, gradient = (flow + shape) * softplus - flow * log_odds, (flow + shape) * share - flow
    if not zeros_listed:
        non_zero = -np.expm1(-shape * softplus)
        loss += np.log(non_zero)
        gradient += shape * share * (1 - non_zero) / non_zero
    return float(loss.sum()), gradient


class _Correction:
    """Coefficients are (2, N, T + 4): for each end and zone, on the other end's T traits and 4 trip terms."""

    def __init__(self, area: Area, prior: Floats, known: _Known, config: CalibrationConfig) -> None:
        self.prior, self.known, self.config = prior, known, config
        self.geometry = PairGeometry(area)
        self.traits = _traits(area, config)[:, : 1 + _MAX_DESIGN_CELLS // len(known.flow)]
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
        # Many pairs may be on a scale of their own, as a survey is; one pair is more likely an odd pair.
        shared[0, 0, 0] = config.overall * len(self.known.flow) ** 0.25
        return own, shared

    def fit(self, *, zeros_listed: bool) -> Floats:
        origin, destination, flow = self.known
        traits, ends, pairs = self.traits, (origin, destination), np.arange(len(flow))
        trip = self._trip_terms(origin, destination)
        designs = [np.column_stack([traits[other], *trip]) for other in ends[::-1]]
        # The prior is a mean, and the mean of a log-normal factor lies half its variance above its median.
        variance = np.square(self.config.level)[:, None]
        offset = np.log(self.prior[origin, destination] + _SMALLEST_FLOW) - variance.sum() / 2
        members = [csr_array((np.ones_like(trip[0]), (end, pairs)), (len(traits), len(flow))) for end in ends]

        def by_zone(weights: Floats, designs: list[Floats]) -> Floats:
            for member in members:
                member.data[:] = weights[member.indices]
            return np.stack([member @ design for member, design in zip(members, designs, strict=True)])

        # Each parameter is measured in its posterior deviation, roughly, which is what makes L-BFGS fast.
        own, shared = self._deviations()
        curvature = by_zone(1 / (1 / (flow + 0.5) + 1 / self.config.dispersion), [d**2 for d in designs])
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
            loss, slope = _count_loss(log_mean, flow, self.config.dispersion, zeros_listed=zeros_listed)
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
        return np.where(self.prior[rows] > 0, (self.prior[rows] + _SMALLEST_FLOW) * factor, 0)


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
