"""What the UI shows about a state's raw files and tables. Each function also gives their data version."""

from collections.abc import Sequence
from typing import Any

import dagster as dg

from odpipe.benchmark.summary import markdown_rows
from odpipe.storage.files import format_size, value_digest
from odpipe.storage.schemas import SCHEMAS, TableName
from odpipe.storage.store import Store
from odpipe.tables.state_files import Source
from odpipe.tables.state_tables import StateTables

_PREVIEW_ROWS, _PREVIEW_COLUMNS = 8, 6


def raw_facts(state: StateTables, sources: Sequence[Source]) -> tuple[str, dict[str, Any]]:
    """Fetches the files that are not kept yet."""
    needed = [source for source in sources if source in state.files.sources]
    files = [file for source in needed for file in state.files.fetch(source)]
    rows = [[file.path.name, format_size(file.size), file.sha256[:12]] for file in files]
    metadata = {
        **_scope(state),
        "bytes": sum(file.size for file in files),
        "files": dg.MetadataValue.md(markdown_rows(["File", "Size", "SHA-256"], rows)),
        "urls": dg.MetadataValue.json([file.source for file in files]),
    }
    if "lodes" in sources:
        metadata["has_data"] = bool(state.flow_files("lodes"))
    return value_digest([state.files.version(source) for source in needed]), metadata


def table_facts(state: StateTables, name: TableName) -> tuple[str, dict[str, Any]]:
    receipt, store = state.receipt(name), Store(state.root)
    about = {key: value for key, value in state.provenance(name).items() if key != "sources"}
    metadata = {**about, **_scope(state), **receipt.details, "bytes": receipt.size}
    metadata["path"] = dg.MetadataValue.path(state.root / name)
    for county in store.counties(name, state.files.state.fips)[:1]:
        columns = [column for column in SCHEMAS[name].names if column != "geometry"][:_PREVIEW_COLUMNS]
        first = store.read(name, county, columns).slice(0, _PREVIEW_ROWS).to_pylist()
        rows = [[round(v, 4) if isinstance(v, float) else v for v in row.values()] for row in first]
        metadata["preview"] = dg.MetadataValue.md(markdown_rows(columns, rows))
    return receipt.version, metadata


def _scope(state: StateTables) -> dict[str, Any]:
    files = state.files
    return {"state": files.state.name, "year": files.year, "synthetic": files.settings.synthetic}
