"""What an asset, or one partition of it, is to the library."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from odpipe.benchmark.selection import Fit, Selection
from odpipe.states import State
from odpipe.storage.files import value_digest
from odpipe.storage.outputs import Freshness, Output, freshness_of, versions_of
from odpipe.tables.failures import Failure


class Status(NamedTuple):
    """A product's freshness and, only if it is built, the digest of its content."""

    freshness: Freshness
    version: str | None = None


class Markdown(str):
    """A fact that the UI renders as Markdown."""


@dataclass(frozen=True)
class Product(ABC):
    """What one partition of an asset stores. Only `build` writes a file or contacts a source.

    `partition` is a state's FIPS code or a model's name, and empty for an asset without partitions.
    """

    selection: Selection
    partition: str = ""

    @abstractmethod
    def outputs(self) -> list[Output]:
        """The outputs that hold its files."""

    @abstractmethod
    def build(self) -> None:
        """Bring it up to date. This is the last step, after the tasks that the planner lists."""

    @abstractmethod
    def facts(self) -> dict[str, Any]:
        """What to show about it once it is built: JSON values, paths and `Markdown`."""

    @property
    def states(self) -> Sequence[State]:
        """The states whose tables it reads."""
        return self.selection.dataset.states

    @property
    def fits(self) -> Sequence[Fit]:
        """The benchmark's fits that it reads."""
        return ()

    @property
    def path(self) -> Path | None:
        """A file or folder that exists whenever any part of it does, or None to ask the receipts."""
        return None

    def inputs_fresh(self) -> bool:
        """Whether everything that `outputs` are built from is up to date."""
        return True

    def failure(self) -> Failure | None:
        """The check that stopped its last build."""
        return None

    def announcement(self) -> str:
        """What the command that built it prints."""
        return ""

    def status(self) -> Status:
        """Whether it is built, stale or missing. Stale inputs make it stale."""
        # Asking for the outputs may mean reading the inputs, so it comes last.
        exists = self.path.exists() if self.path else freshness_of(self.outputs()) != "missing"
        if not exists:
            return Status("missing")
        if not (self.inputs_fresh() and freshness_of(outputs := self.outputs()) == "built"):
            return Status("stale")
        return Status("built", value_digest(versions_of(outputs)))

    def details(self) -> dict[str, Any]:
        """The details of all its outputs' receipts, in one mapping."""
        return {name: value for output in self.outputs() for name, value in output.details().items()}
