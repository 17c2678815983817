"""When the next request may go to a server. All processes that share a folder of notes take turns."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from odpipe.storage.files import beside, locked, read_json, write_json, writing

REQUESTS_AT_ONCE = 2
WAITS = 4
"""How often a refusal is waited out. Each wait is twice as long as the one before."""

_MAX_RETRY_AFTER_S = 900
_POLL_S = 0.02


class _Refusals(NamedTuple):
    """How many came in a row, when the last one did, and when to ask again. Times are Unix seconds."""

    in_a_row: int = 0
    at: float = 0
    until: float = 0
    reason: str = ""


@dataclass(frozen=True)
class Backoff:
    """Exponential back-off from a server, or from one of its files."""

    note: Path
    first_wait_s: float

    def remaining_s(self) -> float:
        """The seconds until the next request may go."""
        return max(0, self._read().until - time.time())

    def reason(self) -> str:
        """What the last refusal said."""
        return self._read().reason

    def refused_within(self, seconds: float) -> bool:
        return time.time() - self._read().at < seconds

    def refuse(self, sent: float, reason: str, retry_after_s: float | None) -> bool:
        """Note the refusal of a request that left at `sent`, and say whether to wait for another try.

        Once the waits are used up, later requests get one try each. So a lasting refusal costs a run its
        waits once, and not once for every state.
        """
        with locked(beside(self.note, "change"), self.note):
            last, now = self._read(), time.time()
            recent = now - last.until < self.first_wait_s * 2**WAITS
            # A request that left before the wait was over had not heard of it, and is no further refusal.
            count = max(1, last.in_a_row + (last.until <= sent)) if recent else 1
            wait_s = self.first_wait_s * 2 ** (count - 1) if count <= WAITS else 0
            if retry_after_s is not None and count <= WAITS:
                wait_s = min(retry_after_s, _MAX_RETRY_AFTER_S)
            write_json(self.note, _Refusals(count, now, now + wait_s, reason))
        return count <= WAITS

    def accept(self, sent: float) -> None:
        """Note that a request which left at `sent` was answered."""
        if self._read().in_a_row:
            with locked(beside(self.note, "change"), self.note):
                if (last := self._read()).until <= sent:
                    write_json(self.note, last._replace(in_a_row=0))

    def _read(self) -> _Refusals:
        return read_json(self.note, _Refusals) or _Refusals()


@dataclass(frozen=True)
class Pace:
    """A few requests at a time to one server, which start `interval_s` apart. 0 lifts both limits."""

    note: Path
    interval_s: float

    @contextmanager
    def slot(self) -> Iterator[None]:
        """Hold one of the server's places until an answer has been read."""
        if not self.interval_s:
            yield
            return
        with writing(self.note):
            self.note.parent.mkdir(parents=True, exist_ok=True)
            for lock in cycle(FileLock(beside(self.note, f"slot{n}")) for n in range(REQUESTS_AT_ONCE)):
                with suppress(Timeout):
                    lock.acquire(blocking=False)
                    break
                time.sleep(_POLL_S)
        try:
            yield
        finally:
            lock.release()

    def await_turn(self) -> None:
        """Inside a slot, before each request."""
        if self.interval_s:
            with writing(self.note), FileLock(beside(self.note, "turn"), poll_interval=_POLL_S):
                since_last_s = time.time() - (read_json(self.note, float) or 0)
                time.sleep(max(0, self.interval_s - max(0, since_last_s)))
                self.note.write_text(str(time.time()), encoding="utf-8")
