"""The denoiser of both diffusion models: a transformer over the nodes and the edges of a complete graph.

It follows equation 4 of the benchmark paper. Edges modulate the attention scores (FiLM), and the scores
update the edges. Given the nodes, rows of edges are independent, so they are kept in blocks: that bounds the
memory of a large county, and keeps the work in the CPU's cache.
"""

import torch
from torch import Tensor, nn

from odpipe.models.nn.batching import Batch
from odpipe.models.nn.generative import DiffusionConfig
from odpipe.models.nn.layers import mlp

_FREQUENCIES = 8


class Layer(nn.Module):
    """Attention among all zones, which the edges modulate, and an update of both the nodes and the edges."""

    def __init__(self, pair_inputs: int, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.condition, self.distance = nn.Linear(width, width), nn.Linear(pair_inputs, width, bias=False)
        self.node_norm, self.edge_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.project = nn.Linear(width, 5 * width)
        self.film, self.scores_to_edge = nn.Linear(width, 2 * heads), nn.Linear(heads, width, bias=False)
        self.edge_in, self.edge_out = nn.Linear(width, width, bias=False), nn.Linear(width, width)
        self.gathered = nn.Linear(3 * width, width)
        self.node_feed = nn.Sequential(nn.LayerNorm(width), mlp(width, 2 * width, width))

    def forward(
        self, nodes: Tensor, edges: list[Tensor], condition: Tensor, batch: Batch, blocks: list[slice]
    ) -> Tensor:
        """Returns the new (S, B, N, W) nodes, and replaces the (S, B, R, N, W) blocks of `edges`."""
        nodes = nodes + self.condition(condition)
        *attention, origin, destination = self.project(self.node_norm(nodes)).chunk(5, dim=-1)
        query, key, value = (part.unflatten(-1, (self.heads, -1)).transpose(-2, -3) for part in attention)
        share = (batch.present / batch.present.sum(-1, keepdim=True)).expand(nodes.shape[:-1])
        padding = torch.where(batch.present, 0.0, -1e4)[:, None, None]
        heard, leaving, arriving = [], [], torch.zeros_like(nodes)
        for number, rows in enumerate(blocks):
            edge = self.edge_norm(edges[number] + self.distance(batch.pairs(rows)))
            scale, shift = self.film(edge).movedim(-1, 2).chunk(2, dim=2)
            scores = torch.addcmul(shift, query[..., rows, :] @ key.mT / key.shape[-1] ** 0.5, 1 + scale)
            heard.append(((scores + padding).softmax(-1) @ value).transpose(-2, -3).flatten(-2))
            hidden = self.edge_in(edge).add_(self.scores_to_edge(scores.movedim(2, -1)))
            hidden = nn.functional.relu(hidden.add_(origin[:, :, rows, None]).add_(destination[:, :, None]))
            edges[number] = edges[number] + self.edge_out(hidden)
            leaving.append((share[:, :, None, None] @ hidden)[..., 0, :])
            arriving = arriving + (share[:, :, None, rows] @ hidden.flatten(-2)).view_as(nodes)
        nodes = nodes + self.gathered(torch.cat([torch.cat(heard, 2), torch.cat(leaving, 2), arriving], -1))
        updated: Tensor = nodes + self.node_feed(nodes)
        return updated


class GraphTransformer(nn.Module):
    """A denoiser. `edge_inputs` and `node_inputs` count the channels that the noisy matrix gives."""

    def __init__(self, zone_inputs: int, edge_inputs: int, node_inputs: int, config: DiffusionConfig) -> None:
        super().__init__()
        width = config.width
        self.zones = nn.Sequential(nn.Dropout(config.dropout), mlp(zone_inputs, 4 * width, width))
        self.time = mlp(2 * _FREQUENCIES, width, width)
        self.nodes = nn.Linear(node_inputs, width) if node_inputs else None
        self.edges = nn.Linear(edge_inputs, width)
        self.layers = nn.ModuleList(Layer(len(config.pair_inputs), width, 4) for _ in range(config.layers))
        self.output = nn.Linear(width, 1)

    def input_use(self) -> Tensor:
        """The sum over the zone inputs of the length of each one's weights: the term of a group lasso."""
        use: Tensor = self.get_parameter("zones.1.0.weight").norm(dim=0).sum()
        return use

    def forward(
        self, batch: Batch, time: Tensor, edge_inputs: Tensor, node_inputs: Tensor | None = None
    ) -> Tensor:
        """From (S, B, N, N, edge inputs), and perhaps (S, B, N, node inputs), to (S, B, N, N)."""
        angles = time[:, None] * torch.logspace(0, 2, _FREQUENCIES, device=time.device)
        condition = self.zones(batch.zones) + self.time(torch.cat([angles.sin(), angles.cos()], -1))[:, None]
        nodes = condition.expand(len(edge_inputs), -1, -1, -1)
        if self.nodes is not None:
            nodes = nodes + self.nodes(node_inputs)
        blocks = batch.blocks(copies=len(edge_inputs))
        edges = [self.edges(edge_inputs[:, :, rows]) for rows in blocks]
        for layer in self.layers:
            nodes = layer(nodes, edges, condition, batch, blocks)
        return torch.cat([self.output(edge)[..., 0] for edge in edges], dim=2).float()
