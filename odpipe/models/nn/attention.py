"""Graph attention over neighbouring zones, on torch-geometric."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch_geometric.nn import GATConv

from odpipe.models.inputs.pairs import PAIR_INPUTS, rank_input
from odpipe.models.nn.batching import Batch

_HEADS = 4
_ADJACENT, _RANK = PAIR_INPUTS.index("adjacent"), PAIR_INPUTS.index("rank")


class Graph(NamedTuple):
    """`edges` (2, E) run from a neighbour to a zone, among the B × N zones; `inputs` (E, P) describe them."""

    edges: Tensor
    inputs: Tensor


def neighbour_graph(batch: Batch, nearest: int = 3) -> Graph:
    """Join each zone to itself, the zones it touches and its `nearest` ones, so no island is alone."""
    pairs = batch.all_pairs(slice(None))
    near = pairs[..., _RANK] < float(rank_input(np.array(nearest + 0.5)))
    area, zone, neighbour = ((near | (pairs[..., _ADJACENT] > 0)) & batch.present_pairs).nonzero().T
    return Graph(
        torch.stack([neighbour, zone]) + area * batch.size, batch.chosen(pairs[area, zone, neighbour])
    )


class GraphEncoder(nn.Module):
    """Layers of graph attention (GAT), each with a residual connection for the zone's own state."""

    def __init__(
        self, inputs: int, pair_inputs: int, width: int = 64, layers: int = 3, dropout: float = 0
    ) -> None:
        super().__init__()
        self.entry = nn.Sequential(nn.Dropout(dropout), nn.Linear(inputs, width))
        self.layers = nn.ModuleList(
            GATConv(width, width // _HEADS, _HEADS, edge_dim=pair_inputs, add_self_loops=False, residual=True)
            for _ in range(layers)
        )

    def states(self, zones: Tensor, graph: Graph) -> list[Tensor]:
        """Each layer's (B, N, width) output, for (B, N, inputs)."""
        state, states = self.entry(zones).flatten(end_dim=-2), []
        for layer in self.layers:
            state = nn.functional.elu(layer(state, graph.edges, graph.inputs))
            states.append(state.view(*zones.shape[:-1], -1))
        return states

    def forward(self, zones: Tensor, graph: Graph) -> Tensor:
        """The last layer's (B, N, width) output."""
        return self.states(zones, graph)[-1]
