"""Requests to a server: redirects, what each answer means, and trying again."""

import logging
import re
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from http import HTTPStatus
from importlib.metadata import version
from pathlib import Path
from urllib.parse import quote, urljoin, urlsplit

import requests
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from odpipe.errors import NotFoundError, SourceError
from odpipe.sources.pacing import WAITS, Backoff, Pace
from odpipe.storage.files import value_digest

log = logging.getLogger(__name__)


OPENING_BYTES = 4096
_MAX_REDIRECTS = 5
_NO_SUCH_METHOD = (HTTPStatus.METHOD_NOT_ALLOWED, HTTPStatus.NOT_IMPLEMENTED)
# Cloudflare, in front of the Census Bureau, has codes of its own from 520.
_PASSING_FAULTS = range(500, 600)
_MIRROR_PACED_FOR_S = 86_400
# For a path that it does not know, this server may redirect to its home page instead of answering 404.
_SENDS_HOME = "/download.geofabrik.de/"
_KEY_IN_URL = re.compile(r"(?<=[?&]key=)[^&\s'\"]+")


class FaultError(SourceError):
    """A fault that often passes within seconds."""


class UnreachableError(FaultError):
    """No answer came."""


class RefusedError(SourceError):
    """A server turned a request away. That often passes within minutes."""

    def __init__(self, reason: str, retry_after_s: float | None = None) -> None:
        super().__init__(f"{reason}. Run again later, or set ODPIPE_MIRROR to a copy.")
        self.reason, self.retry_after_s = reason, retry_after_s


class BlockedError(RefusedError):
    """The refusal is about one file, and the server's other files may still come."""


def _hide_key_in_log(record: logging.LogRecord) -> bool:
    message = record.getMessage()
    if _KEY_IN_URL.search(message):
        record.msg, record.args, record.exc_info = _KEY_IN_URL.sub("***", message), (), None
    return True


# urllib3 logs the whole URL of each request, and the Census API takes its key nowhere else.
for _name in ("connection", "connectionpool", "poolmanager", "response", "util.retry"):
    logging.getLogger(f"urllib3.{_name}").addFilter(_hide_key_in_log)


def hide_key(text: bytes, key: str | None) -> bytes:
    """`text` with stars for the API key, since servers quote the request in their error pages."""
    return text.replace(quote(key).encode(), b"***").replace(key.encode(), b"***") if key else text


@dataclass(frozen=True)
class Patience:
    """How long a server may take, and how it is spared.

    Attributes:
        retries: Further tries after a fault, of which the first comes after `backoff_s`.
        interval_s: Between the starts of two requests to one server.
        paces_mirror: Whether that holds for a mirror too, before it has limited the rate.
        wait_s: The first wait after a refusal.
        waits_for_server: Whether to wait while a server limits the rate. If not, that is an error.
        waits_for_file: The same for a file that is blocked.
    """

    retries: int = 4
    backoff_s: float = 0.5
    connect_timeout_s: float = 15
    read_timeout_s: float = 60
    interval_s: float = 0.5
    paces_mirror: bool = False
    wait_s: float = 60
    waits_for_server: bool = True
    waits_for_file: bool = True


@dataclass(frozen=True)
class Http:
    """`route` maps a URL to the address to contact, and sees every redirect.

    Processes that share the folder `notes` share each server's pace and waits. By default a `mirror` is
    paced only once it has limited the rate. `login` and `key` are added to a request as it is sent, and one
    with a key follows no redirect.
    """

    route: Callable[[str], str]
    patience: Patience
    notes: Path
    mirror: bool = False
    key: str | None = field(default=None, repr=False)
    login: tuple[str, str] | None = field(default=None, repr=False)

    def size(self, url: str) -> int:
        """Ask whether a file is there, without fetching it. 0 means that the server gives no size."""

        def attempt() -> int:
            with self.request("HEAD", url, {}) as response:
                # No file is a web page, so this is the firewall's.
                page = response.headers.get("Content-Type", "").startswith("text/html")
                return 0 if page else int(response.headers.get("Content-Length", 0))

        return self.persist(url, attempt)

    def opening(self, url: str) -> bytes:
        """The first `OPENING_BYTES` of a file. The rest is not fetched."""

        def attempt() -> bytes:
            with self.request("GET", url, {"Range": f"bytes=0-{OPENING_BYTES - 1}"}) as response:
                body = _body(response, url, OPENING_BYTES)
            return hide_key(refuse_firewall_page(self.route(url), body), self.key)

        return self.persist(url, attempt)

    def post(self, url: str, form: Mapping[str, str]) -> bytes:
        """Send a form, and return the whole answer."""

        def attempt() -> bytes:
            with self.request("POST", url, {"Accept-Encoding": "gzip"}, form) as response:
                return _body(response, url)

        return self.persist(url, attempt)

    def persist[Result](self, url: str, attempt: Callable[[], Result]) -> Result:
        """Run `attempt`, which makes one `request` for `url`, in its turn and until it is answered."""
        patience, address = self.patience, self.route(url)
        server, file = self._backoff(urlsplit(address).netloc), self._backoff(address)
        faults = refusals = 0
        while True:
            self._wait_out(server, file)
            with self._pace(address).slot():
                sent = time.time()
                if server.remaining_s():
                    continue
                try:
                    result = attempt()
                except FaultError:
                    if (faults := faults + 1) > patience.retries:
                        raise
                except RefusedError as refusal:
                    if (
                        not self._tries_again(refusal, sent, server, file)
                        or (refusals := refusals + 1) > WAITS
                    ):
                        raise
                    continue
                else:
                    server.accept(sent)
                    file.accept(sent)
                    return result
            time.sleep(patience.backoff_s * 2 ** (faults - 1))

    def request(
        self, method: str, url: str, headers: Mapping[str, str], form: Mapping[str, str] | None = None
    ) -> requests.Response:
        """Make one try, inside `persist`. It follows redirects, and raises for an answer that is an error."""
        address = self.route(url)
        pace = self._pace(address)
        for _ in range(_MAX_REDIRECTS + 1):
            response = self._send(pace, method, address, headers, form)
            if method == "HEAD" and response.status_code in _NO_SUCH_METHOD:
                response.close()
                response = self._send(pace, "GET", address, headers, form)
            if not response.is_redirect:
                return self._accepted(response, address)
            response.close()
            if self.key:
                raise _redirect_error(response, address)
            target = urljoin(address, response.headers["Location"])
            if _SENDS_HOME in address and urlsplit(target).path.rpartition("/")[2] in ("", "index.html"):
                raise NotFoundError(
                    f"{address} does not exist (it leads to the home page). Check the settings."
                )
            address = self.route(target)
        raise SourceError(f"{url} redirects more than {_MAX_REDIRECTS} times. Set ODPIPE_MIRROR to a copy.")

    def _backoff(self, subject: str) -> Backoff:
        return Backoff(self.notes / f".refusals-{value_digest(subject)[:16]}", self.patience.wait_s)

    def _pace(self, address: str) -> Pace:
        server = urlsplit(address).netloc
        always = self.patience.paces_mirror or not self.mirror
        paced = always or self._backoff(server).refused_within(_MIRROR_PACED_FOR_S)
        return Pace(self.notes / f".pace-{value_digest(server)[:16]}", self.patience.interval_s * paced)

    def _wait_out(self, server: Backoff, file: Backoff) -> None:
        if server.remaining_s() and not self.patience.waits_for_server:
            raise RefusedError(server.reason())
        for backoff in (file, server) if self.patience.waits_for_file else (server,):
            if seconds := backoff.remaining_s():
                log.warning("%s. Waiting %.0f s before asking again", backoff.reason(), seconds)
                time.sleep(seconds)

    def _tries_again(self, refusal: RefusedError, sent: float, server: Backoff, file: Backoff) -> bool:
        if isinstance(refusal, BlockedError):
            return self.patience.waits_for_file and file.refuse(sent, refusal.reason, None)
        # Even a request that will not wait tells the others to.
        return server.refuse(sent, refusal.reason, refusal.retry_after_s) and self.patience.waits_for_server

    def _send(
        self,
        pace: Pace,
        method: str,
        address: str,
        headers: Mapping[str, str],
        form: Mapping[str, str] | None,
    ) -> requests.Response:
        pace.await_turn()
        try:
            return requests.Session().request(
                method,
                address,
                params={"key": self.key},
                data=form,
                auth=self.login,
                # Byte ranges and sizes refer to the file itself only when it travels uncompressed.
                headers={"User-Agent": _user_agent(), "Accept-Encoding": "identity", **headers},
                timeout=(self.patience.connect_timeout_s, self.patience.read_timeout_s),
                allow_redirects=False,
                stream=True,
            )
        except requests.RequestException as error:
            failure = type(error).__name__
        # Raised out here, it keeps no link to the library's error, which quotes the key.
        raise UnreachableError(
            f"Cannot reach {address} ({failure}). "
            "Check the network, or set ODPIPE_MIRROR to a folder or URL that holds a copy."
        )

    def _accepted(self, response: requests.Response, address: str) -> requests.Response:
        status = response.status_code
        if status < HTTPStatus.BAD_REQUEST or status == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            return response
        said = b""
        with response, suppress(FaultError):
            said = hide_key(_body(response, address, OPENING_BYTES), self.key)[:100]
        answered = f"{address} answered HTTP {status}{f' {said!r}' if said else ''}"
        retry_after_s = _retry_after_s(response)
        if status == HTTPStatus.NOT_FOUND:
            raise NotFoundError(f"{address} does not exist (HTTP 404). Check the settings and ODPIPE_MIRROR.")
        if status == HTTPStatus.TOO_MANY_REQUESTS or (status in _PASSING_FAULTS and retry_after_s):
            raise RefusedError(
                f"{urlsplit(address).netloc} limits the rate (HTTP {status} for {address})", retry_after_s
            )
        if status == HTTPStatus.FORBIDDEN:
            raise BlockedError(answered)
        kind = FaultError if status in _PASSING_FAULTS else SourceError
        raise kind(f"{answered}. Try again later, or set ODPIPE_MIRROR to a copy.")


def refuse_firewall_page(address: str, opening: bytes) -> bytes:
    """The Census Bureau's firewall sends its page with status 200. Returns `opening` if it is another."""
    if opening.lstrip().startswith(b"<") and b"Request Rejected" in opening:
        raise BlockedError(f'The server\'s firewall answered {address} with a "Request Rejected" page')
    return opening


def broken_off(url: str) -> FaultError:
    """The error for a body that ended early. `Http.persist` tries again after it."""
    return FaultError(f"The download of {url} broke off. Run again, or set ODPIPE_MIRROR to a copy.")


@cache
def _user_agent() -> str:
    return f"odpipe/{version('odpipe')} (builds commuting origin-destination matrices)"


def _retry_after_s(response: requests.Response) -> float | None:
    try:
        return Retry().parse_retry_after(response.headers.get("Retry-After", ""))
    except InvalidHeader:
        return None


def _body(response: requests.Response, url: str, limit: int | None = None) -> bytes:
    body = bytearray()
    with suppress(requests.RequestException):
        for chunk in response.iter_content(limit or 1 << 16):
            body += chunk
            if limit and len(body) >= limit:
                break
        return bytes(body[:limit])
    raise broken_off(url)


def _redirect_error(response: requests.Response, address: str) -> SourceError:
    refused = "X-DataWebAPI-KeyError" in response.headers or "_key.html" in response.headers["Location"]
    return SourceError(
        f"{address} {'refused the key' if refused else 'answered with a redirect'}. Check CENSUS_API_KEY "
        "(a new key must be activated), or unset it to read the Summary File."
    )
