"""Layers for an ensemble whose M members are trained side by side."""

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm


class MemberLinear(nn.Module):
    """A linear map for each member, on inputs (M, ..., inputs)."""

    def __init__(self, members: int, inputs: int, outputs: int, gain: float = 1) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(members, inputs, outputs).uniform_(-gain, gain) / inputs**0.5)
        self.bias = nn.Parameter(torch.zeros(members, 1, outputs))

    def forward(self, inputs: Tensor) -> Tensor:
        flat = inputs.flatten(1, -2).expand(len(self.weight), -1, -1)
        return torch.unflatten(torch.baddbmm(self.bias, flat, self.weight), 1, inputs.shape[1:-1])


def normalised(state: Tensor) -> Tensor:
    """Layer normalisation without weights, which the members would otherwise share."""
    return layer_norm(state, state.shape[-1:])
