"""Outputs that know whether they are fresh, and bring themselves up to date."""

import shutil
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self, TypedDict

from filelock import FileLock, Timeout

from odpipe.storage.code_digest import code_digest
from odpipe.storage.files import (
    cached_digest,
    file_digest,
    locked,
    read_json,
    sync,
    value_digest,
    write_json,
    writing,
)

Freshness = Literal["built", "stale", "missing"]


class FileRecord(NamedTuple):
    """A file as a build left it. `size` is in bytes, and `changed_ns` in nanoseconds of Unix time."""

    size: int
    changed_ns: int
    sha256: str

    @classmethod
    def of(cls, path: Path, sha256: str = "") -> Self:
        stat = path.stat()
        # A program can set the time of the last write back, but not that of the last change.
        return cls(stat.st_size, max(stat.st_mtime_ns, stat.st_ctime_ns), sha256)

    def matches(self, path: Path) -> bool:
        """Whether the file still has those bytes. It is read only if its time has changed."""
        try:
            now = self.of(path)
        except FileNotFoundError, NotADirectoryError:
            return False
        # A copied store has new times and the same bytes.
        return now.size == self.size and (
            now.changed_ns == self.changed_ns or cached_digest(path) == self.sha256
        )


class Recipe(TypedDict):
    """All that an output depends on: the digests of its code and inputs, and its settings."""

    code: str
    inputs: dict[str, str | None]
    settings: dict[str, Any]


@dataclass(frozen=True)
class Receipt:
    """What a build wrote, from which recipe, and what it had to say (`details`)."""

    recipe: Recipe
    files: dict[str, FileRecord]
    details: dict[str, Any]
    finished: float
    format: int = 1

    @property
    def version(self) -> str:
        """A digest of the content: the input of whatever is built from this output."""
        return value_digest({name: record.sha256 for name, record in self.files.items()})

    @property
    def size(self) -> int:
        """The bytes in all its files."""
        return sum(record.size for record in self.files.values())


def read_receipt(root: Path, name: str) -> Receipt | None:
    """A damaged receipt counts as none, so that its output is built again."""
    return read_json(_receipt_path(root, name), Receipt)


def _receipt_path(root: Path, name: str) -> Path:
    return root / ".receipts" / f"{name}.json"


@dataclass(frozen=True)
class Output:
    """Files under `root` that one step makes.

    Attributes:
        name: Unique under `root`; slashes group outputs, as in `tables/44`.
        code: The dotted names of the functions that do the work. All that they can run counts too.
        inputs: Digests of the files and versions of the outputs that it reads; None if not there yet.
        settings: The settings that change the result, as JSON values.
    """

    root: Path
    name: str
    code: tuple[str, ...]
    inputs: Mapping[str, str | None] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)

    @property
    def recipe(self) -> Recipe:
        """What a build would depend on now. The output is fresh only if its receipt has the same."""
        return {"code": code_digest(*self.code), "inputs": dict(self.inputs), "settings": dict(self.settings)}

    def receipt(self) -> Receipt | None:
        """The receipt of the last build, fresh or not."""
        return read_receipt(self.root, self.name)

    def version(self) -> str | None:
        """The digest of the last build's content, or None if there is no build."""
        receipt = self.receipt()
        return receipt.version if receipt else None

    def details(self) -> dict[str, Any]:
        """What the last build had to say; empty if there is no build."""
        receipt = self.receipt()
        return receipt.details if receipt else {}

    def freshness(self) -> Freshness:
        """`built` if the recipe and the files match the receipt, and `stale` if an older build is left."""
        receipt = self.receipt()
        if receipt and self._holds(receipt):
            return "built"
        left = receipt and (not receipt.files or any((self.root / name).exists() for name in receipt.files))
        return "stale" if left else "missing"

    def ensure(self, build: Callable[[Path], Mapping[str, Any]]) -> Receipt:
        """Run `build` unless the output is fresh.

        `build` gets an empty folder that stands for `root`, and returns the receipt's details. Its files
        replace the earlier ones only if it succeeds. A second process waits, then finds the work done.
        """
        receipt = self.receipt()
        if receipt and self._holds(receipt):
            return receipt
        slug = self.name.replace("/", "--")
        with locked(_lock_path(self.root, slug)), writing(self.root / self.name):
            receipt = self.receipt()
            if receipt and self._holds(receipt):
                return receipt
            _sweep_staging(self.root)
            staging = self.root / ".staging" / slug
            shutil.rmtree(staging, ignore_errors=True)
            staging.mkdir(parents=True)
            try:
                return self._publish(staging, dict(build(staging)), receipt)
            finally:
                shutil.rmtree(staging, ignore_errors=True)

    def ensure_kept(self, folder: str, write: Callable[[str, Path], Mapping[str, Any]]) -> Receipt:
        """Like `ensure`, but each recipe's files stay under `folder/runs/`, and are copied to `folder`.

        `write` gets the name of the run's folder, which the details repeat as `run`, and the staging root.
        """
        kept = replace(self, name=f"{folder}/runs/{value_digest(self.recipe)[:12]}")
        details = kept.ensure(lambda staging: write(kept.name, staging)).details

        def copy(staging: Path) -> dict[str, Any]:
            shutil.copytree(self.root / kept.name, staging / folder)
            return details | {"run": kept.name}

        return self.ensure(copy)

    def _holds(self, receipt: Receipt) -> bool:
        return value_digest(receipt.recipe) == value_digest(self.recipe) and all(
            record.matches(self.root / name) for name, record in receipt.files.items()
        )

    def _publish(self, staging: Path, details: dict[str, Any], previous: Receipt | None) -> Receipt:
        paths = sorted(path for path in staging.rglob("*") if path.is_file())
        # A disk takes many syncs at once far faster than one after another.
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(sync, paths))
        digests = {path.relative_to(staging).as_posix(): file_digest(path) for path in paths}
        for name in digests:
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (staging / name).replace(self.root / name)
        for name in previous.files.keys() - digests.keys() if previous else ():
            (self.root / name).unlink(missing_ok=True)
        for folder in {(self.root / name).parent for name in digests}:
            sync(folder)
        files = {name: FileRecord.of(self.root / name, digest) for name, digest in digests.items()}
        receipt = Receipt(self.recipe, files, details, time.time())
        write_json(_receipt_path(self.root, self.name), asdict(receipt))
        return receipt


def freshness_of(outputs: Iterable[Output]) -> Freshness:
    """Outputs that are built only in part are stale."""
    states = {output.freshness() for output in outputs}
    return "built" if states <= {"built"} else "missing" if states == {"missing"} else "stale"


def versions_of(outputs: Iterable[Output]) -> dict[str, str | None]:
    """By name, for the `inputs` of an output that reads these."""
    return {output.name: output.version() for output in outputs}


def _lock_path(root: Path, slug: str) -> Path:
    return root / ".locks" / f"{slug}.lock"


def _sweep_staging(root: Path) -> None:
    """Remove what killed builds left. A build that still runs holds its lock."""
    for folder in root.glob(".staging/*"):
        with suppress(Timeout), FileLock(_lock_path(root, folder.name), blocking=False):
            shutil.rmtree(folder, ignore_errors=True)
