"""When a state fails: the others go on, and a note tells Dagster which check stopped it."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from odpipe.errors import SourceError
from odpipe.states import State
from odpipe.storage.files import read_json, value_digest, write_json
from odpipe.storage.outputs import Output
from odpipe.tables.checks import CheckError, CheckName

log = logging.getLogger(__name__)


def each_state(states: Iterable[State], work: Callable[[State], object]) -> None:
    """Do `work` for every state, and only then raise the first fault of a source or of a check."""
    faults: list[Exception] = []
    for state in states:
        try:
            work(state)
        except (SourceError, CheckError) as fault:
            if faults:
                log.warning("%s failed too: %s", state.name, fault)
            faults.append(fault)
    if faults:
        raise faults[0]


class Failure(NamedTuple):
    """A failed check. `recipe` is the digest of the recipe of the build that it stopped."""

    check: CheckName
    message: str
    recipe: str


def failure_of(root: Path, name: str, output: Callable[[], Output]) -> Failure | None:
    """The check that stopped the last build, if the output's sources and code are still the same.

    Every step asks this of every state, and an output takes a while to find, so only a note calls `output`.
    """
    failure = read_json(_note(root, name), Failure)
    return failure if failure and failure.recipe == value_digest(output().recipe) else None


@contextmanager
def noting_failure(output: Output) -> Iterator[None]:
    """Keep a `CheckError` of the block for `failure_of`. Success removes an earlier one."""
    note = _note(output.root, output.name)
    try:
        yield
    except CheckError as error:
        write_json(note, Failure(error.check, str(error), value_digest(output.recipe)))
        raise
    note.unlink(missing_ok=True)


def _note(root: Path, name: str) -> Path:
    return root / ".receipts" / "failed" / f"{name}.json"
