"""A state's benchmark counties in one file, which opens in milliseconds where their tables take seconds."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from odpipe.area import Area
from odpipe.settings import Settings
from odpipe.states import State
from odpipe.storage.outputs import Output, versions_of
from odpipe.tables.datasets import areas_with_flows
from odpipe.tables.split import MIN_ZONES

# float32 holds every count exactly, and halves the memory of a national fit.
_TYPES = {
    "lon": np.float64,
    "lat": np.float64,
    "land_area_m2": np.float64,
    "features": np.float32,
    "distance_m": np.float32,
    "adjacent": np.bool_,
    "flows": np.float32,
    "workers": np.float64,
    "jobs": np.float64,
}


def pack_output(root: Path, state: State, tables: Sequence[Output]) -> Output:
    """A state's pack. Its receipt gives the `zones`, `jobs` and `digest` of each county that takes part."""
    return Output(root, f"packs/{state.fips}", (f"{__name__}._write",), versions_of(tables))


def ensure_pack(settings: Settings, state: State, tables: Sequence[Output]) -> None:
    """Write the state's pack from its county `tables`, unless it is fresh."""
    pack_output(settings.dataset_dir, state, tables).ensure(partial(_write, settings, state))


def read_pack(root: Path, state: State, ids: Sequence[str]) -> Iterator[Area]:
    """Those of the areas `ids` that the state's pack holds."""
    with safetensors.safe_open(root / _file_name(state), "numpy") as pack:
        keys = set(pack.keys())
        for name in sorted({key.partition("/")[0] for key in keys} & set(ids)):
            fields = [field for field in ("facts", *_TYPES) if f"{name}/{field}" in keys]
            arrays = {field: pack.get_tensor(f"{name}/{field}") for field in fields}
            for array in arrays.values():
                array.flags.writeable = False
            facts = json.loads(arrays.pop("facts").tobytes())
            yield Area(name, tuple(facts.pop("zones")), **facts, **arrays)


def area_digest(area: Area) -> str:
    """A SHA-256 digest of all that a pack holds of the area."""
    digest = hashlib.sha256()
    for field, array in _arrays(area).items():
        digest.update(field.encode())
        digest.update(array)
    return digest.hexdigest()


def _file_name(state: State) -> str:
    return f".packs/{state.fips}.safetensors"


def _arrays(area: Area) -> dict[str, Any]:
    facts = json.dumps({name: getattr(area, name) for name in ("zones", "smallest_flow", "counts", "group")})
    return {"facts": np.frombuffer(facts.encode(), dtype=np.uint8)} | {
        field: np.ascontiguousarray(values, dtype)
        for field, dtype in _TYPES.items()
        if (values := getattr(area, field)) is not None
    }


def _write(settings: Settings, state: State, staging: Path) -> dict[str, Any]:
    arrays: dict[str, Any] = {}
    details = {}
    for area, facts in areas_with_flows(settings, state):
        if len(area) >= MIN_ZONES and area.known_flows.any():
            arrays |= {f"{area.id}/{field}": array for field, array in _arrays(area).items()}
            jobs = round(area.known_flows.sum(dtype=np.float64))
            details[area.id] = {"zones": len(area), "jobs": jobs, "digest": area_digest(area), **facts}
    path = staging / _file_name(state)
    path.parent.mkdir()
    path.write_bytes(safetensors.numpy.save(arrays))
    return details
