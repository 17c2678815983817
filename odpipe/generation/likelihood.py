"""The likelihood of a survey and a list of observed pairs: a sum with a term for each thing that was seen.

A pair's flow is a negative binomial count. A listed pair shows that count, an absent one may show that it is
below a ceiling, and a survey shows a thinned copy of it. Each term takes the logs of the pairs' means, and
gives its negative log-likelihood with the gradient, and its information as `Likelihood` has it.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, Self

import numpy as np

from odpipe.area import Floats, Integers
from odpipe.generation.ceilings import Ceilings
from odpipe.generation.evidence import Pairs
from odpipe.models.calibration import count_loss

# Of the pairs in which nothing was seen, about this many stand for all.
_MOST_SILENT_PAIRS = 150_000
_LARGEST_LOG = 50


class Cells(NamedTuple):
    """The pairs that a likelihood reads, by ascending flat position, and how many each stands for."""

    position: Integers
    weight: Floats

    @classmethod
    def of(cls, prior: Floats, seen: Sequence[Pairs], *, silent: bool) -> Self:
        """The `seen` pairs and, if `silent` ones say anything, a systematic sample of those by flow."""
        chance = (prior.ravel() > 0) * float(silent)
        if silent and prior.size > _MOST_SILENT_PAIRS:
            np.minimum(prior.ravel() * (_MOST_SILENT_PAIRS / prior.sum()), 1, out=chance)
        for pairs in seen:
            cells = np.ravel_multi_index(pairs[:2], prior.shape)
            chance[cells] = prior.take(cells) > 0
        reached = np.cumsum(chance)
        drawn = np.searchsorted(reached, np.arange(0.5, reached[-1]))
        return cls(drawn, 1 / chance[drawn])

    def values(self, pairs: Pairs, size: int) -> Floats:
        """The flow of each cell among the `pairs` of `size` zones, and NaN for the others."""
        cells = np.ravel_multi_index(pairs[:2], (size, size))
        index = np.searchsorted(self.position, cells).clip(max=len(self.position) - 1)
        found, values = self.position[index] == cells, np.full(len(self.position), np.nan)
        values[index[found]] = pairs.flow[found]
        return values


class Term(Protocol):
    """One kind of evidence."""

    def add_loss(self, log_mean: Floats, gradient: Floats) -> float:
        """Return the loss, and add its slopes to `gradient`."""

    def add_information(self, log_mean: Floats, information: Floats) -> None:
        """Add the loss's second derivatives, roughly."""


class Listed(NamedTuple):
    """The flows of these `cells`. If `chosen` among those above a floor, only the excess says anything."""

    cells: Integers
    flow: Floats
    weight: Floats
    shape: float
    chosen: tuple[Ceilings, float] | None = None

    def add_loss(self, log_mean: Floats, gradient: Floats) -> float:
        loss, slope = count_loss(log_mean[self.cells], self.flow, self.shape)
        if self.chosen:
            ceilings, least = self.chosen
            above, rise = ceilings.log_above(log_mean[self.cells], np.full(len(self.flow), least))
            loss, slope = loss + above, slope + rise
        gradient[self.cells] += self.weight * slope
        return float(self.weight @ loss)

    def add_information(self, log_mean: Floats, information: Floats) -> None:
        information[self.cells] += self.weight / (1 / (self.flow + 0.5) + 1 / self.shape)


class Censored(NamedTuple):
    """The flows of these `cells` are below their `ceiling`."""

    cells: Integers
    ceiling: Floats
    weight: Floats
    ceilings: Ceilings

    def add_loss(self, log_mean: Floats, gradient: Floats) -> float:
        below, slope = self.ceilings.log_below(log_mean[self.cells], self.ceiling)
        gradient[self.cells] -= self.weight * slope
        return -float(self.weight @ below)

    def add_information(self, log_mean: Floats, information: Floats) -> None:
        left, right = (
            self.ceilings.log_below(log_mean[self.cells] + s, self.ceiling)[1] for s in (-0.5, 0.5)
        )
        information[self.cells] += self.weight * np.maximum(left - right, 0)


class Respondents(NamedTuple):
    """The respondents `seen` in every cell. Only their shares count, so the rate may have any scale."""

    seen: Floats
    log_rate: Floats
    weight: Floats
    shape: float

    def _log_expected(self, log_mean: Floats) -> Floats:
        logs = np.minimum(log_mean, _LARGEST_LOG) + self.log_rate
        scaled: Floats = logs + np.log(self.seen.sum() / (self.weight @ np.exp(logs)))
        return scaled

    def add_loss(self, log_mean: Floats, gradient: Floats) -> float:
        logs = self._log_expected(log_mean)
        loss, slope = count_loss(logs, self.seen, self.shape)
        gradient += self.weight * (slope - np.exp(logs) * (self.weight @ slope / self.seen.sum()))
        return float(self.weight @ loss)

    def add_information(self, log_mean: Floats, information: Floats) -> None:
        expected = (np.exp(self._log_expected(log_mean)) + self.seen) / 2
        information += self.weight * expected / (1 + expected / self.shape)


class Total(NamedTuple):
    """The log of all flows is near that of `total`. So a zone that draws more leaves less for the others."""

    total: float
    deviation: float
    weight: Floats

    def add_loss(self, log_mean: Floats, gradient: Floats) -> float:
        flows = self.weight * np.exp(np.minimum(log_mean, _LARGEST_LOG))
        gap = np.log(flows.sum() / self.total) / self.deviation
        gradient += flows * (gap / self.deviation / flows.sum())
        return float(gap**2 / 2)

    def add_information(self, log_mean: Floats, information: Floats) -> None:
        """Adds nothing, since the total says next to nothing of any one pair."""


class Terms(NamedTuple):
    """The `Likelihood` of all terms together."""

    origin: Integers
    destination: Integers
    terms: Sequence[Term]

    def loss(self, log_mean: Floats) -> tuple[float, Floats]:
        gradient = np.zeros(len(log_mean))
        return sum(term.add_loss(log_mean, gradient) for term in self.terms), gradient

    def information(self, log_mean: Floats) -> Floats:
        information = np.zeros(len(log_mean))
        for term in self.terms:
            term.add_information(log_mean, information)
        return information
