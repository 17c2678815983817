"""Graphs, networks and scores that several methods, masks and scenarios need, each made once."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from odpipe.area import Arrays
from odpipe.storage.files import value_digest
from odpipe.storage.outputs import Output


@dataclass(frozen=True)
class ArrayCache:
    """Keeps arrays under `root`, or nothing if there is none."""

    root: Path | None = None

    def get(self, module: str, recipe: Any, make: Callable[[], Arrays]) -> Arrays:
        """`module` holds the code of `make`, and `recipe`, as JSON values, all else that it depends on."""
        if self.root is None:
            return make()
        name = f"transfer/{module.rpartition('.')[2]}/{value_digest(recipe)[:20]}"
        file = f".{name}.safetensors"

        def write(staging: Path) -> dict[str, Any]:
            arrays = {key: np.array(array, order="C") for key, array in make().items()}
            (staging / file).parent.mkdir(parents=True)
            (staging / file).write_bytes(safetensors.numpy.save(arrays))
            return {}

        Output(self.root, name, (module,)).ensure(write)
        return safetensors.numpy.load_file(self.root / file)
