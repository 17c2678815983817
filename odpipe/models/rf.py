"""A random forest (Pourebrahim et al. 2019) of 100 trees, which look at one pair at a time.

    flow(i, j) = offset(i) × level × (mean of the trees at (zone i, zone j, pair i j))²

A table of sampled pairs (rows, 2 F + P) gives one flow a row.

Departures: the trees fit the square root of a flow over its offset, which tames the heavy tail. The squares
then run low, so one factor from the validation areas restores the level. With `paper_setup`, the trees fit
the flows as they are.
"""

from dataclasses import dataclass

import numpy as np
from pydantic import PositiveInt

from odpipe.area import Arrays, Floats
from odpipe.models.inputs.pair_tables import PAPER_PAIR_TABLES, PairLearner, PairTable
from odpipe.models.trees import TreeConfig, Trees, grow, restore_trees


@dataclass(frozen=True)
class ForestConfig(TreeConfig):
    """The options of `rf`. Each tree grows on a random `row_share` of the sampled pairs."""

    trees: PositiveInt = 100
    leaves: PositiveInt = 1023
    min_pairs_per_leaf: PositiveInt = 10
    row_share: float = 0.4


class RandomForest(PairLearner[ForestConfig]):
    """The model `rf`."""

    config_type = ForestConfig
    short_schedule = {"trees": 20, "leaves": 63}
    long_schedule = {
        "pairs_per_area": 1024,
        "trees": 300,
        "leaves": 4095,
        "min_pairs_per_leaf": 5,
        "feature_share": 0.33,
    }
    paper_setup = PAPER_PAIR_TABLES
    trees: Trees
    level: float

    def learn(self, train: PairTable, validation: PairTable) -> None:
        self.trees = grow(
            self,
            train._replace(ratio=train.ratio ** (1 / self.config.power)),
            None,
            boosting="rf",
            bagging_freq=1,
            bagging_fraction=self.config.row_share,
            feature_fraction=self.config.feature_share,
        )
        self.level = self.config.level(validation, self.trees(validation.inputs))

    def ratio(self, inputs: Floats) -> Floats:
        return self.level * self.trees(inputs) ** self.config.power

    def state(self) -> Arrays:
        return super().state() | self.trees.state() | {"level": np.array(self.level)}

    def restore(self, state: Arrays) -> None:
        super().restore(state)
        self.trees, self.level = restore_trees(state, self.runtime.threads), float(state["level"])
