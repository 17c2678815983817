"""The one reader of users' tables: delimited text, workbooks, Parquet and the layers of GIS files."""

import csv
import zipfile
import zlib
from collections.abc import Collection, Iterable
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from odpipe.errors import InputError
from odpipe.io.limits import refuse_long_text, refuse_past
from odpipe.io.sources import (
    LAYER_SUFFIXES,
    PARQUET_SUFFIXES,
    WORKBOOK_SUFFIXES,
    TableSource,
    first_line,
    split_source,
    unreadable,
    zipped_table,
)
from odpipe.io.table import UserTable, header_key
from odpipe.io.text import read_text
from odpipe.io.workbooks import has_sheet, read_sheet

_TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".gz", ".bz2")
_SPATIAL_SUFFIXES = (*LAYER_SUFFIXES, ".zip", ".dbf", ".feather", ".sqlite")


def read_table(
    source: TableSource,
    expected: Iterable[str],
    name: str = "The table",
    *,
    repeated: Iterable[str] = (),
    part: str | None = None,
    shapes: bool = False,
    key: str | None = None,
    max_zones: int | None = None,
) -> UserTable:
    """Read `FILE[:PART]`, or wrap a DataFrame, which messages call `name`. Blank rows are left out.

    Args:
        expected: Names of columns. The header is the row that has most of them. A DataFrame's index of
            such a name becomes a column.
        repeated: Columns with few distinct values, which are several times as quick to read as categories.
        part: A workbook's sheet or a GIS file's layer, instead of `PART`.
        shapes: Whether the file may be in any GIS format, and its shapes are wanted.
        key: The column of ids. If a layer lacks it, the layer's own key becomes a column.
        max_zones: A table that has far more rows than this is refused before it is read whole.
    """
    keys, categories = set(map(header_key, expected)), set(map(header_key, repeated))
    if isinstance(source, pd.DataFrame):
        if source.columns.nlevels > 1:
            raise InputError(f"{name} has several levels of column names. Keep one, as with droplevel.")
        wanted = keys.difference(map(header_key, source.columns))
        levels = [level for level in source.index.names if level and header_key(level) in wanted]
        return UserTable((source.reset_index(levels) if levels else source).dropna(how="all"), name)
    path, named_part = split_source(source, name)
    if not path.exists():
        unreadable(path, "there is no such file")
    try:
        return _read_file(path, part or named_part, keys, categories, shapes, key, max_zones)
    except (OSError, UnicodeError, csv.Error, zipfile.BadZipFile, zlib.error, pa.ArrowException) as error:
        unreadable(path, first_line(error))


def has_part(path: Path, name: str) -> bool:
    """Whether `NAME` in `FILE:NAME` is a sheet or a layer."""
    suffix = path.suffix.lower()
    return has_sheet(path, name) if suffix in WORKBOOK_SUFFIXES else suffix in _SPATIAL_SUFFIXES


def _read_file(
    path: Path,
    part: str | None,
    expected: Collection[str],
    repeated: Collection[str],
    shapes: bool,
    key: str | None,
    max_zones: int | None,
) -> UserTable:
    suffix = path.suffix.lower()
    if suffix in WORKBOOK_SUFFIXES:
        return read_sheet(path, expected, repeated, part, max_zones)
    # Zones may be in any of GDAL's formats; other tables are text, whatever a model calls them.
    text = suffix in _TEXT_SUFFIXES or zipped_table(path)
    if not text and (shapes or suffix in _SPATIAL_SUFFIXES):
        from odpipe.io.layers import read_layer

        frame = read_layer(path, part, key=key, max_zones=max_zones)
    elif suffix in PARQUET_SUFFIXES:
        refuse_past(max_zones, pq.read_metadata(path).num_rows, path)
        ids = [name for name in pq.read_schema(path).names if header_key(name) in repeated]
        # `pq.read_table` would load Arrow's datasets, and take twice as long.
        with pq.ParquetFile(path, read_dictionary=ids) as file:
            frame = file.read().to_pandas(ignore_metadata=True)
    else:
        refuse_long_text(path, max_zones)
        return read_text(path, expected, repeated)
    frame = frame.set_axis(range(1, len(frame) + 1))
    return UserTable(frame if key is None else frame.dropna(how="all"), str(path))
