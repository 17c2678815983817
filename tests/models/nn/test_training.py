import logging

import pytest
import torch

from odpipe.compute.runtime import Runtime
from odpipe.errors import FitError
from odpipe.models import registry
from odpipe.models.nn import training
from odpipe.models.nn.training import Schedule, seeded, train
from tests.support import make_area


def line():
    with seeded(0):
        return torch.nn.Linear(1, 1)


def test_the_best_checkpoint_is_kept_not_the_last():
    network, scores, seen = line(), iter([0.1, 0.9, 0.2]), []

    def validate():
        seen.append(network.bias.item())
        return next(scores)

    progress = train(
        network,
        lambda rng: network.bias.sum(),
        validate,
        Schedule(steps=9, checks=3),
        stage="line",
        seed=0,
        runtime=Runtime(),
    )
    assert network.bias.item() == seen[1] != seen[2]
    assert [(row["step"], row["validation"]) for row in progress.history] == [(3, 0.1), (6, 0.9), (9, 0.2)]


def test_divergence_is_an_error():
    network = line()
    with pytest.raises(FitError, match="diverged"):
        train(
            network,
            lambda rng: network.bias.sum() * torch.nan,
            lambda: 0,
            Schedule(steps=2),
            stage="line",
            seed=0,
            runtime=Runtime(),
        )


@pytest.mark.parametrize(("name", "saves"), [("odnet", 1), ("netgan", 2), ("diffodgen", 4)])
def test_an_interrupted_fit_resumes_to_the_same_weights(name, saves, tmp_path, monkeypatch, caplog):
    entry, areas = registry.find(name), [make_area(4 + seed, seed) for seed in range(6)]

    def fit(folder):
        model = entry.model_type()(
            entry.config({"steps": 9, "checks": 3}, schedule="short"), 0, Runtime(checkpoint_dir=folder)
        )
        model.fit(areas[:4], areas[4:])
        return model

    save, left = training._Checkpoint.save, iter(range(saves - 1, -1, -1))

    def save_then_die(self, progress):
        save(self, progress)
        if not next(left):
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(training._Checkpoint, "save", save_then_die)
        with pytest.raises(KeyboardInterrupt):
            fit(tmp_path)
    with caplog.at_level(logging.INFO, "odpipe"):
        resumed = fit(tmp_path)
    unbroken = fit(None)
    assert "Resuming" in caplog.text
    assert resumed.history == unbroken.history
    torch.testing.assert_close(resumed.network.state_dict(), unbroken.network.state_dict(), rtol=0, atol=0)


def test_fitting_leaves_the_callers_random_state_alone():
    before = torch.random.get_rng_state()
    network = line()
    train(
        network,
        lambda rng: network(torch.rand(1)).sum(),
        lambda: 0,
        Schedule(steps=2),
        stage="line",
        seed=0,
        runtime=Runtime(),
    )
    assert torch.equal(torch.random.get_rng_state(), before)
