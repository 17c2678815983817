"""odnet, odpipe's own model: attention over the zones, and then a softmax over destinations.

    flow(i, j) = outflow(i) × softmax over j of (utility(i, j) + log job share(j))
    loss = (1 − CPC) + 0.3 × Poisson deviance per job + 0.1 × divergence of the job shares

Zones (B, N, F) and pair inputs (B, N, N, P) give flows (B, N, N). It takes no coordinates. The job shares
have a term of their own in the loss because most of the error lies in them.

It also trains on copies of the areas with merged zones, which keeps it from learning the zones by heart, and
on degraded copies, so that one set of weights serves any subset of the features. Some draws come with hints
of the zones' totals, so that it can use those of a user.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from odpipe.area import Area, Floats
from odpipe.models.inputs.degrade import degrade
from odpipe.models.inputs.pairs import PAIR_INPUTS
from odpipe.models.nn.batching import Batch, Corpus
from odpipe.models.nn.losses import common_part, deviance_per_job
from odpipe.models.nn.muon import Muon
from odpipe.models.nn.neural import NEURAL_BEFORE, WHOLE, NeuralModel
from odpipe.models.nn.odnet_network import Network, OdNetConfig

_VARIANTS = 8


class OdNet(NeuralModel[OdNetConfig, Network]):
    """The model `odnet`. Its network and its options are in `nn.odnet_network`."""

    config_type = OdNetConfig
    config_before = NEURAL_BEFORE | {"muon": False}
    short_schedule = {"steps": 100, "checks": 2, "members": 1, "rezoned": 1}
    long_schedule = {"members": 10, "rezoned": 4}

    def new_network(self) -> Network:
        return Network(self.preprocessor.width, self.config)

    def variants(self, train: Sequence[Area]) -> Sequence[Sequence[Area]]:
        rng = np.random.default_rng(self.seed)
        degraded = [[degrade(area, rng) for area in train] for _ in range(self.config.degraded)]
        # A copy is as good as new, so it has one variant only.
        share = len(degraded) / _VARIANTS
        copies = [degrade(copy, rng) if rng.random() < share else copy for copy in self.rezoned(train, rng)]
        return [[*variant, *copies] for variant in [train] * (_VARIANTS - len(degraded)) + degraded]

    def learn(self, train: Corpus, validation: Corpus) -> None:
        config = self.config

        def loss(rng: np.random.Generator) -> Tensor:
            batch = _sometimes_as_points(self.draw_batch(train, rng))
            hints, exact = _random_hints(batch, config.hinted)
            flows, log_job_shares = self.network(batch, hints, config.origins)
            truth = batch.flows[:, : config.origins]
            flows = _balanced(flows, truth, exact)
            jobs = batch.flows.sum(1) / batch.flows.sum((1, 2))[:, None]
            divergence = (torch.xlogy(jobs, jobs) - jobs * log_job_shares).sum(-1)
            errors = 1 - common_part(truth, flows) + config.deviance_weight * deviance_per_job(truth, flows)
            # Most inputs are noise, and there are few zones to tell which: a group lasso fades them out.
            input_use = self.network.entry.weight.norm(dim=-1).sum(-1).mean()
            return torch.mean(
                errors + config.job_share_weight * divergence + config.input_penalty * input_use
            )

        optimizer = Muon(list(self.network.parameters()), config) if config.muon else None
        self.run_stage(
            "odnet", self.network, loss, lambda: self.mean_cpc(validation, WHOLE), optimizer=optimizer
        )

    def flows(self, batch: Batch) -> Tensor:
        return self.network.forward(batch, batch.even.new_full((*batch.even.shape, 2), torch.nan)).flows[0]

    @torch.no_grad()
    def predict_given(
        self, area: Area, origin_totals: Floats | None = None, destination_totals: Floats | None = None
    ) -> Floats:
        """Predict with the (N,) row sums, the column sums or both as hints.

        The network reads them only as shares of the area's total, and the result is not balanced to them.
        """
        batch = self.batch_of(area)
        given = [
            np.full(len(area), np.nan) if totals is None else totals
            for totals in (origin_totals, destination_totals)
        ]
        totals = torch.tensor(np.stack(given, axis=-1)[None], dtype=torch.float32, device=self.runtime.device)
        return self.network.forward(batch, _as_hints(totals, batch.present)).flows[0, 0].cpu().numpy()


def _as_hints(totals: Tensor, present: Tensor) -> Tensor:
    """(B, N, 2) totals as logs of their ratio to the area's mean."""
    mean = (totals * present[..., None]).sum(1, keepdim=True) / present.sum(1)[:, None, None]
    return (totals / mean + 0.002).log()


def _random_hints(batch: Batch, share: float) -> tuple[Tensor, Tensor]:
    """Hints for a `share` of the areas, and which (B, 2) are exact. Counts of all jobs or workers are not."""
    draws = torch.rand(len(batch.flows), 4, device=batch.flows.device)
    both_or_one = torch.stack([draws[:, 1] < 0.85, (draws[:, 1] < 0.6) | (draws[:, 1] >= 0.7)], dim=-1)
    given, noisy = (draws[:, :1] < share) & both_or_one, draws[:, 2:3] < 0.3
    totals = torch.stack([batch.flows.sum(2), batch.flows.sum(1)], dim=-1)
    totals = totals * (torch.randn_like(totals) * (0.4 * draws[:, 3:] * noisy)[:, None]).exp()
    return torch.where(given[:, None], _as_hints(totals, batch.present), torch.nan), given & ~noisy


def _balanced(flows: Tensor, truth: Tensor, exact: Tensor) -> Tensor:
    """A few rounds of IPF where the totals are exact, so that there the network learns only the pattern."""
    for _ in range(3):
        for end, axis in ((1, -2), (0, -1)):
            factor = (truth.sum(axis, keepdim=True) + 0.01) / (flows.sum(axis, keepdim=True) + 0.01)
            flows = flows * torch.where(exact[:, end, None, None], factor, 1)
    return flows


def _sometimes_as_points(batch: Batch) -> Batch:
    """Zones that users give as points have no adjacency."""
    pairs = batch.all_pairs(slice(None))
    pairs[..., PAIR_INPUTS.index("adjacent")] *= torch.rand(len(pairs), 1, 1, device=pairs.device) > 0.1
    return batch
