"""Atomic writes, locks and digests."""

import errno
import hashlib
import json
import logging
import os
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from odpipe.errors import StoreError

log = logging.getLogger(__name__)


_REMEDIES = {
    errno.ENOSPC: "the disk is full. Free some space and run again",
    errno.EDQUOT: "the disk quota is used up. Free some space and run again",
    errno.EFBIG: "the file is larger than this disk or process allows. Choose another place",
    errno.EACCES: "permission denied. Choose another place",
    errno.EPERM: "permission denied. Choose another place",
    errno.EIO: "the disk reports a fault. Choose another place",
    errno.EROFS: "the disk is read-only. Choose another place",
    errno.ENOTDIR: "a part of the path is a file. Choose another place",
    errno.EEXIST: "a part of the path is a file. Choose another place",
    errno.ENAMETOOLONG: "the name is too long. Choose a shorter one",
    errno.EISDIR: "it is a folder. Choose another name",
}


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn the failures of a disk under `path` into messages."""
    try:
        yield
    except OSError as error:
        if error.errno not in _REMEDIES:
            raise
        raise StoreError(f"Cannot write {path}: {_REMEDIES[error.errno]}; finished work is kept.") from None


def beside(path: Path, kind: str) -> Path:
    """A hidden companion of `path`. It keeps the extension, by which libraries choose a format."""
    return path.with_name(f".{kind}.{path.name}")


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` if the block succeeds.

    Writers of one path take turns at one temporary name, so each clears what a killed one left.
    """
    temporary = beside(path, "part")
    with locked(beside(path, "lock"), path), writing(path):
        temporary.unlink(missing_ok=True)
        try:
            yield temporary
            sync(temporary)
            temporary.replace(path)
            sync(path.parent)
        finally:
            temporary.unlink(missing_ok=True)


def sync(path: Path) -> None:
    """Put a file's bytes, or a folder's names, on the disk, so that a power cut cannot undo them."""
    try:
        descriptor = os.open(path, os.O_RDONLY if os.name == "posix" else os.O_RDWR)
    except PermissionError:  # Windows opens no folder, and a drop box can be written but not read.
        return
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # Some network disks cannot sync.
            raise
    finally:
        os.close(descriptor)


def read_json[Shape](path: Path, shape: type[Shape]) -> Shape | None:
    """The file's value as a `shape`, or None if it is missing or damaged. Unknown fields are ignored."""
    try:
        return _validator(shape)(json.loads(path.read_bytes()))  # type: ignore[arg-type, no-any-return]
    except FileNotFoundError, NotADirectoryError, ValueError:
        return None


@cache
def _validator(shape: type) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(shape).validate_python


def write_json(path: Path, value: object) -> None:
    """Replace the file whole, or not at all."""
    with atomic(path) as temporary:
        temporary.write_text(json.dumps(value, indent=1), encoding="utf-8")


@contextmanager
def locked(path: Path, guarded: Path | None = None) -> Iterator[None]:
    """Hold the lock file `path`. The operating system frees it when the process dies.

    A lock beside one `guarded` file goes by that file's name in messages, and is removed after use.
    """
    lock = FileLock(path)
    with writing(guarded or path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(timeout=1)
        except Timeout:
            holder = "an unknown process"
            with suppress(OSError):
                holder = path.read_text(encoding="utf-8", errors="replace") or holder
            log.info("Waiting for another run: %s holds %s", holder, guarded or path)
            lock.acquire()
    try:
        # Only the program's name is given, since its arguments may hold secrets.
        program = Path(sys.argv[0] if Path(sys.argv[0]).stem.isidentifier() else sys.executable)
        name = program.parent.name if program.stem == "__main__" else program.name
        with suppress(OSError):
            path.write_text(f"process {os.getpid()} ({name}) on {socket.gethostname()}", encoding="utf-8")
        yield
    finally:
        if guarded:
            # A waiter notices that its file is gone, and opens a new one.
            with suppress(OSError):
                path.unlink()
        lock.release()


def file_digest(path: Path) -> str:
    """The SHA-256 of the file's bytes, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def file_stamp(path: Path) -> str:
    """Changes whenever the file does. A program can put back its modification time, but not its ctime."""
    stat = path.stat()
    return f"{stat.st_size}-{stat.st_mtime_ns}-{stat.st_ctime_ns}"


def cached_digest(path: Path) -> str:
    """Like `file_digest`, but a process reads an untouched file only once."""
    return _digest_at(path, file_stamp(path))


@cache
def _digest_at(path: Path, stamp: str) -> str:
    return file_digest(path)


def value_digest(value: object) -> str:
    """A digest of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def format_size(size: float) -> str:
    """A number of bytes for a message, in decimal units: `131 kB`, `1.2 GB`."""
    for unit in ("B", "kB", "MB"):
        if size < 999.5:
            return f"{size:.0f} {unit}"
        size /= 1000
    return f"{size:.1f} GB"
