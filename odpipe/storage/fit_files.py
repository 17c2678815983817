"""A fit on disk: `model.json` says what it is, and `state.safetensors` holds the numbers that it learned."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from odpipe.area import Arrays
from odpipe.errors import StoreError
from odpipe.storage.migrations import FIT_FORMAT, upgrade_fit


def write_fit(folder: Path, description: Mapping[str, Any], state: Arrays) -> None:
    """Arrays of text, such as the names of the inputs, go into `model.json` under `names`."""
    arrays = {key: np.array(array, order="C") for key, array in state.items()}
    names = {key: arrays.pop(key).tolist() for key in state if arrays[key].dtype.kind == "U"}
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "state.safetensors").write_bytes(safetensors.numpy.save(arrays))
    text = json.dumps({"format": FIT_FORMAT, **description, "names": names}, indent=1)
    (folder / "model.json").write_text(text, encoding="utf-8")


def read_fit(folder: Path) -> tuple[dict[str, Any], Arrays]:
    """The description and the state of a fit of any release, in today's format."""
    try:
        description = json.loads((folder / "model.json").read_bytes())
        newer = description["format"] > FIT_FORMAT
    except OSError, ValueError, LookupError, TypeError:
        raise StoreError(f"{folder} holds no fit. Fits lie under <dataset>/fits/<model>/.") from None
    if newer:
        raise StoreError(f"{folder} was written by a newer odpipe. Upgrade odpipe to load it.")
    try:
        state = safetensors.numpy.load_file(folder / "state.safetensors")
    except OSError, safetensors.SafetensorError:
        raise StoreError(f"The fit in {folder} is damaged. Train the model again.") from None
    upgrade_fit(description, state)
    return description, state | {key: np.array(text, str) for key, text in description["names"].items()}
