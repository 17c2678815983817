from dataclasses import replace

import numpy as np
import pytest
import torch

from odpipe.transfer.cities import City, Source, Task
from odpipe.transfer.config import SearchConfig, TransferConfig, VaeConfig
from odpipe.transfer.methods.cevae import CausalVae, encoder_inputs
from odpipe.transfer.methods.context import MethodContext
from odpipe.transfer.methods.reconstruction import fit_reconstruction
from tests.support import make_area

# Features 0 to 3 are observed: 0 -> 5 -> 4, and 6 -> 1 <- 2. Nothing touches 3 or 7.
EDGES = np.zeros((8, 8), dtype=bool)
EDGES[[0, 5, 6, 2], [5, 4, 1, 1]] = True


def test_a_hidden_feature_reads_its_parents_and_the_nearest_observed_features():
    assert encoder_inputs(EDGES, 4) == {4: [0, 5], 5: [0], 6: [1, 2], 7: []}


def test_encoder_and_decoder_follow_the_graph():
    torch.manual_seed(0)
    network = CausalVae(4, 4, VaeConfig(latent_size=2), EDGES)
    for weight in network.parameters():
        torch.nn.init.normal_(weight)

    def reads(function, size):
        return (torch.autograd.functional.jacobian(function, torch.randn(1, size))[0, :, 0] != 0).numpy()

    encoder = reads(lambda observed: network.encode(observed)[0].mean, 4)
    assert [np.flatnonzero(row).tolist() for row in encoder] == [[0], [0], [1, 2], []]
    decoder = reads(lambda values: network.decoder(values).mean, 10)
    assert (decoder[:, :8] == EDGES.T).all()
    assert decoder[:, 8:].all()


def chain_city(seed):
    """Column 1 follows column 0 closely, column 2 follows column 1, and columns 3 and 4 are noise."""
    logs = np.random.default_rng(seed).normal(size=(300, 5)) * [1, 0.3, 0.3, 1, 1]
    logs[:, :3] = logs[:, :3].cumsum(axis=1)
    return replace(City.of(make_area(300).without_flows()), features=np.exp(logs + 8))


@pytest.mark.parametrize("name", ["mf", "ae", "vae", "ce_vae", "ce_vae_no_graph"])
def test_reconstruction_finds_what_can_be_known(name):
    source, truth = Source([chain_city(0)]), chain_city(1)
    target = replace(truth, features=truth.features * [1, np.nan, np.nan, np.nan, 1])
    config = TransferConfig(
        SearchConfig(steps=5), VaeConfig(latent_size=3, width=32, steps=120, learning_rate=0.02)
    )
    found = fit_reconstruction(MethodContext(Task(source, target), config), name)(target)
    errors = np.sqrt(np.mean((found.mean - source.scale(truth.features)[:, 1:4]) ** 2, axis=0))
    assert errors == pytest.approx([0.29, 0.39, 1], abs=0.17)
    if name.startswith("ce_vae"):
        assert found.sigma.mean(axis=0) == pytest.approx(errors, rel=0.35)
