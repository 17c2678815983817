"""What the neural models share: the preprocessor, a network, validation by CPC, and saving."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from pydantic import NonNegativeInt, PositiveInt
from torch import Tensor, nn

from odpipe.area import Area, Arrays, Floats
from odpipe.models.base import Model, nest, unnest
from odpipe.models.inputs.config import INPUTS_BEFORE, PAPER_INPUTS, InputConfig
from odpipe.models.inputs.rezoning import coarser_copies
from odpipe.models.inputs.zones import Preprocessor
from odpipe.models.nn.batching import Batch, Corpus
from odpipe.models.nn.losses import common_part
from odpipe.models.nn.training import Learner, Schedule, seeded, train

# Validation scores random sub-areas of this many zones, unless a model needs its areas whole.
VALIDATION_ZONES = 48
WHOLE = 1 << 20


@dataclass(frozen=True)
class NeuralConfig(Schedule, InputConfig):
    """The options of every network, beside its schedule and its inputs.

    Attributes:
        areas_per_batch, max_cells: A batch has up to this many areas, and about this many cells.
        size_power: An area is drawn in proportion to this power of its number of zones. At 0 every area
            weighs the same in the loss.
        rezoned: How many copies of each training area are added, with its zones merged at random. These are
            new zones with true flows, and they put off overfitting.
    """

    areas_per_batch: PositiveInt = 16
    max_cells: PositiveInt = 40_000
    size_power: float = 0
    rezoned: NonNegativeInt = 0
    dropout: float = 0.1

    def __post_init__(self) -> None:
        Schedule.__post_init__(self)
        InputConfig.__post_init__(self)


NEURAL_BEFORE = INPUTS_BEFORE | {"max_cells": 1 << 30, "size_power": 0, "rezoned": 0}
# A long fit soon overfits, so it gets more data and more dropout, and its checkpoints lie closer.
LONG_NEURAL = {"checks": 12, "rezoned": 4, "dropout": 0.3}
PAPER_NEURAL = PAPER_INPUTS | {"rezoned": 0, "dropout": 0, "weight_decay": 0}


class NeuralModel[ConfigT: NeuralConfig, NetworkT: nn.Module](Model[ConfigT]):
    """Subclasses write `new_network`, `learn` and `flows`."""

    config_before = NEURAL_BEFORE
    holds_all_pairs = True
    preprocessor: Preprocessor
    network: NetworkT

    @abstractmethod
    def new_network(self) -> NetworkT:
        """A new network for the fitted preprocessor."""

    @abstractmethod
    def learn(self, train: Corpus, validation: Corpus) -> None:
        """Call `run_stage` once or more."""

    @abstractmethod
    def flows(self, batch: Batch) -> Tensor:
        """The predicted (B, N, N) matrices."""

    @property
    def columns_read(self) -> Sequence[str]:
        return (*self.preprocessor.features, "land_area_m2")

    def zone_inputs(self, area: Area) -> Floats:
        """The (N, F) inputs that the network reads about the area's zones."""
        return self.preprocessor(area)

    def variants(self, train: Sequence[Area]) -> Sequence[Sequence[Area]]:
        """Versions of the training areas, among which each batch chooses at random."""
        return [[*train, *self.rezoned(train, np.random.default_rng(self.seed))]]

    def rezoned(self, train: Sequence[Area], rng: np.random.Generator) -> list[Area]:
        """The copies of the training areas with merged zones that the config asks for."""
        return [copy for _ in range(self.config.rezoned) for copy in coarser_copies(train, rng)]

    def fit(self, train: Sequence[Area], validation: Sequence[Area]) -> None:
        variants = self.variants(train)
        # Each area in one of its variants: enough to show how far every input varies.
        mixed = [variants[n % len(variants)][n] for n in range(len(train))]
        self.preprocessor = Preprocessor.fit(mixed, self.config.zone_inputs, self.config.scaling)
        self.history = []
        self._start()
        self.learn(self._corpus(variants), self._corpus([validation]))

    def _start(self) -> None:
        with seeded(self.seed):
            self.network = self.new_network().to(self.runtime.device).eval()

    def _corpus(self, variants: Sequence[Sequence[Area]]) -> Corpus:
        inputs = cache(self.zone_inputs)
        zones = [[inputs(area) for area in variant] for variant in variants]
        return Corpus(variants[0], zones, self.runtime.device, self.config)

    def draw_batch(self, corpus: Corpus, rng: np.random.Generator, max_zones: int = WHOLE) -> Batch:
        """A training batch, in which an area of over `max_zones` zones is cut to a random part."""
        config = self.config
        return corpus.draw(rng, config.areas_per_batch, max_zones, config.max_cells, config.size_power)

    def run_stage(
        self,
        stage: str,
        network: nn.Module,
        loss: Callable[[np.random.Generator], Tensor],
        validate: Callable[[], float],
        schedule: Schedule | None = None,
        companions: Sequence[Learner] = (),
        optimizer: torch.optim.Optimizer | None = None,
    ) -> None:
        """Run `training.train`, by default on the config's schedule, and add to the history."""
        progress = train(
            network,
            loss,
            validate,
            schedule or self.config,
            stage=stage,
            seed=self.seed,
            runtime=self.runtime,
            companions=companions,
            optimizer=optimizer,
        )
        self.history += progress.history
        self.resumed_seconds += progress.resumed_seconds

    def mean_cpc(
        self, corpus: Corpus, max_zones: int, flows: Callable[[Batch], Tensor] | None = None
    ) -> float:
        """The mean CPC of `flows`, by default the model's own, on up to `max_zones` of each area."""
        scores = [
            common_part(batch.flows, (flows or self.flows)(batch) * batch.present_pairs)
            for batch in corpus.sweep(max_zones)
        ]
        return float(torch.cat(scores).mean())

    def batch_of(self, area: Area) -> Batch:
        """One whole area as a batch for prediction."""
        return Batch.of(area, self.zone_inputs(area), self.runtime.device, self.config)

    @torch.no_grad()
    def predict(self, area: Area) -> Floats:
        return self.flows(self.batch_of(area))[0].cpu().numpy()

    def state(self) -> Arrays:
        weights = {name: tensor.cpu().numpy() for name, tensor in self.network.state_dict().items()}
        return nest("preprocessor", self.preprocessor.state()) | nest("network", weights)

    def restore(self, state: Arrays) -> None:
        self.preprocessor = Preprocessor.restore(unnest("preprocessor", state))
        self._start()
        self.network.load_state_dict({name: torch.tensor(a) for name, a in unnest("network", state).items()})


def in_geographic_order(predict: Callable[[Area], Floats], area: Area) -> Floats:
    """Run a `predict` that draws noise, so that its matrices do not depend on the order of the zones."""
    order = np.lexsort((np.array(area.zones), area.lat, area.lon))
    back = np.argsort(order)
    flows: Floats = predict(area.take(order)).take(back, axis=-1).take(back, axis=-2)
    return flows
