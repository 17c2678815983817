"""What every method works with: the task, the settings, a device and the cache."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from odpipe.area import Arrays
from odpipe.compute.runtime import Runtime
from odpipe.models.nn.training import seeded
from odpipe.transfer.cities import Task
from odpipe.transfer.config import TransferConfig
from odpipe.transfer.methods.array_cache import ArrayCache


@dataclass(frozen=True)
class MethodContext:
    """One task with its settings. `seed` decides the first weights and every draw in training."""

    task: Task
    config: TransferConfig
    seed: int = 0
    runtime: Runtime = field(default_factory=Runtime)
    cache: ArrayCache = field(default_factory=ArrayCache)

    def tensor(self, array: NDArray[Any]) -> Tensor:
        """On the run's device, and in float32 if the array holds floats."""
        dtype = torch.float32 if array.dtype.kind == "f" else None
        return torch.tensor(array, dtype=dtype, device=self.runtime.device)

    def start[NetworkT: nn.Module](self, build: Callable[[], NetworkT]) -> NetworkT:
        """A new network on the run's device, whose first weights depend only on the seed."""
        with seeded(self.seed):
            return build().to(self.runtime.device).eval()

    def fit_once(self, network: nn.Module, fit: Callable[[], object], module: str, recipe: Any) -> None:
        """Call `fit`, unless the cache has `network`'s weights. The seed is added to `recipe`."""

        def make() -> Arrays:
            fit()
            return {name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()}

        state = self.cache.get(module, [recipe, self.seed], make)
        network.load_state_dict({name: torch.tensor(array) for name, array in state.items()})
