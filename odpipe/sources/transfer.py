"""Moving one file's bytes, from a server or a folder, with resume and progress."""

import logging
import shutil
import time
from http import HTTPStatus
from pathlib import Path
from typing import NamedTuple

import requests

from odpipe.sources.http import OPENING_BYTES, BlockedError, Http, broken_off, refuse_firewall_page
from odpipe.storage.files import format_size, read_json, write_json

log = logging.getLogger(__name__)

_CHUNK_BYTES = 1 << 16
_SECONDS_BETWEEN_REPORTS = 10


class Arrival(NamedTuple):
    """What was asked for, where the bytes came from, and the headers that ask whether they changed."""

    url: str
    final_url: str
    validators: dict[str, str]


def folder_validators(source: Path) -> dict[str, str]:
    """What stands for an ETag in a mirror folder: the file's size and time of modification."""
    stat = source.stat()
    return {"stat": f"{stat.st_size}-{stat.st_mtime_ns}"}


def copy_file(source: Path, url: str, part: Path, validators: dict[str, str]) -> Arrival | None:
    """Copy from a mirror folder to `part`. None means that the file still matches `validators`."""
    current = folder_validators(source)
    if current == validators:
        return None
    shutil.copyfile(source, part)
    return Arrival(url, url, current)


def download(http: Http, url: str, part: Path, validators: dict[str, str]) -> Arrival | None:
    """Fill `part`, continuing it if it can. None means that the file still matches `validators`."""
    conditions = {name: value for name, value in validators.items() if name.startswith("If-")}

    def attempt() -> Arrival | None:
        with http.request("GET", url, conditions | _resume_headers(part)) as response:
            if response.status_code == HTTPStatus.NOT_MODIFIED:
                return None
            if response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                part.unlink(missing_ok=True)
            elif _receive(response, url, part):
                _discard_firewall_page(http.route(url), part)
                return Arrival(url, url if http.key else response.url, _validators(response))
        raise broken_off(url)

    return http.persist(url, attempt)


def _discard_firewall_page(address: str, part: Path) -> None:
    with part.open("rb") as file:
        opening = file.read(OPENING_BYTES)
    try:
        refuse_firewall_page(address, opening)
    except BlockedError:
        resume_note(part).unlink(missing_ok=True)
        part.unlink()
        raise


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
