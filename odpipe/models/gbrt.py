"""Gradient-boosted regression trees (Robinson and Dilkina 2018), which look at one pair at a time.

    flow(i, j) = offset(i) × exp(sum of the trees at (zone i, zone j, pair i j))

A table of sampled pairs (rows, 2 F + P) gives one flow a row.

Departures: the benchmark paper gives no settings, and its code fits the flows by squared error, which
`paper_setup` restores. These trees have the offset and a Poisson loss, and boosting stops when the validation
error no longer falls.
"""

from odpipe.area import Arrays, Floats
from odpipe.models.inputs.pair_tables import PAPER_PAIR_TABLES, PairLearner, PairTable
from odpipe.models.trees import BoostingConfig, Trees, boost, restore_trees


class BoostedTrees(PairLearner[BoostingConfig]):
    """The model `gbrt`."""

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
