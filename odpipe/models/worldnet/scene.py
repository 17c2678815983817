"""What the network may see of B areas, as padded tensors. Flows are no part of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from odpipe.area import Area
from odpipe.compute.blocks import row_blocks
from odpipe.models.inputs.margins import Margins
from odpipe.models.inputs.pairs import residents

# Training takes an area in one block; prediction takes blocks that fit the processor's cache.
_CELLS_PER_BLOCK = 1 << 16


@dataclass(frozen=True, eq=False)
class Scene:
    """B areas, padded to N zones. NaN means unknown.

    Attributes:
        present: (B, N), false in the padding.
        people: (B, N) residents, and no fewer than the workers.
        land_km2: (B, N), NaN for points.
        features: (B, N, 131), or None if no area has more than its population.
        distance_m, adjacent: (B, N, N).
        counts: (B, N, 2) workers and jobs; `exact` (B, 2) is as in `Margin`.
        counts_jobs: (B,), whether the flows count jobs rather than people.
        stands_for: (B, N), how many zones of the area's usual size each one holds. It is 1 but for the merged
            far zones of a training example, which must not look like giants.
    """

    present: Tensor
    people: Tensor
    land_km2: Tensor
    features: Tensor | None
    distance_m: Tensor
    adjacent: Tensor
    counts: Tensor
    exact: Tensor
    counts_jobs: Tensor
    stands_for: Tensor

    @classmethod
    def of(cls, areas: Sequence[Area], margins: Sequence[Margins], device: str) -> Self:
        """The scene of `areas`, each with what is known of its row sums and its column sums."""
        counts = [
            np.column_stack([np.full(len(area), np.nan) if m.counts is None else m.counts for m in pair])
            for area, pair in zip(areas, margins, strict=True)
        ]
        people = [np.fmax(residents(area), given[:, 0]) for area, given in zip(areas, counts, strict=True)]
        described = any(np.isfinite(area.features[:, 1:]).any() for area in areas)
        land_km2 = [np.where(area.land_area_m2 > 0, area.land_area_m2 / 1e6, np.nan) for area in areas]
        return cls(
            present=padded([np.ones(len(area), dtype=bool) for area in areas], device),
            people=padded(people, device),
            land_km2=padded(land_km2, device, np.nan),
            features=padded([area.features for area in areas], device, np.nan) if described else None,
            distance_m=padded([area.distance_m for area in areas], device, 1e8),
            adjacent=padded([area.adjacent for area in areas], device),
            counts=padded(counts, device, np.nan),
            exact=torch.tensor([[margin.exact for margin in pair] for pair in margins], device=device),
            stands_for=padded([np.ones(len(area)) for area in areas], device, 1),
            counts_jobs=torch.tensor([area.counts == "jobs" for area in areas], device=device),
        )

    def blocks(self) -> Iterator[slice]:
        """Slices of origins, which bound the memory of work on all pairs."""
        return row_blocks(self.present.shape[1], _CELLS_PER_BLOCK)


def padded(arrays: Sequence[NDArray[Any]], device: str, fill: float = 0) -> Tensor:
    """Stack arrays of different shapes, as float32 or as flags. A single large matrix is not copied."""
    dtype = np.bool_ if arrays[0].dtype == np.bool_ else np.float32
    if len(arrays) == 1:
        return torch.from_numpy(np.require(arrays[0], dtype, ["C", "W"])[None]).to(device)
    stack = np.full((len(arrays), *map(max, zip(*(a.shape for a in arrays), strict=True))), fill, dtype)
    for slot, array in zip(stack, arrays, strict=True):
        slot[tuple(map(slice, array.shape))] = array
    return torch.from_numpy(stack).to(device)
