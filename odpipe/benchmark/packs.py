"""A state's benchmark counties in one file, which opens in milliseconds where their tables take seconds."""

import hashlib
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from odpipe.area import Area
from odpipe.states import State
from odpipe.storage.outputs import Output, versions_of
from odpipe.storage.store import Store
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
}


def pack_output(root: Path, state: State, tables: Sequence[Output]) -> Output:
    """Its receipt's details give, for each county that takes part, `zones`, `jobs` and a content `digest`."""
    return Output(root, f"packs/{state.fips}", (f"{__name__}._write",), versions_of(tables))


def ensure_pack(root: Path, state: State, tables: Sequence[Output]) -> None:
    pack_output(root, state, tables).ensure(partial(_write, Store(root), state))


def read_pack(root: Path, state: State, counties: Sequence[str]) -> Iterator[Area]:
    """Those of `counties` that the state's pack holds."""
    with safetensors.safe_open(root / _file_name(state), "numpy") as pack:
        for county in sorted({name.partition("/")[0] for name in pack.keys()} & set(counties)):  # noqa: SIM118
            arrays = {field: pack.get_tensor(f"{county}/{field}") for field in ("zones", *_TYPES)}
            for array in arrays.values():
                array.flags.writeable = False
            yield Area(county, tuple(arrays.pop("zones").tobytes().decode().split("\n")), **arrays)


def area_digest(area: Area) -> str:
    digest = hashlib.sha256()
    for array in _arrays(area).values():
        digest.update(array)
    return digest.hexdigest()


def _file_name(state: State) -> str:
    return f".packs/{state.fips}.safetensors"


def _arrays(area: Area) -> dict[str, Any]:
    zones = np.frombuffer("\n".join(area.zones).encode(), dtype=np.uint8)
    return {"zones": zones} | {
        field: np.ascontiguousarray(getattr(area, field), dtype) for field, dtype in _TYPES.items()
    }


def _write(store: Store, state: State, staging: Path) -> dict[str, Any]:
    arrays: dict[str, Any] = {}
    details = {}
    for county in store.counties("od", state.fips):
        area = store.load_area(county)
        if len(area) >= MIN_ZONES and area.known_flows.any():
            arrays |= {f"{county}/{field}": array for field, array in _arrays(area).items()}
            details[county] = {
                "zones": len(area),
                "jobs": int(area.known_flows.sum()),
                "digest": area_digest(area),
            }
    path = staging / _file_name(state)
    path.parent.mkdir()
    path.write_bytes(safetensors.numpy.save(arrays))
    return details
