"""Rows of pair features, sampled evenly per area or streamed, so the full pair table is never in memory."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self, TypeVar

import numpy as np

from odpipe.area import Area, Arrays, Floats, Integers
from odpipe.compute.blocks import row_blocks
from odpipe.models.base import Model, nest, unnest
from odpipe.models.inputs.pairs import PAIR_INPUTS, PairGeometry, residents
from odpipe.models.inputs.zones import InputConfig, Preprocessor

Describe = Callable[[Area], Floats]
"""Gives a row of numbers for each zone: a preprocessor, or an embedding."""

_CELLS_PER_BLOCK = 1 << 14


@dataclass(frozen=True)
class PairTableConfig(InputConfig):
    pairs_per_area: int = 256


ConfigT = TypeVar("ConfigT", bound=PairTableConfig)


class Pairs(NamedTuple):
    """Sampled pairs. `weight` makes each area's jobs count as 1 in all."""

    origin: Integers
    destination: Integers
    flow: Floats
    weight: Floats


class PairTable(NamedTuple):
    """Learners predict `ratio`: a flow over its `even_flow`. `weight` is for that ratio and averages 1."""

    inputs: Floats
    ratio: Floats
    weight: Floats

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def even_flow(area: Area) -> Floats:
    """For each origin, its flow to any zone if a fifth of its residents spread evenly over the area."""
    return (0.2 * (residents(area) + 20) / len(area)).astype(np.float32)


def sample_pairs(area: Area, count: int, rng: np.random.Generator) -> Pairs:
    """Up to `count` pairs. The diagonal holds a quarter of the jobs, so it is a stratum of its own."""
    size = len(area)
    inside = rng.choice(size, min(size, max(1, count // 8)), replace=False)
    off_diagonal = size * (size - 1)
    between = rng.choice(off_diagonal, min(off_diagonal, count - len(inside)), replace=False)
    home, step = np.divmod(between, max(size - 1, 1))
    origin, destination = np.r_[inside, home], np.r_[inside, (home + step + 1) % size]
    stands_for = np.where(origin == destination, size / len(inside), off_diagonal / max(len(between), 1))
    flows = area.known_flows
    return Pairs(origin, destination, flows[origin, destination], stands_for / max(float(flows.sum()), 1))


def pair_rows(
    zones: Floats,
    geometry: PairGeometry,
    origin: Integers,
    destination: Integers,
    pair_inputs: Sequence[str] = PAIR_INPUTS,
) -> Floats:
    """A row a pair: the origin's inputs, the destination's, and the pair's own."""
    return np.hstack([zones[origin], zones[destination], geometry.inputs(origin, destination, pair_inputs)])


def sample_table(areas: Sequence[Area], describe: Describe, config: PairTableConfig, seed: int) -> PairTable:
    rng = np.random.default_rng(seed)
    parts = []
    for area in areas:
        origin, destination, flow, weight = sample_pairs(area, config.pairs_per_area, rng)
        zones = describe(area.without_flows())
        inputs = pair_rows(zones, PairGeometry(area), origin, destination, config.pair_inputs)
        even = even_flow(area)[origin]
        parts.append(PairTable(inputs, flow / even, weight * even))
    inputs, ratio, weight = PairTable.join(parts)
    # An area with a handful of jobs would otherwise outweigh hundreds.
    weight = np.minimum(weight, np.quantile(weight, 0.999))
    return PairTable(inputs, ratio, weight / weight.mean())


def predict_pairs(
    area: Area,
    zones: Floats,
    predict_ratio: Callable[[Floats], Floats],
    pair_inputs: Sequence[str] = PAIR_INPUTS,
) -> Floats:
    """The area's matrix from a learner of `PairTable.ratio`. `zones` has a row of inputs a zone."""
    size, geometry = len(area), PairGeometry(area)
    ratio = np.empty((size, size))
    for rows in row_blocks(size, _CELLS_PER_BLOCK):
        origin, destination = np.divmod(np.arange(rows.start * size, rows.stop * size), size)
        inputs = pair_rows(zones, geometry, origin, destination, pair_inputs)
        ratio[rows] = predict_ratio(inputs).reshape(-1, size)
    flows: Floats = np.maximum(ratio, 0) * even_flow(area)[:, None]
    return flows


def level_for(table: PairTable, predicted_ratio: Floats) -> float:
    """The factor that gives `predicted_ratio` the jobs of `table`; fitting square roots runs low."""
    return float(table.weight @ table.ratio) / max(float(table.weight @ predicted_ratio), 1e-9)


class PairLearner(Model[ConfigT]):
    """A learner on pair tables. Subclasses write `learn` and `ratio`, and add to the state."""

    preprocessor: Preprocessor

    @abstractmethod
    def learn(self, train: PairTable, validation: PairTable) -> None: ...

    @abstractmethod
    def ratio(self, inputs: Floats) -> Floats:
        """The predicted `PairTable.ratio` of each row."""

    @property
    def columns_read(self) -> Sequence[str]:
        return (*self.preprocessor.features, "land_area_m2")

    def fit(self, train: Sequence[Area], validation: Sequence[Area]) -> None:
        self.preprocessor = Preprocessor.fit(train, self.config.zone_inputs)
        self.learn(
            *(sample_table(part, self.preprocessor, self.config, self.seed) for part in (train, validation))
        )

    def predict(self, area: Area) -> Floats:
        return predict_pairs(area, self.preprocessor(area), self.ratio, self.config.pair_inputs)

    def state(self) -> Arrays:
        return nest("preprocessor", self.preprocessor.state())

    def restore(self, state: Arrays) -> None:
        self.preprocessor = Preprocessor.restore(unnest("preprocessor", state))
