"""The one training loop: warm-up and decay, weight averaging, the best checkpoint, and resuming."""

import json
import logging
import math
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from odpipe.compute.runtime import Runtime
from odpipe.errors import FitError
from odpipe.storage.files import atomic

log = logging.getLogger(__name__)

Learner = tuple[nn.Module, torch.optim.Optimizer]


@dataclass(frozen=True)
class Schedule:
    """How long and how fast a network trains.

    Attributes:
        learning_rate: The rate after the warm-up, from which it decays.
        checks: How many times the network is validated and saved.
        average: The moving average of the weights spans about this share of the steps so far.
    """

    steps: int = 2000
    learning_rate: float = 3e-3
    weight_decay: float = 0.05
    momentum: float = 0.9
    checks: int = 8
    average: float = 0.05

    def __post_init__(self) -> None:
        if self.steps < 1 or self.checks < 1 or self.learning_rate <= 0:
            raise ValueError("steps, checks and learning_rate must be positive")

    def rate_at(self, step: int) -> float:
        """The learning rate: a linear warm-up over 3% of the steps, and a cosine decay to 2% of its peak."""
        warm_up = min(1, (step + 1) / (0.03 * self.steps + 1))
        return self.learning_rate * warm_up * (0.51 + 0.49 * math.cos(math.pi * step / self.steps))


@dataclass
class Progress:
    """How far a stage has come. `history` has a row a check; `resumed_seconds` is an earlier run's time."""

    step: int = 0
    best: float | None = None
    seconds: float = 0
    resumed_seconds: float = 0
    history: list[dict[str, Any]] = field(default_factory=list)


@contextmanager
def seeded(seed: int, device: str = "cpu") -> Iterator[None]:
    """Seed torch for the block, and leave the caller's generators as they were."""
    with torch.random.fork_rng([device] if device.startswith("cuda") else []):
        torch.manual_seed(seed)
        yield


def mixed_precision(device: str) -> torch.autocast:
    """bfloat16 on a GPU. Casts are not cached, because a critic changes its weights inside the block."""
    on_gpu = device.startswith("cuda")
    return torch.autocast("cuda" if on_gpu else "cpu", torch.bfloat16, enabled=on_gpu, cache_enabled=False)


def train(
    network: nn.Module,
    loss: Callable[[np.random.Generator], Tensor],
    validate: Callable[[], float],
    schedule: Schedule,
    *,
    stage: str,
    seed: int,
    runtime: Runtime,
    companions: Sequence[Learner] = (),
    optimizer: torch.optim.Optimizer | None = None,
) -> Progress:
    """Train `network`, and leave it in eval mode with the averaged weights that `validate` scored highest.

    `loss` draws its batch from the generator that it is given. That and torch's own are seeded by the step,
    so a resumed run repeats an unbroken one exactly. `companions` are networks that `loss` trains itself,
    such as a critic; they are only saved and resumed here. The `optimizer` is AdamW by default.
    """
    weights = list(network.parameters())
    optimizer = optimizer or _optimizer(weights, schedule)
    average, best = ([weight.detach().clone() for weight in weights] for _ in range(2))
    checkpoint = _Checkpoint(
        runtime.checkpoint_dir, stage, [(network, optimizer), *companions], average + best
    )
    progress = checkpoint.load()
    started = time.perf_counter() - progress.seconds
    for stop in sorted(
        {math.ceil(schedule.steps * (n + 1) / schedule.checks) for n in range(schedule.checks)}
    ):
        if stop <= progress.step:
            continue
        network.train()
        losses = []
        for step in range(progress.step, stop):
            rng = np.random.default_rng([seed, zlib.crc32(stage.encode()), step])
            with seeded(int(rng.integers(1 << 31)), runtime.device), mixed_precision(runtime.device):
                value = loss(rng)
            _descend(value, weights, optimizer, schedule.rate_at(step))
            with torch.no_grad():
                for mean, weight in zip(average, weights, strict=True):
                    mean.lerp_(weight, 1 / (1 + schedule.average * step))
            losses.append(value.detach())
        mean_loss = float(torch.stack(losses).mean())
        if not math.isfinite(mean_loss):
            raise FitError(f"Training {stage} diverged before step {stop}. Lower its learning_rate.")
        score = _validate_with(average, network, validate, runtime.device)
        if progress.best is None or score > progress.best:
            progress.best = score
            _copy(average, best)
        progress.step, progress.seconds = stop, time.perf_counter() - started
        progress.history.append({"stage": stage, "step": stop, "loss": mean_loss, "validation": score})
        checkpoint.save(progress)
        log.info(
            "%s: step %d of %d, loss %.4f, validation %.4f", stage, stop, schedule.steps, mean_loss, score
        )
    _copy(best, weights)
    network.eval()
    return progress


def _optimizer(weights: Sequence[nn.Parameter], schedule: Schedule) -> torch.optim.Optimizer:
    return torch.optim.AdamW(
        weights, betas=(schedule.momentum, 0.99), weight_decay=schedule.weight_decay, fused=True
    )


def _descend(loss: Tensor, weights: Sequence[Tensor], optimizer: torch.optim.Optimizer, rate: float) -> None:
    optimizer.param_groups[0]["lr"] = rate
    optimizer.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(weights, 1.0, foreach=True)
    optimizer.step()


@torch.no_grad()
def _copy(sources: Sequence[Tensor], targets: Sequence[Tensor]) -> None:
    for source, target in zip(sources, targets, strict=True):
        target.copy_(source)


@torch.no_grad()
def _validate_with(
    average: Sequence[Tensor], network: nn.Module, validate: Callable[[], float], device: str
) -> float:
    weights = list(network.parameters())
    current = [weight.clone() for weight in weights]
    _copy(average, weights)
    network.eval()
    with seeded(0, device):
        score = validate()
    _copy(current, weights)
    return score


@dataclass(frozen=True)
class _Checkpoint:
    folder: Path | None
    stage: str
    learners: Sequence[Learner]
    copies: Sequence[Tensor]

    def _tensors(self) -> dict[str, Tensor]:
        """Those that exist before the first step, and so can be loaded in place."""
        tensors = {f"copy/{number}": tensor for number, tensor in enumerate(self.copies)}
        for number, (network, _) in enumerate(self.learners):
            tensors |= {f"network/{number}/{name}": tensor for name, tensor in network.state_dict().items()}
        return tensors

    def save(self, progress: Progress) -> None:
        if self.folder is None:
            return
        tensors = self._tensors()
        for number, (_, optimizer) in enumerate(self.learners):
            for weight, moments in optimizer.state_dict()["state"].items():
                tensors |= {f"optimizer/{number}/{weight}/{name}": value for name, value in moments.items()}
        on_cpu = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
        with atomic(self.folder / f"{self.stage}.safetensors") as temporary:
            temporary.write_bytes(safetensors.torch.save(on_cpu, {"progress": json.dumps(asdict(progress))}))

    def load(self) -> Progress:
        if self.folder is None:
            return Progress()
        try:
            with safetensors.safe_open(self.folder / f"{self.stage}.safetensors", "pt") as file:
                progress = Progress(**json.loads(file.metadata()["progress"]))
                saved = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
        except FileNotFoundError, safetensors.SafetensorError:
            return Progress()
        tensors = self._tensors()
        _copy([saved[name] for name in tensors], list(tensors.values()))
        for number, (_, optimizer) in enumerate(self.learners):
            state: dict[int, dict[str, Tensor]] = {}
            for key in saved:
                if key.startswith(f"optimizer/{number}/"):
                    weight, name = key.split("/")[2:]
                    state.setdefault(int(weight), {})[name] = saved[key]
            optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
        log.info("Resuming %s from step %d", self.stage, progress.step)
        progress.resumed_seconds = progress.seconds
        return progress
