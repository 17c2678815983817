"""The settings of CE-OFP and its baselines. The defaults were chosen on validation counties."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class SearchConfig:
    """The search for a causal graph. `most_parents` caps each feature's parents."""

    steps: int = 300
    orderings_per_step: int = 32
    most_parents: int = 8
    width: int = 32
    learning_rate: float = 1e-3
    entropy_bonus: float = 0.1


@dataclass(frozen=True)
class VaeConfig:
    """`beta` weighs the auxiliary loss. `width` is a dense network's, and `feature_width` one feature's."""

    latent_size: int = 16
    beta: float = 3.0
    width: int = 128
    feature_width: int = 16
    steps: int = 400
    zones_per_step: int = 128
    learning_rate: float = 0.01


@dataclass(frozen=True)
class FlowConfig:
    """The graph attention model.

    Attributes:
        loss: `mse` is the paper's.
        unlisted_zeros: With the Poisson loss, read known flows that are all 1 or more as a list that leaves
            out its zeros. Off, the model predicts what a pair holds if it holds anything.
    """

    layers: int = 3
    width: int = 64
    dropout: float = 0.1
    loss: Literal["poisson", "mse"] = "poisson"
    unlisted_zeros: bool = True
    distillation_weight: float = 0.1
    source_steps: int = 200
    target_steps: int = 250
    pairs_per_step: int = 2048
    learning_rate: float = 0.005


@dataclass(frozen=True)
class TransferConfig:
    """All settings of a transfer. `trees` is the most that a boosted baseline grows."""

    search: SearchConfig = SearchConfig()
    vae: VaeConfig = VaeConfig()
    flow: FlowConfig = FlowConfig()
    trees: int = 400


# For the synthetic dataset, whose scores mean nothing anyway.
SHORT_SCHEDULE = TransferConfig(
    SearchConfig(steps=10, orderings_per_step=8),
    VaeConfig(steps=20, zones_per_step=64),
    FlowConfig(source_steps=15, target_steps=15, pairs_per_step=512),
    trees=30,
)
