"""Flow maps of a user's files, or of a county in the store."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow.parquet as pq
import shapely
from scipy import sparse

from odpipe.errors import InputError, StoreError
from odpipe.geometry import locate
from odpipe.io.flows import EXTERNAL, label_path, read_flows
from odpipe.io.read_table import PARQUET_SUFFIXES
from odpipe.maps.flow_map import FlowMap, Ground
from odpipe.maps.page import write_page
from odpipe.maps.picture import write_picture
from odpipe.settings import load_settings
from odpipe.storage.store import Store, area_name, provenance_of

if TYPE_CHECKING:
    from odpipe.io.zones import Zones

_WRITERS = {".html": write_page, ".htm": write_page, ".png": write_picture}


def writer_for(path: Path) -> Callable[[FlowMap, Path], None]:
    if path.suffix.lower() not in _WRITERS:
        raise InputError(f"Cannot write a map as {path}. End its name with .html or .png.")
    return _WRITERS[path.suffix.lower()]


def zones_map(zones: "Zones", flows: Path, name_column: str | None = None) -> FlowMap:
    names = None
    if name_column or zones.table.find("name") is not None:
        column = zones.table.column(name_column or "name", "--name")
        names = column.astype("str").fillna("").str.strip().tolist()
    lon, lat, _ = locate(zones.shapes)
    ground = Ground.of(zones.shapes, lon, lat)
    return replace(_read_map(flows, zones.ids, ground, zones.table.name), title=flows.name, names=names)


def county_map(county: str, flows: Path | None = None, dataset: str | None = None) -> FlowMap:
    """A county or a named area, with the flows of a file, or else its observed or generated ones."""
    settings = load_settings(dataset=dataset)
    store = Store(settings.dataset_dir)
    county = area_name(county)
    title = f"County {county}" if county.isdigit() else county
    ids, ground = stored_ground(store, county)
    flow_map = _read_map(flows or _stored_flows(store, county), ids, ground, title)
    source = flows.name if flows else f"the {store.root.name} dataset"
    note = flow_map.note or f"Flows from {source}."
    return replace(flow_map, note=note, synthetic=flow_map.synthetic or settings.synthetic)


def stored_ground(store: Store, county: str) -> tuple[list[str], Ground]:
    zones = store.read("zones", county)
    shapes = shapely.from_wkb(zones["geometry"].to_numpy())
    return zones["zone"].to_pylist(), Ground.of(shapes, zones["lon"].to_numpy(), zones["lat"].to_numpy())


def _stored_flows(store: Store, county: str) -> Path:
    if (observed := store.path("od", county)).exists():
        return observed
    from odpipe.generation.counties import FOLDER

    if (generated := store.root / FOLDER / observed.name).exists():
        return generated
    raise StoreError(
        f"The flows of {county} are unknown. Run `odpipe generate`, and add its file to this command."
    )


def _read_map(path: Path, ids: Sequence[str], ground: Ground, title: str) -> FlowMap:
    flows = read_flows(path, "The flows")
    if not len(flows.flow):
        raise InputError(f"{path} has no rows, so there is nothing to map.")
    ends = flows.positions(pd.Index(ids if EXTERNAL in ids else [*ids, EXTERNAL]))
    unknown = f"is not a zone of {title}, whose ids look like {ids[0]!r}; correct or remove the row"
    for column, positions in zip(("origin", "destination"), ends, strict=True):
        flows.source.refuse(column, positions < 0, unknown)
    # Commuters across the edge have no place on the map.
    matrix = sparse.csr_array((flows.flow, ends), shape=(len(ids) + 1, len(ids) + 1))[:-1, :-1]
    label = _label_of(path)
    note = "Generated flows, not observed ones." if label.get("generated") else ""
    return FlowMap(title, ids, ground, matrix, note=note, synthetic=bool(label.get("synthetic")))


def _label_of(path: Path) -> dict[str, Any]:
    """odpipe's own files say what they are."""
    if path.suffix.lower() in PARQUET_SUFFIXES:
        return provenance_of(pq.read_schema(path).empty_table())
    try:
        return dict(json.loads(label_path(path).read_bytes()))
    except (OSError, TypeError, ValueError):
        return {}
