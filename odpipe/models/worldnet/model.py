"""worldnet, odpipe's own model: gravity with learned corrections, for zones of any size.

    utility(i, j) = log size(j) + pull(j) − 1.2 × log trip − trip / 150 km + corrections(i, j)
    flow(i, j) = workers(i) × share that stays in the area(i) × softmax over j of utility(i, j)

A zone's size is its jobs, or else its residents. Its inputs (B, N, F) pass three layers of message passing
from the zones around it. That gives it a share of workers who stay in the area, a pull, a share of jobs that
outsiders hold, and its own curves of decay as an origin and as a destination. Where jobs are counted,
iterative proportional fitting (IPF) then matches the flows (B, N, N) to them.

It takes no coordinates. It trains on the areas as they are, in part, merged, split and gridded, as polygons
and as points, with any subset of the features, and with and without counts.
"""

from collections.abc import Sequence

import numpy as np
import torch

from odpipe.area import Area, Arrays, Floats
from odpipe.errors import StoreError
from odpipe.features import FEATURE_NAMES
from odpipe.metrics import cpc
from odpipe.models.base import Model, nest, unnest
from odpipe.models.inputs.margins import NO_MARGINS, Margin, Margins, take_margins
from odpipe.models.inputs.occupied import occupied
from odpipe.models.nn import training
from odpipe.models.nn.muon import Muon
from odpipe.models.worldnet.inputs import FEATURE_INPUTS, PAIR_INPUTS
from odpipe.models.worldnet.network import Network, WorldNetConfig
from odpipe.models.worldnet.scene import Scene

_FIXED_INPUTS = {"feature_inputs": FEATURE_INPUTS, "pair_inputs": PAIR_INPUTS}


class WorldNet(Model[WorldNetConfig]):
    """The model `worldnet`. Its options are in `WorldNetConfig`."""

    config_type = WorldNetConfig
    short_schedule = {"steps": 100, "checks": 2, "members": 1}

    network: Network

    @property
    def columns_read(self) -> Sequence[str]:
        return (*np.array(FEATURE_NAMES)[self.network.seen.cpu().numpy()].tolist(), "land_area_m2")

    def fit(self, train: Sequence[Area], validation: Sequence[Area]) -> None:
        from odpipe.models.worldnet.learning import Learner

        with training.seeded(self.seed):
            learner = Learner(train, self.config, self.seed, self.runtime.device)
        self.network = learner.network

        def validate() -> float:
            return float(
                np.mean([cpc(area.known_flows, self.predict(area.without_flows())) for area in validation])
            )

        progress = training.train(
            learner,
            learner.loss,
            validate,
            self.config,
            stage="worldnet",
            seed=self.seed,
            runtime=self.runtime,
            optimizer=Muon(list(learner.parameters()), self.config),
        )
        self.history, self.resumed_seconds = progress.history, progress.resumed_seconds

    def predict(self, area: Area) -> Floats:
        return self.predict_within(area, NO_MARGINS)

    def predict_given(
        self, area: Area, origin_totals: Floats | None, destination_totals: Floats | None
    ) -> Floats:
        """Predict with the matrix's own row sums, its column sums or both."""
        origins, destinations = (
            Margin(sums, sums is not None) for sums in (origin_totals, destination_totals)
        )
        return self.predict_within(area, (origins, destinations))

    @torch.no_grad()
    def predict_within(self, area: Area, margins: Margins) -> Floats:
        """The flows inside the area, given what is known of its row sums and its column sums.

        No sum exceeds its count. Exact counts are met only roughly.
        """
        kept = occupied(area, *(margin.counts for margin in margins))
        if kept.all():
            scene = Scene.of([area], [margins], self.runtime.device)
            return self.network.forward(scene)[0, 0].cpu().numpy()
        flows, index = np.zeros((len(area), len(area)), dtype=np.float32), np.flatnonzero(kept)
        if len(index):
            flows[np.ix_(index, index)] = self.predict_within(area.take(index), take_margins(margins, index))
        return flows

    def state(self) -> Arrays:
        weights = {name: tensor.cpu().numpy() for name, tensor in self.network.state_dict().items()}
        names = {"zone_inputs": self.network.zone_inputs, **_FIXED_INPUTS}
        return {key: np.array(value) for key, value in names.items()} | nest("network", weights)

    def restore(self, state: Arrays) -> None:
        if any(tuple(state[key]) != names for key, names in _FIXED_INPUTS.items()):
            raise StoreError("This fit of worldnet reads other inputs than odpipe has. Train it again.")
        with training.seeded(self.seed):
            self.network = Network(state["zone_inputs"].tolist(), self.config)
        self.network.load_state_dict({name: torch.tensor(a) for name, a in unnest("network", state).items()})
        self.network.to(self.runtime.device).eval()
