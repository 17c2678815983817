"""The one downloader. A file is kept, at `<root>/HOST/PATH`, only after its content passes a check."""

import logging
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from odpipe.errors import NotFoundError, SettingError, SourceError
from odpipe.logins import split_mirror
from odpipe.settings import Settings
from odpipe.sources.http import OPENING_BYTES, BlockedError, Http, Patience, RefusedError, hide_key
from odpipe.sources.raw_file import RawFile, keep_raw, noted_digest, open_raw
from odpipe.sources.transfer import Arrival, copy_file, download, folder_validators, resume_note
from odpipe.storage.files import beside, locked, read_json, value_digest, write_json, writing

log = logging.getLogger(__name__)

Check = Callable[[Path], object]
"""Raises `ValueError`, saying what is wrong, unless the file is what its URL should hold."""


ABSENT = "absent"


@dataclass(frozen=True)
class Remote:
    """A file that a source should have.

    Attributes:
        optional: The source may lack it, and that is then an answer to remember.
        expires: The source may withdraw it, and the kept copy then stands.
        verify: Like `check`, given also the URL that the bytes came from in the end.
        key: An API key, which reaches the server and nothing else.
        addresses: Where to ask for a file that has moved, in order. It is kept under `url` all the same.
        instead: If the source blocks the file, writes it from another one, and returns that one's URL.
        advice: A sentence on what else a user can do about a blocked file.
    """

    url: str
    check: Check
    optional: bool = False
    expires: bool = False
    verify: Callable[[Path, str], None] | None = None
    key: str | None = field(default=None, repr=False)
    addresses: tuple[str, ...] = ()
    instead: Callable[[Path], str] | None = None
    advice: str = ""

    def ask[Result](self, question: Callable[[str], Result]) -> Result:
        """Put `question` to the first address that has the file. If none has, the first error stands."""
        first, *others = self.addresses or (self.url,)
        try:
            return question(first)
        except NotFoundError:
            for address in others:
                with suppress(NotFoundError):
                    return question(address)
            raise


@dataclass(frozen=True)
class Downloader:
    """Fetches files, and keeps them under `root`.

    With `mirror`, a folder or base URL, `https://HOST/PATH` is read from `MIRROR/HOST/PATH` alone.
    """

    root: Path
    mirror: str | None = field(default=None, repr=False)
    patience: Patience = field(default_factory=Patience)

    @classmethod
    def of(cls, settings: Settings) -> Self:
        """The downloader of a store's `raw/` folder, with the mirror and the pace of `settings`."""
        patience = Patience(interval_s=settings.request_interval, wait_s=settings.retry_wait)
        return cls(settings.raw_dir, settings.mirror, patience)

    def with_patience(self, **changes: Any) -> Self:
        """A copy in which these fields of `Patience` differ."""
        return replace(self, patience=replace(self.patience, **changes))

    def http(self, key: str | None = None) -> Http:
        """A client for requests whose answers are not kept. It sends the mirror's login, and `key`."""
        login = split_mirror(self.mirror or "")[1]
        return Http(self.route, self.patience, self.root, bool(self.mirror), key, login)

    def cached(self, url: str) -> RawFile | None:
        """The kept copy, unless a mirror folder visibly holds another. Contacts nothing."""
        kept = self.kept(url)
        source = kept and self._in_folder(kept.url)
        if kept and source and source.is_file() and folder_validators(source) != kept.validators:
            return kept if noted_digest(source, beside(kept.path, "mirrored")) == kept.sha256 else None
        return kept

    def kept(self, url: str) -> RawFile | None:
        """The copy as its note describes it. Its bytes are not read."""
        return open_raw(self._path(url))

    def digest(self, url: str) -> str | None:
        """The kept copy's digest, `ABSENT` if the source had none, or None if unknown. Contacts nothing."""
        if kept := self.cached(url):
            return kept.sha256
        return ABSENT if self._known_absent(url) else None

    def fetch(self, url: str, check: Check, *, refresh: bool = False, reread: bool = False) -> RawFile:
        """Return the kept copy or, if it is missing or damaged, download one. A failure leaves it as it was.

        With `refresh`, ask the source whether it changed. With `reread`, for a caller that is about to
        build from the file, also find damage that left no trace in the file's times.
        """
        return self._fetch(Remote(url, check), refresh, reread)

    def get(self, remote: Remote, *, refresh: bool = False, reread: bool = False) -> RawFile | None:
        """Like `fetch`, but None for an optional file that the source has never had."""
        if remote.optional and not refresh and self._known_absent(remote.url):
            return None
        try:
            return self._fetch(remote, refresh, reread)
        except NotFoundError:
            kept = self.kept(remote.url)
            if kept and remote.expires and kept.is_intact(reread=reread):
                return kept
            if kept or not remote.optional:
                raise
            write_json(beside(self._path(remote.url), ABSENT), {"mirror": self._base})
            return None

    def size(self, remote: Remote) -> int:
        """A file's size, or 0 if the source does not say or refuses to. It never waits out a refusal.

        Raises `NotFoundError` if the source has no such file. A server that has answered is not asked again.
        """
        if self._in_folder(remote.url):
            return remote.ask(lambda url: self._source_file(url).stat().st_size)
        note, source = beside(self._path(remote.url), "size"), self._base or ""
        if (size := (read_json(note, dict[str, int]) or {}).get(source)) is not None:
            return size
        try:
            size = remote.ask(self.with_patience(waits_for_server=False, waits_for_file=False).http().size)
        except RefusedError:
            return 0
        write_json(note, {source: size})
        return size

    def opening(self, url: str, key: str | None = None) -> bytes:
        """The first few kB of a file. Raises `NotFoundError` if the source has none."""
        if not self._in_folder(url):
            return self.http(key).opening(url)
        with self._source_file(url).open("rb") as file:
            return file.read(OPENING_BYTES)

    def glance(self, url: str) -> bytes | None:
        """A small file as the source has it now, or None if it has none. Nothing is kept."""
        with tempfile.TemporaryDirectory() as folder:
            part = Path(folder, "part")
            try:
                self._transfer(url, part, {}, None)
            except NotFoundError:
                return None
            return part.read_bytes()

    def route(self, url: str) -> str:
        """The address to contact for `url`."""
        if self._base is None or urlsplit(url).netloc == urlsplit(self._base).netloc:
            return url
        return f"{self._base.rstrip('/')}/{url.partition('://')[2]}"

    @property
    def _base(self) -> str | None:
        """The mirror without its login, fit for messages and notes."""
        return self.mirror and split_mirror(self.mirror)[0]

    def _fetch(self, remote: Remote, refresh: bool, reread: bool) -> RawFile:
        url, path = remote.url, self._path(remote.url)
        if not refresh and (kept := self.cached(url)) and kept.is_intact(reread=reread):
            return kept
        with locked(beside(path, "lock"), path), writing(path):
            kept, part = self.kept(url), beside(path, "part")
            if kept and not kept.is_intact(reread=reread):
                log.warning("%s is damaged, so it is fetched again", path)
                kept = None
            if kept and not refresh and self.cached(url):
                return kept
            first = (remote.addresses or (url,))[0]
            log.info("%s %s", "Checking" if kept else "Fetching", self._in_folder(first) or self.route(first))
            try:
                if arrival := self._obtain(remote, part, kept.validators if kept else {}):
                    _accept(remote, part, arrival)
                    return keep_raw(part, path, arrival)
            except BlockedError as error:
                raise SourceError(f"{error} {remote.advice}".strip()) from None
            finally:
                if not resume_note(part).exists():
                    part.unlink(missing_ok=True)
            if kept is None:
                raise SourceError(f"{url} answered 'not modified' to a first request. Try again later.")
            return kept

    def _obtain(self, remote: Remote, part: Path, validators: dict[str, str]) -> Arrival | None:
        def through(downloader: Downloader) -> Arrival | None:
            return remote.ask(lambda url: downloader._transfer(url, part, validators, remote.key))

        if remote.instead:
            try:
                return through(self.with_patience(waits_for_file=False))
            except BlockedError as error:
                log.warning("%s. Trying another file that holds the same", error.reason)
            resume_note(part).unlink(missing_ok=True)
            try:
                return Arrival(remote.url, remote.instead(part), {})
            except SourceError as error:
                log.warning("That failed too: %s", error)
        return through(self)

    def _known_absent(self, url: str) -> bool:
        note = read_json(beside(self._path(url), ABSENT), dict[str, object]) or {}
        source = self._in_folder(url)
        # A folder shows what it lacks, also after it has moved with a copied store.
        if source and Path(self.mirror or "").expanduser().is_dir():
            return "mirror" in note and not source.is_file()
        # What one mirror lacks, another or the source itself may have.
        return note.get("mirror", ABSENT) in (None, self._base)

    def _transfer(self, url: str, part: Path, validators: dict[str, str], key: str | None) -> Arrival | None:
        if self._in_folder(url):
            return copy_file(self._source_file(url), url, part, validators)
        return download(self.http(key), url, part, validators)

    def _source_file(self, url: str) -> Path:
        """The file in the mirror folder, which must be there."""
        source = self._in_folder(url)
        if source and source.is_file():
            return source
        if not Path(self.mirror or "").expanduser().is_dir():
            raise SettingError(f"ODPIPE_MIRROR={self._base!r} is neither a folder nor an http(s) URL.")
        raise NotFoundError(f"{url} is not in the mirror. Put it at {source}, or change ODPIPE_MIRROR.")

    def _in_folder(self, url: str) -> Path | None:
        if self._base is None or self._base.startswith(("http://", "https://")):
            return None
        return Path(self._base).expanduser() / relative_path(url)

    def _path(self, url: str) -> Path:
        return self.root / relative_path(url)


def relative_path(url: str) -> str:
    """Where a URL lies in a mirror, and among the kept files."""
    parts = urlsplit(url)
    query = f"/query-{value_digest(parts.query)[:16]}" if parts.query else ""
    return f"{parts.netloc}{parts.path}{query}"


def _accept(remote: Remote, part: Path, arrival: Arrival) -> None:
    resume_note(part).unlink(missing_ok=True)
    if problem := _problem(remote, part, arrival):
        with part.open("rb") as file:
            opening = hide_key(file.read(1024), remote.key)[:60]
        arrived = f"{part.stat().st_size:,} bytes that begin {opening!r}"
        raise SourceError(
            f"{arrival.url} is not usable: {problem} (got {arrived}). It was not kept; "
            "try again, or put a good copy in ODPIPE_MIRROR."
        )


def _problem(remote: Remote, part: Path, arrival: Arrival) -> str | None:
    try:
        remote.check(part)
        if remote.verify:
            remote.verify(part, arrival.final_url)
    except ValueError as problem:
        return hide_key(str(problem).encode(), remote.key).decode().partition("\n")[0][:200] or "malformed"
    return None
