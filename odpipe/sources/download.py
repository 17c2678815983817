"""The one downloader. A file is kept, at `<root>/HOST/PATH`, only after its content passes a check."""

import json
import logging
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

from requests.utils import get_auth_from_url, urldefragauth

from odpipe.errors import NotFoundError, SettingError, SourceError
from odpipe.sources.http import (
    Arrival,
    Http,
    Patience,
    copy_file,
    folder_validators,
    hide_key,
    resume_note,
)
from odpipe.storage.files import file_digest, locked, value_digest, write_json, writing

log = logging.getLogger(__name__)

Check = Callable[[Path], object]
"""Raises `ValueError`, saying what is wrong, unless the file is what its URL should hold."""

ABSENT = "absent"


@dataclass(frozen=True)
class RawFile:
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


@dataclass(frozen=True)
class Remote:
    """A file that a source should have.

    Attributes:
        optional: The source may lack it, and that is then an answer to remember.
        expires: The source may withdraw it, and the kept copy then stands.
        verify: Like `check`, given also the URL that the bytes came from in the end.
        key: An API key, which reaches the server and nothing else.
    """

    url: str
    check: Check
    optional: bool = False
    expires: bool = False
    verify: Callable[[Path, str], None] | None = None
    key: str | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Downloader:
    """With `mirror`, a folder or base URL, `https://HOST/PATH` is read from `MIRROR/HOST/PATH` alone."""

    root: Path
    mirror: str | None = field(default=None, repr=False)
    patience: Patience = field(default_factory=Patience)

    @property
    def login(self) -> tuple[str, str] | None:
        """The user and password in the mirror's URL, which reach its server and nothing else."""
        login = get_auth_from_url(self.mirror or "")
        return login if any(login) else None

    def cached(self, url: str) -> RawFile | None:
        """The kept copy, unless a mirror folder visibly holds another. Contacts nothing."""
        kept = self.kept(url)
        source = self._in_folder(url)
        if kept and source and source.is_file() and (now := folder_validators(source)) != kept.validators:
            return kept if _digest_at(source, *now.values()) == kept.sha256 else None
        return kept

    def kept(self, url: str) -> RawFile | None:
        path = self._path(url)
        try:
            kept = RawFile(path, **json.loads(_beside(path, "json").read_bytes()))
            return kept if path.stat().st_size == kept.size else None
        except (FileNotFoundError, NotADirectoryError, json.JSONDecodeError):
            return None

    def digest(self, url: str) -> str | None:
        """The kept copy's digest, `ABSENT` if the source had none, or None if unknown. Contacts nothing."""
        if kept := self.cached(url):
            return kept.sha256
        return ABSENT if self._known_absent(url) else None

    def fetch(self, url: str, check: Check, *, refresh: bool = False) -> RawFile:
        """Return the kept copy, or download one. With `refresh`, ask the source whether it changed.

        A failure leaves the kept copy as it was.
        """
        return self._fetch(Remote(url, check), refresh)

    def get(self, remote: Remote, *, refresh: bool = False) -> RawFile | None:
        """Like `fetch`, but None for an optional file that the source has never had."""
        if remote.optional and not refresh and self._known_absent(remote.url):
            return None
        try:
            return self._fetch(remote, refresh)
        except NotFoundError:
            kept = self.kept(remote.url)
            if kept and remote.expires:
                return kept
            if kept or not remote.optional:
                raise
            write_json(_beside(self._path(remote.url), ABSENT), {"mirror": self._base})
            return None

    def size(self, url: str) -> int:
        """Ask the source for a file's size, 0 if it does not say. Raises `NotFoundError` if it has none."""
        source = self._source_file(url)
        return source.stat().st_size if source else self._http().size(url)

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
        return urldefragauth(self.mirror) if self.mirror and "://" in self.mirror else self.mirror

    def _http(self, key: str | None = None) -> Http:
        return Http(self.route, self.patience, key, self.login)

    def _fetch(self, remote: Remote, refresh: bool) -> RawFile:
        url = remote.url
        if not refresh and (kept := self.cached(url)):
            return kept
        path = self._path(url)
        with locked(_beside(path, "lock")), writing(path):
            if not refresh and (kept := self.cached(url)):
                return kept
            kept, part = self.kept(url), _beside(path, "part")
            log.info("%s %s", "Checking" if kept else "Fetching", self._in_folder(url) or self.route(url))
            arrival = self._transfer(url, part, kept.validators if kept else {}, remote.key)
            if arrival is not None:
                return _keep(remote, part, path, arrival)
            if kept is None:
                raise SourceError(f"{url} answered 'not modified' to a first request. Try again later.")
            return kept

    def _known_absent(self, url: str) -> bool:
        # What one mirror lacks, another or the source itself may have.
        note, source = _beside(self._path(url), ABSENT), self._in_folder(url)
        if not note.is_file() or (source and source.is_file()):
            return False
        return json.loads(note.read_bytes())["mirror"] in (None, self._base)

    def _transfer(self, url: str, part: Path, validators: dict[str, str], key: str | None) -> Arrival | None:
        if source := self._source_file(url):
            return copy_file(source, url, part, validators)
        return self._http(key).download(url, part, validators)

    def _source_file(self, url: str) -> Path | None:
        """The file in the mirror folder, which must be there; None where a server is the source."""
        source = self._in_folder(url)
        if source is None or source.is_file():
            return source
        if not Path(self.mirror or "").expanduser().is_dir():
            raise SettingError(f"ODPIPE_MIRROR={self._base!r} is neither a folder nor an http(s) URL.")
        raise NotFoundError(f"{url} is not in the mirror. Put it at {source}, or change ODPIPE_MIRROR.")

    def _in_folder(self, url: str) -> Path | None:
        if self.mirror is None or self.mirror.startswith(("http://", "https://")):
            return None
        return Path(self.mirror).expanduser() / relative_path(url)

    def _path(self, url: str) -> Path:
        return self.root / relative_path(url)


def relative_path(url: str) -> str:
    """Where a URL lies in a mirror, and among the kept files."""
    parts = urlsplit(url)
    query = f"/query-{value_digest(parts.query)[:16]}" if parts.query else ""
    return f"{parts.netloc}{parts.path}{query}"


@cache
def _digest_at(source: Path, size_and_time: str) -> str:
    """A copied mirror has new times and the same gigabytes, and a run asks about each file many times."""
    return file_digest(source)


def _name(url: str) -> str:
    return urlsplit(url).path.rpartition("/")[2]


def _beside(path: Path, kind: str) -> Path:
    return path.with_name(f".{kind}.{path.name}")


def _keep(remote: Remote, part: Path, path: Path, arrival: Arrival) -> RawFile:
    resume_note(part).unlink(missing_ok=True)
    if problem := _problem(remote, part, arrival):
        with part.open("rb") as file:
            opening = hide_key(file.read(1024), remote.key)[:60]
        arrived = f"{part.stat().st_size:,} bytes that begin {opening!r}"
        part.unlink()
        raise SourceError(
            f"{remote.url} is not usable: {problem} (got {arrived}). It was not kept; "
            "try again, or put a good copy in ODPIPE_MIRROR."
        )
    kept = RawFile(
        path, remote.url, arrival.final_url, file_digest(part), part.stat().st_size, arrival.validators
    )
    # A kill between these steps must not leave the old note on the new bytes.
    for note in ("json", ABSENT):
        _beside(path, note).unlink(missing_ok=True)
    part.replace(path)
    write_json(_beside(path, "json"), {name: value for name, value in vars(kept).items() if name != "path"})
    return kept


def _problem(remote: Remote, part: Path, arrival: Arrival) -> str | None:
    try:
        remote.check(part)
        if remote.verify:
            remote.verify(part, arrival.final_url)
    except ValueError as problem:
        return hide_key(str(problem).encode(), remote.key).decode().partition("\n")[0][:200] or "malformed"
    return None
