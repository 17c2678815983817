"""How `worldnet` is trained. Prediction never imports this."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from odpipe.area import Area
from odpipe.models.nn.losses import common_part, deviance_per_job
from odpipe.models.worldnet.examples import Batch, Examples
from odpipe.models.worldnet.inputs import Inputs
from odpipe.models.worldnet.network import Network, WorldNetConfig

_BATCHES_FOR_SCALES = 60


class Learner(nn.Module):
    """The network, with three effects for each place that counts people: on its total, diagonal and decay.

    Sources differ in whom they count, such as students or people who work at home. The effects take that up,
    so that the network has no reason to recognise a country. A new place gets none.
    """

    def __init__(self, train: Sequence[Area], config: WorldNetConfig, seed: int, device: str) -> None:
        super().__init__()
        rng = np.random.default_rng(seed)
        self.config, self.device = config, device
        self.examples = Examples(train, config, rng)
        seen = torch.tensor(np.any([np.isfinite(area.features).any(axis=0) for area in train], axis=0))
        samples = [Inputs(self.examples.draw(rng, "cpu").scene, seen) for _ in range(_BATCHES_FOR_SCALES)]
        self.network = network = Network(list(samples[0].zones()), config)
        network.seen = seen
        network.zone_scale.fit(torch.cat([network.raw_zones(each)[each.scene.present] for each in samples]))
        features = [(each.features(), each.scene.present) for each in samples]
        if described := [values[present] for values, present in features if values is not None]:
            network.fit_features(torch.cat(described))
        self.effects = nn.Parameter(torch.zeros(len(self.examples.places), 3))
        self.to(device)

    def loss(self, rng: np.random.Generator) -> Tensor:
        """The mean loss of a random batch, with the penalties."""
        batch, config = self.examples.draw(rng, self.device), self.config
        effects = torch.cat([self.effects, self.effects.new_zeros(1, 3)])[batch.places]
        # Flows span many orders of magnitude, which half precision cannot hold.
        with torch.autocast(effects.device.type, enabled=False):
            errors = _errors(self.network(batch.scene, effects), batch, config)
        # Most features are noise, and there are few zones to tell which: a group lasso fades them out.
        input_use = self.network.feature_entry.weight.norm(dim=-1).sum(-1).mean()
        penalties = config.effect_penalty * effects.abs().sum(-1).mean() + config.input_penalty * input_use
        return torch.mean(errors + penalties)


def _errors(flows: Tensor, batch: Batch, config: WorldNetConfig) -> Tensor:
    """(M, B): 1 − CPC, plus the Poisson deviance per commuter, plus the divergence of the job shares."""
    rows = slice(int(batch.scored.sum(1).max()))
    scored = batch.scored[:, rows, None]
    flows, truth = flows[:, :, rows] * scored, batch.flows[:, rows] * scored
    if batch.smallest.any():
        # What the source would list of these flows: nearly nothing of a cell well below its smallest.
        squared = flows.square()
        flows = (
            flows
            * squared
            / (squared + (batch.smallest[:, rows, None] * batch.smallest[:, None]).square() + 1e-12)
        )
    jobs, predicted = (
        (sums + 1e-3) / (sums + 1e-3).sum(-1, keepdim=True) for sums in (truth.sum(-2), flows.sum(-2))
    )
    divergence = (jobs * (jobs / predicted).log()).sum(-1)
    deviance = deviance_per_job(truth, flows)
    return (
        1
        - common_part(truth, flows)
        + config.deviance_weight * deviance
        + config.job_share_weight * divergence
    )
