"""Gradient-boosted regression trees (Robinson and Dilkina 2018) on the shared pair features.

The paper gives no settings. These trees have a Poisson loss and stop when validation error does.
"""

from odpipe.area import Arrays, Floats
from odpipe.models.inputs.pair_tables import PAPER_PAIR_TABLES, PairLearner, PairTable
from odpipe.models.trees import BoostingConfig, Trees, boost, restore_trees


class BoostedTrees(PairLearner[BoostingConfig]):
    config_type = BoostingConfig
    short_schedule = {"trees": 60, "shrinkage": 0.15, "leaves": 15, "min_pairs_per_leaf": 10}
    long_schedule = {"pairs_per_area": 2048, "trees": 2400, "shrinkage": 0.025}
    paper_setup = PAPER_PAIR_TABLES
    trees: Trees

    def learn(self, train: PairTable, validation: PairTable) -> None:
        self.trees = boost(self, train, validation)

    def ratio(self, inputs: Floats) -> Floats:
        return self.trees(inputs)

    def state(self) -> Arrays:
        return super().state() | self.trees.state()

    def restore(self, state: Arrays) -> None:
        super().restore(state)
        self.trees = restore_trees(state, self.runtime.threads)
