"""The label in which each of odpipe's files says what it holds and how that was made."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from odpipe.io.sources import files_among
from odpipe.storage.files import file_digest
from odpipe.storage.store import FORMAT_VERSION

type Label = dict[str, Any]

KEY = "odpipe"


def stamped(label: Label, columns: Iterable[str]) -> Label:
    """A label as files carry it. `columns` tells later runs what a user has added."""
    return {**label, "format": FORMAT_VERSION, "columns": list(columns)}


def label_path(csv: Path) -> Path:
    """A CSV has no metadata, so its label lies beside it, and names it by its SHA-256."""
    return csv.with_name(f"{csv.name}.json")


def read_label(path: Path) -> Label:
    """The label of a file of flows or zones. It is empty unless odpipe wrote that very file."""
    try:
        match path.suffix.lower():
            case ".parquet" | ".pq":
                return parse_label((pq.read_metadata(path).metadata or {})[KEY.encode()])
            case ".omx":
                import h5py

                with h5py.File(path) as file:
                    return parse_label(file.attrs[KEY])
            case ".gpkg" | ".geojson":
                import pyogrio

                return parse_label((pyogrio.read_info(path, layer=0)["layer_metadata"] or {})["DESCRIPTION"])
            case _:
                label = parse_label(label_path(path).read_bytes())
                return label if label.pop("sha256") == file_digest(path) else {}
    except OSError, KeyError, RuntimeError, pa.ArrowException:
        return {}


def is_synthetic(*sources: object) -> bool:
    """Whether odpipe labelled any of these files or DataFrames as made up. What is made from one is too."""
    notes = [source.attrs for source in sources if isinstance(source, pd.DataFrame)]
    return any(label.get("synthetic") is True for label in (*notes, *map(read_label, files_among(*sources))))


def parse_label(text: str | bytes) -> Label:
    """Empty for text that is not a label of odpipe's."""
    try:
        label = json.loads(text)
    except ValueError, TypeError:
        return {}
    return label if isinstance(label, dict) and "format" in label else {}
