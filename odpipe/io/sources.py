"""What a user names as a table: a DataFrame, a file, or one part of a file as `FILE:NAME`."""

import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, NoReturn

import pandas as pd
import pyarrow as pa

from odpipe.errors import InputError

type TableSource = pd.DataFrame | str | os.PathLike[str]

PARQUET_SUFFIXES = (".parquet", ".pq", ".geoparquet")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
OMX_SUFFIXES = (".omx", ".h5", ".hdf5")
LAYER_SUFFIXES = (".gpkg", ".geojson", ".json", ".shp", ".fgb", ".gdb", ".kml", ".gml", ".tab", ".mif")


def split_source(source: object, name: str) -> tuple[Path, str | None]:
    """The file, and the matrix, sheet, layer or column that follows its name. Messages call it `name`."""
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"{name} must be a DataFrame or a path, not {type(source).__name__}.")
    text = os.fspath(source)
    file, _, part = text.rpartition(":")
    if part and Path(file).suffix and not Path(text).exists():
        return Path(file), part
    return Path(text), None


def file_of(source: str | os.PathLike[str]) -> Path:
    """`FILE` of `FILE:NAME` and of `FILE:SHEET:COLUMN`."""
    path, part = split_source(source, "The file")
    return file_of(path) if part else path


def files_among(*sources: object) -> list[Path]:
    """The files of those sources that are paths, as opposed to DataFrames, areas or None."""
    return [file_of(source) for source in sources if isinstance(source, str | os.PathLike)]


def zip_members(path: Path) -> list[PurePosixPath]:
    """The files and folders of an archive, without the copies that macOS adds."""
    with zipfile.ZipFile(path) as archive:
        members = [PurePosixPath(name) for name in archive.namelist() if "__MACOSX" not in name]
    return sorted({part for member in members for part in (member, *member.parents)})


def zipped_layers(members: list[PurePosixPath]) -> list[PurePosixPath]:
    """Without .json files, which beside other files are their metadata."""
    return [member for member in members if member.suffix.lower() in set(LAYER_SUFFIXES) - {".json"}]


def zipped_table(path: Path) -> str | None:
    """The name of the text table in a zip file that has no shapes. A .txt beside a .csv is its readme."""
    members = zip_members(path) if path.suffix.lower() == ".zip" else []
    if zipped_layers(members):
        return None
    for suffixes in ((".csv", ".tsv"), (".txt", ".dat")):
        tables = [str(member) for member in members if member.suffix.lower() in suffixes]
        if len(tables) > 1:
            unreadable(path, f"it holds {tables[0]!r} and {tables[1]!r}. Unpack it, and give one file")
        if tables:
            return tables[0]
    return None


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """The content of a file, which may be compressed."""
    if member := zipped_table(path):
        with zipfile.ZipFile(path) as archive:
            try:
                file = archive.open(member)
            except RuntimeError, KeyError:
                unreadable(path, "it has a password, or is packed in an unusual way. Unpack it first")
            with file:
                yield file
    else:
        with pa.input_stream(path) as file:
            yield file


def unreadable(path: Path, reason: str) -> NoReturn:
    """Raise the `InputError` about a file that cannot be read. `reason` has no full stop at its end."""
    raise InputError(f"Cannot read {path}: {reason}.") from None


def first_line(error: BaseException) -> str:
    """A library's complaint, cut to fit into a message of one line."""
    return (str(error) or type(error).__name__).splitlines()[0].partition(";")[0].rstrip(".")
