"""Refusing a file that has too many zones, without reading it whole."""

import re
from collections.abc import Callable
from pathlib import Path

from odpipe.errors import InputError
from odpipe.io.sources import open_bytes

MAX_ZONES = 20_000
# Counts that come before parsing are rough, so they refuse only what is far past the limit.
FAR = 2
_BLOCK_BYTES = 1 << 20


def refuse_past(limit: int | None, count: int, name: object) -> None:
    """Raise if the table `name` has more zones than `limit`. None is no limit."""
    if limit is not None and count > limit:
        raise InputError(
            f"{name} has more than {limit:,} zones, the most that this command takes. "
            "Merge zones, or split the area."
        )


def refuse_long_text(path: Path, limit: int | None) -> None:
    """Count the lines that have a digit, and no line break inside quotes."""
    quotes = 0

    def rows(block: bytes) -> int:
        nonlocal quotes
        pieces = block.split(b'"')
        unquoted = b"0".join(pieces[quotes % 2 :: 2])
        quotes += len(pieces) - 1
        return len(re.findall(rb"[0-9][^\r\n]*", unquoted))

    _scan(path, limit, rows)


def refuse_long_geojson(path: Path, limit: int | None) -> None:
    """GDAL parses a whole GeoJSON file before it gives the first feature."""
    _scan(path, limit, lambda block: block.count(b'"Feature"'))


def _scan(path: Path, limit: int | None, count: Callable[[bytes], int]) -> None:
    if limit is None:
        return
    seen = 0
    with open_bytes(path) as file:
        while block := file.read(_BLOCK_BYTES):
            seen += count(block)
            refuse_past(limit, seen // FAR, path)
