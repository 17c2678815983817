"""Tree ensembles on pair tables, through LightGBM, stored in its text format."""

from dataclasses import dataclass
from typing import Any

import lightgbm
import numpy as np
from pydantic import PositiveInt

from odpipe.area import Arrays, Floats
from odpipe.models.base import Model
from odpipe.models.inputs.pair_tables import PairTable, PairTableConfig


@dataclass(frozen=True)
class TreeConfig(PairTableConfig):
    """The number and the size of the trees. Each tree sees a random `feature_share` of the inputs."""

    trees: PositiveInt = 600
    leaves: PositiveInt = 63
    min_pairs_per_leaf: PositiveInt = 100
    feature_share: float = 0.2


@dataclass(frozen=True)
class BoostingConfig(TreeConfig):
    """The options of boosted trees. `shrinkage` is the learning rate, and `trees` is an upper limit."""

    shrinkage: float = 0.05


@dataclass(frozen=True)
class Trees:
    """A fitted ensemble. Calling it on (rows, inputs) gives one prediction a row."""

    booster: lightgbm.Booster
    threads: int

    def __call__(self, inputs: Floats) -> Floats:
        return np.asarray(self.booster.predict(inputs, num_threads=self.threads))

    def state(self) -> Arrays:
        """The trees in LightGBM's text format, as an array of bytes."""
        return {"trees": np.frombuffer(self.booster.model_to_string().encode(), dtype=np.uint8)}


def restore_trees(state: Arrays, threads: int) -> Trees:
    """The inverse of `Trees.state`."""
    return Trees(lightgbm.Booster(model_str=state["trees"].tobytes().decode()), threads)


def grow(model: Model[Any], train: PairTable, validation: PairTable | None, **parameters: Any) -> Trees:
    """Grow the trees of a model whose config is a `TreeConfig`; `validation` stops boosting early."""
    config: TreeConfig = model.config
    parameters |= {
        "num_leaves": config.leaves,
        "min_data_in_leaf": config.min_pairs_per_leaf,
        "max_bin": 63,
        "seed": model.seed,
        "num_threads": model.runtime.threads,
        # Together these make the trees the same on any number of threads.
        "deterministic": True,
        "force_col_wise": True,
        "verbosity": -1,
    }
    data = lightgbm.Dataset(train.inputs, train.ratio, weight=train.weight)
    held_out = []
    if validation is not None:
        held_out = [data.create_valid(validation.inputs, validation.ratio, weight=validation.weight)]
        parameters["early_stopping_round"] = 50
    return Trees(lightgbm.train(parameters, data, config.trees, held_out), model.runtime.threads)


def boost(model: Model[Any], train: PairTable, validation: PairTable) -> Trees:
    """Boost the trees of a model whose config is a `BoostingConfig`, by Poisson loss or squared error."""
    config: BoostingConfig = model.config
    return grow(
        model,
        train,
        validation,
        objective="l2" if config.squared_error else "poisson",
        metric="l2" if config.squared_error else "l1",
        poisson_max_delta_step=0.3,
        learning_rate=config.shrinkage,
        feature_fraction=config.feature_share,
        extra_trees=True,
        lambda_l2=10,
    )
