"""Coarse county outlines, merged from their tracts once and kept."""

from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import shapely

from odpipe.benchmark.selection import Selection
from odpipe.states import State
from odpipe.storage.outputs import Output, versions_of
from odpipe.storage.store import Store

_TOLERANCE_DEGREES = 0.005


def county_outlines(selection: Selection) -> pd.Series:
    """Shapes in longitude and latitude, by county, for every county of the selected states."""
    tables = []
    for state in selection.dataset.states:
        versions = versions_of(selection.dataset.outputs(state))
        output = Output(selection.root, f"outlines/{state.fips}", (f"{__name__}._write",), versions)
        output.ensure(partial(_write, Store(selection.root), state))
        tables.append(pd.read_parquet(selection.root / _file_name(state)))
    found = pd.concat(tables)
    return pd.Series(shapely.from_wkb(found["outline"].to_numpy()), found["county"].astype("str"))


def _file_name(state: State) -> str:
    return f".outlines/{state.fips}.parquet"


def _write(store: Store, state: State, staging: Path) -> dict[str, Any]:
    counties = store.counties("zones", state.fips)
    path = staging / _file_name(state)
    path.parent.mkdir()
    pd.DataFrame({"county": counties, "outline": [_outline(store, one) for one in counties]}).to_parquet(path)
    return {}


def _outline(store: Store, county: str) -> bytes:
    tracts = shapely.from_wkb(store.read("zones", county, ["geometry"])["geometry"].to_numpy())
    # Unlike a union, a buffer takes invalid polygons, and it closes the slivers between tracts.
    coarse = shapely.geometrycollections(shapely.simplify(tracts, _TOLERANCE_DEGREES / 5))
    merged = shapely.buffer(coarse, _TOLERANCE_DEGREES / 4, quad_segs=1)
    return bytes(shapely.simplify(merged, _TOLERANCE_DEGREES).wkb)
