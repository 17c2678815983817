"""Areas as padded tensors: batches of areas of like size for training, and one whole area for prediction."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Self

import numpy as np
import torch
from torch import Tensor

from odpipe.area import Area, Floats, Integers
from odpipe.compute.blocks import row_blocks
from odpipe.models.inputs.config import DEFAULT_INPUTS, InputConfig
from odpipe.models.inputs.pairs import PAIR_INPUTS, PairGeometry

# On a CPU, blocks that stay in the cache are the fastest; a GPU wants few and large ones.
_CELLS_PER_BLOCK = {"cpu": 1 << 14, "cuda": 1 << 22}
_MAX_CELLS_KEPT = 8_000_000


@dataclass(frozen=True)
class Batch:
    """B areas, padded to N zones.

    Attributes:
        zones: (B, N, F) inputs.
        present: (B, N), false for padding.
        even: (B, N), each origin's `unit_flow` in its whole area.
        all_pairs: Gives all the `PAIR_INPUTS` of a slice of origins, then any others that the model reads.
        flows: (B, N, N), 0 in the padding. It is empty in prediction.
        cells: (B, N, N) positions in the corpus's list of all cells. It is empty in prediction.
        pair_inputs: The names of the P inputs that the model reads.
    """

    zones: Tensor
    present: Tensor
    even: Tensor
    all_pairs: Callable[[slice], Tensor]
    flows: Tensor
    cells: Tensor
    pair_inputs: Sequence[str]

    @classmethod
    def of(cls, area: Area, zones: Floats, device: str, config: InputConfig = DEFAULT_INPUTS) -> Self:
        """One whole area, without its flows."""
        geometry, size, names = PairGeometry(area), len(area), _held(config.pair_inputs)

        def compute(rows: slice) -> Tensor:
            return torch.from_numpy(geometry.row_inputs(rows, names))[None].to(device)

        pairs: Callable[[slice], Tensor] = compute
        if size**2 <= _MAX_CELLS_KEPT:
            kept = torch.empty(1, size, size, len(names), device=device)
            for rows in row_blocks(size):
                kept[:, rows] = compute(rows)
            pairs = _slicer(kept)
        inputs, even = (torch.from_numpy(array)[None].to(device) for array in (zones, config.unit_flow(area)))
        present = torch.ones_like(even, dtype=torch.bool)
        return cls(inputs, present, even, pairs, torch.empty(0), torch.empty(0), config.pair_inputs)

    def pairs(self, rows: slice) -> Tensor:
        """The (B, R, N, P) inputs of a slice of origins."""
        return self.chosen(self.all_pairs(rows))

    def chosen(self, all_inputs: Tensor) -> Tensor:
        """Keep the P inputs that the model reads, from a result of `all_pairs`."""
        if self.pair_inputs == PAIR_INPUTS:
            return all_inputs
        return all_inputs[..., list(map(_held(self.pair_inputs).index, self.pair_inputs))]

    @property
    def size(self) -> int:
        """N, the number of zones with the padding."""
        return self.present.shape[1]

    @property
    def present_pairs(self) -> Tensor:
        """(B, N, N), false where either zone is padding."""
        return self.present[:, :, None] & self.present[:, None, :]

    def blocks(self, origins: int | None = None, copies: int = 1) -> list[slice]:
        """Slices of the first `origins`: one in training, and otherwise enough to bound the memory.

        `copies` is how many times the caller holds each cell, as for the samples of a diffusion.
        """
        count = min(origins or self.size, self.size)
        cells_per_row = len(self.present) * self.size * copies
        step = (
            count if torch.is_grad_enabled() else _CELLS_PER_BLOCK[self.present.device.type] // cells_per_row
        )
        return [slice(start, min(start + max(step, 1), count)) for start in range(0, count, max(step, 1))]

    def first(self, count: int) -> Self:
        """The sub-areas of the first `count` zones, which in a corpus's batch are random ones."""
        if count >= self.size:
            return self
        part = slice(count)
        return replace(
            self,
            zones=self.zones[:, part],
            present=self.present[:, part],
            even=self.even[:, part],
            all_pairs=_slicer(self.all_pairs(part)[:, :, part]),
            flows=self.flows[:, part, part],
            cells=self.cells[:, part, part],
        )


def _held(pair_inputs: Sequence[str]) -> tuple[str, ...]:
    """The usual inputs are always at hand, because the graph of neighbours is made from them."""
    return tuple(dict.fromkeys((*PAIR_INPUTS, *pair_inputs)))


def _slicer(pairs: Tensor) -> Callable[[slice], Tensor]:
    return lambda rows: pairs[:, rows]


class Corpus:
    """Areas with flows, kept whole on the device. `zones[v][a]` is variant v of the inputs of area a."""

    def __init__(
        self,
        areas: Sequence[Area],
        zones: Sequence[Sequence[Floats]],
        device: str,
        config: InputConfig = DEFAULT_INPUTS,
    ) -> None:
        self.sizes = np.array([len(area) for area in areas])
        self._by_size = np.argsort(self.sizes, kind="stable")
        self._first_zone = np.cumsum(self.sizes) - self.sizes
        self._first_cell = np.cumsum(self.sizes**2) - self.sizes**2
        self._device, self._pair_inputs = device, config.pair_inputs
        names = _held(config.pair_inputs)
        # Variants that share an area's inputs keep them once.
        distinct = {id(inputs): inputs for variant in zones for inputs in variant}
        starts = dict(zip(distinct, accumulate(map(len, distinct.values()), initial=0), strict=False))
        self._zones = self._joined(list(distinct.values()))
        self._first_input = np.array([[starts[id(inputs)] for inputs in variant] for variant in zones])
        self._even = self._joined([config.unit_flow(area) for area in areas])
        self._flows = self._joined([area.known_flows.astype(np.float32).ravel() for area in areas])
        self._pairs = self._joined(
            [
                geometry.row_inputs(rows, names).reshape(-1, len(names)).astype(np.float16)
                for geometry in map(PairGeometry, areas)
                for rows in row_blocks(len(geometry.area))
            ]
        )

    def _joined(self, arrays: Sequence[Floats]) -> Tensor:
        return torch.from_numpy(np.concatenate(arrays)).to(self._device)

    def draw(
        self,
        rng: np.random.Generator,
        count: int,
        max_zones: int,
        max_cells: int = 1 << 30,
        size_power: float = 0,
    ) -> Batch:
        """Up to `count` areas from one bucket of sizes, each cut to a random `max_zones` zones.

        A bucket is drawn in proportion to its areas' size to `size_power`: at 0, every area counts the same.
        """
        weights = self.sizes[self._by_size] ** float(size_power)
        bucket_size = min(3 * count, len(weights))
        # Buckets overlap, so that an area meets other neighbours each time. Those at the ends are clipped.
        centre = rng.choice(len(weights), p=weights / weights.sum())
        bucket = self._by_size[max(0, centre - bucket_size // 2) : centre + bucket_size // 2 + 1]
        size = min(int(self.sizes[self._by_size[centre]]), max_zones)
        bucket = bucket[np.minimum(self.sizes[bucket], max_zones) <= 1.5 * size]
        chosen = rng.permutation(bucket)[: max(1, min(count, max_cells // size**2))]
        return self._gather(chosen, max_zones, rng, rng.integers(len(self._first_input), size=len(chosen)))

    def draw_pairs(
        self, rng: np.random.Generator, count: int, max_zones: int, size_power: float
    ) -> tuple[Batch, Tensor]:
        """`count` areas of any sizes, each cut to a random `max_zones` zones, and their importance weights.

        An area is drawn in proportion to its size to `size_power`. A sum over the cells with these (B, N, N)
        weights is an unbiased estimate of the mean over all pairs of the corpus.
        """
        chance = self.sizes ** float(size_power) / (self.sizes ** float(size_power)).sum()
        chosen = rng.choice(len(chance), count, p=chance)
        batch = self._gather(chosen, max_zones, rng, rng.integers(len(self._first_input), size=count))
        whole, kept = self.sizes[chosen], np.minimum(self.sizes[chosen], max_zones)
        # A cut keeps more of the diagonal than of the other cells.
        inside = whole / kept / (chance[chosen] * count * (self.sizes**2).sum())
        between = inside * (whole - 1) / np.maximum(kept - 1, 1)
        weight = np.where(np.eye(batch.size, dtype=bool), inside[:, None, None], between[:, None, None])
        return batch, batch.flows.new_tensor(weight) * batch.present_pairs

    def sweep(self, max_zones: int, max_cells: int = 1 << 14) -> Iterator[Batch]:
        """Every area once, in its first variant, with the same sub-areas on every call."""
        rng, start = np.random.default_rng(0), 0
        sizes = np.minimum(self.sizes[self._by_size], max_zones)
        while start < len(sizes):
            padded_cells = np.arange(1, len(sizes) - start + 1) * sizes[start:] ** 2
            count = max(1, int((padded_cells <= max_cells).sum()))
            yield self._gather(
                self._by_size[start : start + count], max_zones, rng, np.zeros(count, dtype=int)
            )
            start += count

    def _gather(self, areas: Integers, max_zones: int, rng: np.random.Generator, variants: Integers) -> Batch:
        sizes = self.sizes[areas, None]
        padding = np.arange(sizes.max()) >= sizes
        order = np.argsort(rng.random(padding.shape) + padding, axis=1)[:, :max_zones]
        zone = np.where(padding[:, :max_zones], 0, order)
        plan = [
            zone,
            order < sizes,
            self._first_zone[areas, None] + zone,
            self._first_cell[areas, None] + zone * sizes,
            self._first_input[variants, areas, None] + zone,
        ]
        column, real, position, row_start, inputs = torch.from_numpy(np.stack(plan)).to(self._device)
        present, cells = real.bool(), row_start[:, :, None] + column[:, None, :]
        return Batch(
            zones=self._zones[inputs],
            present=present,
            even=self._even[position],
            all_pairs=_slicer(self._pairs.index_select(0, cells.ravel()).view(*cells.shape, -1).float()),
            flows=self._flows.take(cells) * (present[:, :, None] & present[:, None, :]),
            cells=cells,
            pair_inputs=self._pair_inputs,
        )
