"""A downloaded file on disk, with the hidden notes beside it that say what it is."""

import json
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from odpipe.errors import StoreError
from odpipe.sources.transfer import Arrival
from odpipe.storage.files import (
    atomic,
    beside,
    cached_digest,
    file_digest,
    file_stamp,
    read_json,
    sync,
    write_json,
)


@dataclass(frozen=True)
class RawFile:
    """A kept download. `final_url` is where redirects led, and `size` is in bytes.

    `validators` are what a later request sends to ask whether the file has changed.
    """

    path: Path
    url: str
    final_url: str
    sha256: str
    size: int
    validators: dict[str, str]

    @property
    def source(self) -> dict[str, str]:
        """What a table records about this file."""
        moved = {"final_url": self.final_url} if _name(self.final_url) != _name(self.url) else {}
        return {"url": self.url, "sha256": self.sha256, **moved}

    def is_intact(self, *, reread: bool = False) -> bool:
        """Whether the bytes are those that arrived. Without `reread`, an untouched file is trusted."""
        # A read-only store could neither remember the answer nor heal.
        if not (reread or os.access(self.path.parent, os.W_OK)):
            return True
        return noted_digest(self.path, beside(self.path, "digest"), reread) == self.sha256


@dataclass(frozen=True)
class _Note:
    """What is stored about a `RawFile`, beside it."""

    url: str
    final_url: str
    sha256: str
    size: int
    validators: dict[str, str]


def open_raw(path: Path) -> RawFile | None:
    """The file as its note describes it, or None if either is missing. Its bytes are not read."""
    note = read_json(beside(path, "json"), _Note)
    return (
        RawFile(path, **vars(note)) if note and path.is_file() and path.stat().st_size == note.size else None
    )


def keep_raw(part: Path, path: Path, arrival: Arrival) -> RawFile:
    """Move a finished download to its place."""
    note = _Note(arrival.url, arrival.final_url, file_digest(part), part.stat().st_size, arrival.validators)
    sync(part)
    with atomic(beside(path, "json")) as temporary:
        temporary.write_text(json.dumps(vars(note)), encoding="utf-8")
        # A kill between these steps must not leave the old note on the new bytes.
        for kind in ("json", "absent", "size"):
            beside(path, kind).unlink(missing_ok=True)
        part.replace(path)
    write_json(beside(path, "digest"), {file_stamp(path): note.sha256})
    return RawFile(path, **vars(note))


def noted_digest(file: Path, note: Path, reread: bool = False) -> str:
    """Raw files are gigabytes, so `note` remembers the digest for as long as the file is untouched."""
    stamp, known = file_stamp(file), read_json(note, dict[str, str]) or {}
    digest = known[stamp] if stamp in known and not reread else cached_digest(file)
    if digest != known.get(stamp):
        with suppress(StoreError):
            write_json(note, {stamp: digest})
    return digest


def _name(url: str) -> str:
    return urlsplit(url).path.rpartition("/")[2]
