"""Muon (Jordan et al. 2024): each weight matrix moves along its momentum, made orthogonal.

Directions with a weak but steady gradient then learn as fast as the strong ones. `torch.optim.Muon` takes
single matrices only, and here every member of an ensemble has its own.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from odpipe.models.nn.training import Schedule

_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
_ROUNDS = 5
_MOMENTUM = 0.95
# Narrower matrices are heads with a few outputs, or biases.
_NARROWEST = 16


class Muon(torch.optim.AdamW):
    """Muon for stacks of matrices (M, inputs, outputs), and AdamW for all other weights, at one rate."""

    def __init__(self, weights: Sequence[nn.Parameter], schedule: Schedule) -> None:
        super().__init__(
            weights, betas=(schedule.momentum, 0.99), weight_decay=schedule.weight_decay, fused=True
        )

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        by_shape: dict[torch.Size, list[tuple[Tensor, Tensor]]] = defaultdict(list)
        for weight in group["params"]:
            if weight.grad is not None and weight.dim() == 3 and min(weight.shape[1:]) >= _NARROWEST:
                state = self.state[weight]
                if not state:
                    state.update(step=torch.zeros(()), momentum=torch.zeros_like(weight))
                state["momentum"].lerp_(weight.grad, 1 - _MOMENTUM)
                by_shape[weight.shape].append((weight, weight.grad.lerp(state["momentum"], _MOMENTUM)))
                # AdamW passes over a weight that has no gradient.
                weight.grad = None
        for shape, pairs in by_shape.items():
            weights, directions = zip(*pairs, strict=True)
            # This makes a step about as long as AdamW's.
            rate = 0.2 * max(shape[1:]) ** 0.5 * group["lr"]
            for weight, move in zip(weights, _orthogonal(torch.cat(directions)).split(shape[0]), strict=True):
                weight.mul_(1 - group["lr"] * group["weight_decay"]).sub_(move, alpha=rate)
        return super().step(closure)


def _orthogonal(matrices: Tensor) -> Tensor:
    """The matrices with all singular values brought near 1, by Newton-Schulz iteration."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonal(matrices.mT).mT
    first, second, third = _NEWTON_SCHULZ
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(_ROUNDS):
        gram = matrices @ matrices.mT
        matrices = torch.baddbmm(
            matrices, torch.baddbmm(gram, gram, gram, beta=second, alpha=third), matrices, beta=first
        )
    return matrices
