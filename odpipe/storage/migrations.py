"""Fits of earlier releases, brought to today's format as they are read. Their files stay as they are."""

import json
from itertools import compress
from pathlib import Path
from typing import Any

from odpipe.area import Arrays


def _name_what_was_numbered(description: dict[str, Any], state: Arrays) -> None:
    """Format 1 knew a model by its class's path, and inputs by their positions in the lists of that time."""
    then = json.loads(Path(__file__).with_name("format1.json").read_bytes())
    path = description.pop("class")
    description |= {"model": then["models"].get(path, path), "libraries": {}, "names": {}}
    if path in then["models"] and "preprocessor/kept" in state:
        description["config"] |= then["config"]
        for name, mask in (("features", "seen"), ("inputs", "kept")):
            chosen = compress(then[name], state.pop(f"preprocessor/{mask}"))
            description["names"][f"preprocessor/{name}"] = list(chosen)


# The first takes format 1 to format 2, and so on.
_MIGRATIONS = (_name_what_was_numbered,)
FIT_FORMAT = len(_MIGRATIONS) + 1


def upgrade_fit(description: dict[str, Any], state: Arrays) -> None:
    """Bring a fit's description and state to today's format, in place."""
    for migrate in _MIGRATIONS[description["format"] - 1 :]:
        migrate(description, state)
    description["format"] = FIT_FORMAT
