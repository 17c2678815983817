"""Outputs that know whether they are fresh, and bring themselves up to date."""

import json
import shutil
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

from odpipe.storage.code_digest import code_digest
from odpipe.storage.files import file_digest, locked, value_digest, write_json, writing

Freshness = Literal["built", "stale", "missing"]


class FileRecord(NamedTuple):
    size: int
    mtime_ns: int
    sha256: str

    def matches(self, path: Path) -> bool:
        try:
            stat = path.stat()
        except FileNotFoundError:
            return False
        # A copied store has new times and the same bytes.
        return stat.st_size == self.size and (
            stat.st_mtime_ns == self.mtime_ns or file_digest(path) == self.sha256
        )


@dataclass(frozen=True)
class Receipt:
    """What a build wrote, from which recipe, and what it had to say (`details`)."""

    recipe: dict[str, Any]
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
        return sum(record.size for record in self.files.values())


def read_receipt(root: Path, name: str) -> Receipt | None:
    try:
        fields = json.loads(_receipt_path(root, name).read_bytes())
    except (FileNotFoundError, NotADirectoryError, json.JSONDecodeError):
        return None
    return Receipt(**fields | {"files": {path: FileRecord(*row) for path, row in fields["files"].items()}})


def _receipt_path(root: Path, name: str) -> Path:
    return root / ".receipts" / f"{name}.json"


@dataclass(frozen=True)
class Output:
    """Files under `root` that one step makes.

    Attributes:
        name: Unique under `root`; slashes group outputs, as in `tables/44`.
        code: The modules that do the work. What they import from odpipe counts too.
        inputs: Digests of the files and versions of the outputs that it reads; None if not there yet.
        settings: The settings that change the result, as JSON values.
    """

    root: Path
    name: str
    code: tuple[str, ...]
    inputs: Mapping[str, str | None] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)

    @property
    def recipe(self) -> dict[str, Any]:
        return {"code": code_digest(*self.code), "inputs": dict(self.inputs), "settings": dict(self.settings)}

    def receipt(self) -> Receipt | None:
        """The receipt of the last build, fresh or not."""
        return read_receipt(self.root, self.name)

    def version(self) -> str | None:
        receipt = self.receipt()
        return receipt.version if receipt else None

    def freshness(self) -> Freshness:
        receipt = self.receipt()
        if receipt is None:
            return "missing"
        return "built" if self._holds(receipt) else "stale"

    def ensure(self, build: Callable[[Path], Mapping[str, Any]]) -> Receipt:
        """Run `build` unless the output is fresh.

        `build` gets an empty folder that stands for `root`, and returns the receipt's details. Its files
        replace the earlier ones only if it succeeds. A second process waits, then finds the work done.
        """
        receipt = self.receipt()
        if receipt and self._holds(receipt):
            return receipt
        slug = self.name.replace("/", "--")
        with locked(self.root / ".locks" / f"{slug}.lock"), writing(self.root / self.name):
            receipt = self.receipt()
            if receipt and self._holds(receipt):
                return receipt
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
        files = {}
        for path in sorted(staging.rglob("*")):
            if path.is_file():
                stat = path.stat()
                record = FileRecord(stat.st_size, stat.st_mtime_ns, file_digest(path))
                files[path.relative_to(staging).as_posix()] = record
        for name in files:
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (staging / name).replace(self.root / name)
        for name in previous.files.keys() - files.keys() if previous else ():
            (self.root / name).unlink(missing_ok=True)
        receipt = Receipt(self.recipe, files, details, time.time())
        write_json(_receipt_path(self.root, self.name), asdict(receipt))
        return receipt
