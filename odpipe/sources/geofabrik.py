"""Geofabrik's state extracts of OpenStreetMap: where they are, and whether what arrived is one."""

import hashlib
import re
from datetime import date
from functools import partial
from pathlib import Path
from typing import Literal

import osmium

from odpipe.sources.download import Downloader, Remote
from odpipe.states import State

OsmDate = date | Literal["latest"]

CREDIT = "© OpenStreetMap contributors, under the ODbL"
_BASE = "https://download.geofabrik.de/north-america/us"


def extract_urls(state: State, day: OsmDate) -> tuple[str, str]:
    """Today's address, and that before November 2026, under which mirrors and stores hold the file."""
    stamp = day if day == "latest" else f"{day:%y%m%d}"
    slug = state.name.lower().replace(" ", "-")
    return f"{_BASE}/{slug}/{slug}-{stamp}.osm.pbf", f"{_BASE}/{slug}-{stamp}.osm.pbf"


def extract_url(state: State, day: OsmDate) -> str:
    """Today's address of the state's extract of that day."""
    return extract_urls(state, day)[0]


def extract_file(downloader: Downloader, state: State, day: OsmDate) -> Remote:
    """A state's extract. Geofabrik withdraws most dated files after a week or some months."""
    new, old = extract_urls(state, day)
    return Remote(
        old if downloader.kept(old) else new,
        _check,
        expires=day != "latest",
        verify=partial(_verify, downloader),
        addresses=(new, old),
    )


def listed_digest(body: bytes | None) -> str | None:
    """The digest in an `.md5` file. For one that it lacks, Geofabrik may send its home page."""
    found = re.match(rb"[0-9a-f]{32}\b", body or b"")
    return found[0].decode() if found else None


def _check(path: Path) -> None:
    try:
        # Relations come last, so reading them unpacks every block and parses few.
        with osmium.io.Reader(path, osmium.osm.RELATION) as reader:
            osmium.apply(reader, osmium.filter.EntityFilter(osmium.osm.NOTHING))
        if not any(True for _ in osmium.FileProcessor(path, osmium.osm.NODE)):
            raise ValueError("it has no nodes")
    except RuntimeError:
        raise ValueError("it is truncated, damaged or not an OSM PBF file") from None


def _verify(downloader: Downloader, path: Path, final_url: str) -> None:
    # `latest` redirects to a dated file, and only that file's checksum is sure to be of the same day.
    listed = listed_digest(downloader.glance(f"{final_url}.md5"))
    if listed is None:
        return
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, partial(hashlib.md5, usedforsecurity=False)).hexdigest()
    if digest != listed:
        raise ValueError(f"its checksum is not the one in {final_url}.md5")
