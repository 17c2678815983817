"""Small networks that several models use."""

import torch
from torch import Tensor, nn

from odpipe.models.nn.batching import Batch

# No flow is e^12 times its even flow; the bound keeps an untrained network finite.
_MAX_LOG_RATIO = 12


def mlp(inputs: int, hidden: int, outputs: int, activation: type[nn.Module] = nn.SiLU) -> nn.Sequential:
    """A network with one hidden layer."""
    return nn.Sequential(nn.Linear(inputs, hidden), activation(), nn.Linear(hidden, outputs))


class PairNetwork(nn.Module):
    """A residual MLP of `layers` × `width` on (origin, destination, pair inputs).

    Its output is the log of a flow over its unit flow or, if `linear`, that ratio, which may be negative.
    """

    def __init__(self, inputs: int, pair_inputs: int, width: int, layers: int, linear: bool = False) -> None:
        super().__init__()
        self.linear = linear
        # The first layer is split by its three inputs, so that a zone's part is computed once.
        self.origin, self.destination = nn.Linear(inputs, width), nn.Linear(inputs, width, bias=False)
        self.pair = nn.Linear(pair_inputs, width, bias=False)
        self.hidden = nn.ModuleList(nn.Linear(width, width) for _ in range(layers - 1))
        self.output = nn.Linear(width, 1)
        nn.init.normal_(self.output.weight, std=0.01)

    def forward(self, zones: Tensor, batch: Batch) -> Tensor:
        """From (B, N, inputs) to (B, N, N) flows."""
        origin, destination = self.origin(zones), self.destination(zones)
        blocks = []
        for rows in batch.blocks():
            state = origin[:, rows, None] + destination[:, None] + self.pair(batch.pairs(rows))
            for layer in self.hidden:
                state = state + layer(nn.functional.silu(state))
            blocks.append(self.output(nn.functional.silu(state))[..., 0].float())
        output = torch.cat(blocks, dim=1)
        return (output if self.linear else output.clamp(max=_MAX_LOG_RATIO).exp()) * batch.even[:, :, None]
