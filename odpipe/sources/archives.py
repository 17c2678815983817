"""Zip archives, which the Census Bureau's server has been known to send empty or cut short."""

import zipfile
import zlib
from pathlib import Path


def member_names(path: Path) -> list[str]:
    """The names in an archive. Raises `ValueError` unless all of it is sound."""
    try:
        with zipfile.ZipFile(path) as archive:
            if damaged := archive.testzip():
                raise ValueError(f"the archive is damaged at {damaged}")
            return archive.namelist()
    except zipfile.BadZipFile, zlib.error, EOFError:
        raise ValueError("it is truncated, damaged or not a zip archive") from None
