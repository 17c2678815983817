"""Moving one file's bytes, from a server or a folder: timeouts, bounded retries, resume and progress."""

import logging
import re
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from http import HTTPStatus
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, urljoin

import requests
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

from odpipe.errors import NotFoundError, SourceError
from odpipe.storage.files import format_size, read_json, write_json

log = logging.getLogger(__name__)

_MAX_REDIRECTS = 5
_NO_SUCH_METHOD = (HTTPStatus.METHOD_NOT_ALLOWED, HTTPStatus.NOT_IMPLEMENTED)
_CHUNK_BYTES = 1 << 16
_SECONDS_BETWEEN_REPORTS = 10
_KEY_IN_URL = re.compile(r"(?<=[?&]key=)[^&\s'\"]+")


def _hide_key_in_log(record: logging.LogRecord) -> bool:
    message = record.getMessage()
    if _KEY_IN_URL.search(message):
        record.msg, record.args, record.exc_info = _KEY_IN_URL.sub("***", message), (), None
    return True


# urllib3 logs the whole URL of each request and retry, and the Census API takes its key nowhere else.
for _name in ("connection", "connectionpool", "poolmanager", "response", "util.retry"):
    logging.getLogger(f"urllib3.{_name}").addFilter(_hide_key_in_log)


def hide_key(text: bytes, key: str | None) -> bytes:
    """Servers quote the request in their error pages."""
    return text.replace(quote(key).encode(), b"***").replace(key.encode(), b"***") if key else text


@dataclass(frozen=True)
class Patience:
    """How long a server may take. `retries` bounds both requests and resumed bodies."""

    retries: int = 4
    backoff_s: float = 0.5
    connect_timeout_s: float = 15
    read_timeout_s: float = 60
    max_retry_after_s: int = 120


class Arrival(NamedTuple):
    """Where the bytes came from, and the headers of a request that asks whether they changed."""

    final_url: str
    validators: dict[str, str]


def folder_validators(source: Path) -> dict[str, str]:
    stat = source.stat()
    return {"stat": f"{stat.st_size}-{stat.st_mtime_ns}"}


def copy_file(source: Path, url: str, part: Path, validators: dict[str, str]) -> Arrival | None:
    """Copy from a mirror folder to `part`. None means that the file still matches `validators`."""
    current = folder_validators(source)
    if current == validators:
        return None
    shutil.copyfile(source, part)
    return Arrival(url, current)


@dataclass(frozen=True)
class Http:
    """`route` maps a URL to the address to contact, and sees every redirect.

    `login` and `key` are added to a request as it is sent. One with a key follows no redirect.
    """

    route: Callable[[str], str]
    patience: Patience
    key: str | None = field(default=None, repr=False)
    login: tuple[str, str] | None = field(default=None, repr=False)

    def download(self, url: str, part: Path, validators: dict[str, str]) -> Arrival | None:
        """Fill `part`, continuing it if it can. None means that the file still matches `validators`."""
        conditions = {name: value for name, value in validators.items() if name.startswith("If-")}
        for attempt in range(self.patience.retries + 1):
            time.sleep(self.patience.backoff_s * attempt)
            with self.request("GET", url, conditions | _resume_headers(part)) as response:
                if response.status_code == HTTPStatus.NOT_MODIFIED:
                    return None
                if response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                    part.unlink(missing_ok=True)
                elif _receive(response, url, part):
                    return Arrival(url if self.key else response.url, _validators(response))
        raise SourceError(
            f"The download of {url} broke off {self.patience.retries + 1} times. "
            "Run again to resume it, or set ODPIPE_MIRROR to a copy."
        )

    def size(self, url: str) -> int:
        """Ask whether a file is there, without fetching it. 0 means that the server gives no size."""
        with self.request("HEAD", url, {}) as response:
            return int(response.headers.get("Content-Length", 0))

    def request(self, method: str, url: str, headers: dict[str, str]) -> requests.Response:
        address = self.route(url)
        for _ in range(_MAX_REDIRECTS + 1):
            response = self._send(method, address, headers)
            if method == "HEAD" and response.status_code in _NO_SUCH_METHOD:
                response.close()
                response = self._send("GET", address, headers)
            if not response.is_redirect:
                return self._accepted(response, address)
            response.close()
            if self.key:
                raise _redirect_error(response, address)
            address = self.route(urljoin(address, response.headers["Location"]))
        raise SourceError(f"{url} redirects more than {_MAX_REDIRECTS} times. Set ODPIPE_MIRROR to a copy.")

    def _send(self, method: str, address: str, headers: dict[str, str]) -> requests.Response:
        retry = Retry(
            total=self.patience.retries,
            backoff_factor=self.patience.backoff_s,
            status_forcelist=(429, 500, 502, 503, 504),
            retry_after_max=self.patience.max_retry_after_s,
            raise_on_status=False,
        )
        session = requests.Session()
        for scheme in ("http://", "https://"):
            session.mount(scheme, HTTPAdapter(max_retries=retry))
        try:
            return session.request(
                method,
                address,
                params={"key": self.key},
                auth=self.login,
                # Byte ranges and sizes refer to the file itself only when it travels uncompressed.
                headers={"User-Agent": "odpipe", "Accept-Encoding": "identity", **headers},
                timeout=(self.patience.connect_timeout_s, self.patience.read_timeout_s),
                allow_redirects=False,
                stream=True,
            )
        except requests.RequestException as error:
            failure = type(error).__name__
        # Raised out here, it keeps no link to the library's error, which quotes the key.
        raise SourceError(
            f"Cannot reach {address} ({failure}). "
            "Check the network, or set ODPIPE_MIRROR to a folder or URL that holds a copy."
        )

    def _accepted(self, response: requests.Response, address: str) -> requests.Response:
        status = response.status_code
        if status < HTTPStatus.BAD_REQUEST or status == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            return response
        with response:
            if status == HTTPStatus.NOT_FOUND:
                raise NotFoundError(
                    f"{address} does not exist (HTTP 404). Check the settings and ODPIPE_MIRROR."
                )
            said = hide_key(_opening(response), self.key)[:100]
        raise SourceError(
            f"{address} answered HTTP {status}{f' {said!r}' if said else ''}. "
            "Try again later, or set ODPIPE_MIRROR to a copy."
        )


def _redirect_error(response: requests.Response, address: str) -> SourceError:
    refused = "X-DataWebAPI-KeyError" in response.headers or "_key.html" in response.headers["Location"]
    return SourceError(
        f"{address} {'refused the key' if refused else 'answered with a redirect'}. Check CENSUS_API_KEY "
        "(a new key must be activated), or unset it to read the Summary File."
    )


def _opening(response: requests.Response) -> bytes:
    try:
        return bytes(next(response.iter_content(_CHUNK_BYTES), b""))
    except requests.RequestException:
        return b""


def resume_note(part: Path) -> Path:
    """Holds the validator of the response that began `part`."""
    return part.with_name(f"{part.name}.json")


def _resume_headers(part: Path) -> dict[str, str]:
    # Without a validator, the rest might belong to another issue of the file.
    if part.exists() and (mark := read_json(resume_note(part), str)):
        return {"Range": f"bytes={part.stat().st_size}-", "If-Range": mark}
    return {}


def _validators(response: requests.Response) -> dict[str, str]:
    names = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}
    return {ask: response.headers[given] for given, ask in names.items() if given in response.headers}


def _receive(response: requests.Response, url: str, part: Path) -> bool:
    """Write the body to `part`, and say whether all of it came."""
    resumed = response.status_code == HTTPStatus.PARTIAL_CONTENT
    with part.open("ab" if resumed else "wb") as file:
        if not resumed:
            write_json(resume_note(part), next(iter(_validators(response).values()), None))
        length = response.headers.get("Content-Length")
        total = f" of {format_size(file.tell() + int(length))}" if length else ""
        reported = time.monotonic()
        try:
            for chunk in response.iter_content(_CHUNK_BYTES):
                file.write(chunk)
                if time.monotonic() - reported > _SECONDS_BETWEEN_REPORTS:
                    log.info("%s: %s%s", url, format_size(file.tell()), total)
                    reported = time.monotonic()
        except requests.RequestException:
            return False
    return True
