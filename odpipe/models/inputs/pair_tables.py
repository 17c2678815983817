"""Tables with a row for each pair of zones.

Training samples a fixed number of pairs from each area, and prediction works in blocks, so the table of all
pairs is never in memory.
"""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from pydantic import PositiveInt

from odpipe.area import Area, Arrays, Floats, Integers
from odpipe.compute.blocks import row_blocks
from odpipe.models.base import Model, nest, unnest
from odpipe.models.inputs.config import DEFAULT_INPUTS, INPUTS_BEFORE, PAPER_INPUTS, InputConfig
from odpipe.models.inputs.pairs import PAIR_INPUTS, PairGeometry
from odpipe.models.inputs.zones import Preprocessor

Describe = Callable[[Area], Floats]
"""Gives a row of numbers for each zone: a preprocessor, or an embedding."""

_CELLS_PER_BLOCK = 1 << 14


@dataclass(frozen=True)
class PairTableConfig(InputConfig):
    """How a learner on pair tables samples its rows and weighs its errors.

    Attributes:
        pairs_per_area: The most pairs that are sampled from one area.
        equal_areas: Whether every area weighs the same in the loss. If not, every pair does.
        squared_error: Whether the loss is the plain squared error, in place of one that suits counts.
    """

    pairs_per_area: PositiveInt = 256
    equal_areas: bool = True
    squared_error: bool = False

    @property
    def power(self) -> int:
        """The root of the ratio that is fitted by learners that have no Poisson loss."""
        return 1 if self.squared_error else 2

    def level(self, table: PairTable, fitted_root: Floats) -> float:
        """The factor that restores the jobs of `table`, since fitting square roots runs low."""
        return 1.0 if self.squared_error else level_for(table, fitted_root**2)


PAIR_TABLES_BEFORE = INPUTS_BEFORE | {"equal_areas": True, "squared_error": False}
PAPER_PAIR_TABLES = PAPER_INPUTS | {"equal_areas": False, "squared_error": True}


class Pairs(NamedTuple):
    """Sampled pairs. `weight` is how many of the area's pairs each one stands for."""

    origin: Integers
    destination: Integers
    flow: Floats
    weight: Floats


class PairTable(NamedTuple):
    """Rows to learn from.

    Attributes:
        inputs: (rows, 2 F + P), as `pair_rows` gives them.
        ratio: (rows,), the target: each flow over its `unit_flow`.
        weight: (rows,), the weight of each row in the loss. It averages 1.
    """

    inputs: Floats
    ratio: Floats
    weight: Floats

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """One table with the rows of all `parts`."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def sample_pairs(area: Area, count: int, rng: np.random.Generator) -> Pairs:
    """Up to `count` pairs. The diagonal holds a quarter of the jobs, so it is a stratum of its own."""
    size = len(area)
    inside = rng.choice(size, min(size, max(1, count // 8)), replace=False)
    off_diagonal = size * (size - 1)
    between = rng.choice(off_diagonal, min(off_diagonal, count - len(inside)), replace=False)
    home, step = np.divmod(between, max(size - 1, 1))
    origin, destination = np.r_[inside, home], np.r_[inside, (home + step + 1) % size]
    stands_for = np.where(origin == destination, size / len(inside), off_diagonal / max(len(between), 1))
    return Pairs(origin, destination, area.known_flows[origin, destination], stands_for)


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
    """Sample the pairs of each area, and weigh them so that they stand for all of its pairs."""
    rng = np.random.default_rng(seed)
    parts = []
    for area in areas:
        origin, destination, flow, weight = sample_pairs(area, config.pairs_per_area, rng)
        zones = describe(area.without_flows())
        inputs = pair_rows(zones, PairGeometry(area), origin, destination, config.pair_inputs)
        if config.equal_areas:
            weight = weight / max(float(area.known_flows.sum()), 1)
        unit = config.unit_flow(area)[origin]
        parts.append(PairTable(inputs, flow / unit, weight * unit))
    inputs, ratio, weight = PairTable.join(parts)
    # An area with a handful of jobs would otherwise outweigh hundreds.
    weight = np.minimum(weight, np.quantile(weight, 0.999))
    return PairTable(inputs, ratio, weight / weight.mean())


def predict_pairs(
    area: Area,
    zones: Floats,
    predict_ratio: Callable[[Floats], Floats],
    config: InputConfig = DEFAULT_INPUTS,
) -> Floats:
    """The area's (N, N) flows from a learner of `PairTable.ratio`. `zones` is (N, F)."""
    size, geometry = len(area), PairGeometry(area)
    ratio = np.empty((size, size))
    for rows in row_blocks(size, _CELLS_PER_BLOCK):
        origin, destination = np.divmod(np.arange(rows.start * size, rows.stop * size), size)
        inputs = pair_rows(zones, geometry, origin, destination, config.pair_inputs)
        ratio[rows] = predict_ratio(inputs).reshape(-1, size)
    flows: Floats = np.maximum(ratio, 0) * config.unit_flow(area)[:, None]
    return flows


def level_for(table: PairTable, predicted_ratio: Floats) -> float:
    """The factor that gives `predicted_ratio` the jobs of `table`; fitting square roots runs low."""
    return float(table.weight @ table.ratio) / max(float(table.weight @ predicted_ratio), 1e-9)


class PairLearner[ConfigT: PairTableConfig](Model[ConfigT]):
    """A learner on pair tables. Subclasses write `learn` and `ratio`, and add to the state."""

    config_before = PAIR_TABLES_BEFORE
    preprocessor: Preprocessor

    @abstractmethod
    def learn(self, train: PairTable, validation: PairTable) -> None:
        """Fit to the rows of `train`; `validation` is for choices such as when to stop."""

    @abstractmethod
    def ratio(self, inputs: Floats) -> Floats:
        """The predicted `PairTable.ratio` of each row."""

    @property
    def columns_read(self) -> Sequence[str]:
        return (*self.preprocessor.features, "land_area_m2")

    def fit(self, train: Sequence[Area], validation: Sequence[Area]) -> None:
        self.preprocessor = Preprocessor.fit(train, self.config.zone_inputs, self.config.scaling)
        self.learn(
            *(sample_table(part, self.preprocessor, self.config, self.seed) for part in (train, validation))
        )

    def predict(self, area: Area) -> Floats:
        return predict_pairs(area, self.preprocessor(area), self.ratio, self.config)

    def state(self) -> Arrays:
        return nest("preprocessor", self.preprocessor.state())

    def restore(self, state: Arrays) -> None:
        self.preprocessor = Preprocessor.restore(unnest("preprocessor", state))
