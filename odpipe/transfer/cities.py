"""Cities with any feature columns and any share of known flows, and the task that two of them make."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from odpipe.area import Area, Flags, Floats, Integers
from odpipe.features import FEATURE_NAMES
from odpipe.models.inputs.pairs import PairGeometry
from odpipe.models.inputs.scaling import Standardiser

MIN_SOURCE_ZONES = 20
_HELD_OUT_SHARE = 0.1


class Known(NamedTuple):
    """Distinct pairs and their flows. Every other pair is unknown."""

    origin: Integers
    destination: Integers
    flow: Floats

    @classmethod
    def of(cls, flows: Floats) -> Self:
        """Every cell of a matrix, row after row."""
        return cls(*np.divmod(np.arange(flows.size), len(flows)), flows.flatten())

    @property
    def size(self) -> int:
        return len(self.flow)

    def take(self, index: Integers) -> Self:
        """The pairs at these positions."""
        return type(self)(self.origin[index], self.destination[index], self.flow[index])

    def first(self, count: int) -> Self:
        """The first `count` pairs, or all if there are fewer."""
        return self.take(np.arange(min(count, self.size)))

    def split(self, seed: int) -> tuple[Self, Self]:
        """Pairs to learn from, and a tenth to decide when to stop."""
        training, held_out = split(self.size, seed)
        return self.take(training), self.take(held_out)


@dataclass(frozen=True, eq=False)
class City:
    """`area` holds only where the zones lie. `features` is (N, F), with NaN for unknown."""

    area: Area
    features: Floats
    known: Known

    @classmethod
    def of(cls, area: Area) -> Self:
        """Take the area's features and flows out of it, so that a method cannot reach what a mask hides."""
        known = Known.of(np.empty((0, 0)) if area.flows is None else area.flows)
        blank = np.full((len(area), len(FEATURE_NAMES)), np.nan)
        return cls(replace(area, features=blank, flows=None), area.features, known)

    def __len__(self) -> int:
        return len(self.area)

    @cached_property
    def geometry(self) -> PairGeometry:
        return PairGeometry(self.area)

    @cached_property
    def zeros_listed(self) -> bool:
        """Whether any known flow is below 1. If none is, the list may have left out its zeros."""
        return bool((self.known.flow < 1).any())

    @cached_property
    def digest(self) -> str:
        """Identifies all that a method can learn from this city."""
        return array_digest([self.area.distance_m, self.area.adjacent, self.features, *self.known])


class Source:
    """The data-rich city, in one or more parts. It alone decides which features count, and their scale."""

    def __init__(self, parts: Sequence[City]) -> None:
        self.parts = tuple(parts)
        features = np.vstack([part.features for part in parts])
        scaler = Standardiser.fit(_signed_log(features))
        self.usable: Flags = scaler.deviation > 1e-6
        self._scaler = scaler.take(self.usable)
        self.values = np.nan_to_num(self.scale(features))

    @property
    def parts_with_flows(self) -> list[City]:
        return [part for part in self.parts if part.known.size]

    def scale(self, features: Floats) -> Floats:
        """Standard scores of the logs of the usable features. Unknown stays NaN."""
        return self._scaler(_signed_log(features[:, self.usable]))


@dataclass(frozen=True, eq=False)
class Task:
    """All that a method may see. The features that the target lacks in every zone are the hidden ones."""

    source: Source
    target: City

    @cached_property
    def hidden(self) -> Flags:
        """Which of the source's usable features the target lacks."""
        return np.asarray(np.isnan(self.source.scale(self.target.features)).all(axis=0))

    def observed(self, city: City) -> Floats:
        """The scaled features that both cities have. A gap takes the source's mean."""
        return np.nan_to_num(self.source.scale(city.features)[:, ~self.hidden])


def split(size: int, seed: int) -> tuple[Integers, Integers]:
    """Shuffled rows to learn from, and a tenth to decide when to stop. A handful of rows serve as both."""
    order, held_out = np.random.default_rng(seed).permutation(size), int(_HELD_OUT_SHARE * size)
    return order[held_out:], order[: held_out or None]


def array_digest(arrays: Iterable[Any]) -> str:
    """The SHA-256 of the arrays' bytes, for the keys of the cache."""
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def _signed_log(values: Floats) -> Floats:
    logs: Floats = np.sign(values) * np.log1p(np.abs(values), dtype=np.float64)
    return logs
