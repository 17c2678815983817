import numpy as np
import torch

from odpipe.models.netgan import Critic, Generator, NetGanConfig, walk_tokens
from odpipe.models.nn.batching import Corpus
from odpipe.models.nn.training import seeded
from tests.support import make_area


def numbered_batch(size):
    """Each zone's one input is its place in the batch, so tokens show where walks go."""
    batch = Corpus([make_area(size)], [[np.zeros((size, 1), np.float32)]], "cpu").draw(
        np.random.default_rng(0), 1, size
    )
    batch.zones[0, :, 0] = torch.arange(size)
    return batch


def test_walks_advance_along_the_flows():
    ring = 1e9 * torch.eye(5).roll(1, dims=1)[None]
    with seeded(0):
        visited = (4 * walk_tokens(ring, numbered_batch(5), 3, 8)[..., -1]).round()
    assert (visited.diff() % 5 == 1).all()


def test_the_generator_gives_other_flows_for_other_noise():
    batch = numbered_batch(6)
    with seeded(0):
        generator, noise = Generator(1, NetGanConfig(dropout=0)), torch.randn(2, 1, 6, 8)
    first, second = generator(batch, noise[:1]), generator(batch, noise[1:])
    assert not torch.allclose(first, second)
    torch.testing.assert_close(generator(batch, noise), (first + second) / 2)


def test_the_critics_gradient_reaches_every_weight_of_the_generator():
    batch = numbered_batch(6)
    with seeded(0):
        generator = Generator(1, NetGanConfig(dropout=0))
        tokens = walk_tokens(generator.scatter(generator(batch, torch.randn(1, 1, 6, 8))), batch, 4, 8)
        Critic(tokens.shape[-1])(tokens).sum().backward()
    assert [name for name, weight in generator.named_parameters() if not weight.grad.any()] == []
