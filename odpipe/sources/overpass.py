"""POIs of one place from the Overpass API: a query for its bounding box, which the caller clips.

osmnx reads the answers but does not ask. Its query repeats a polygon for every tag and type of element,
and it retries a busy server for ever.
"""

import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import shapely

from odpipe.errors import SettingError, SourceError
from odpipe.geometry import Shapes
from odpipe.sources.download import Downloader
from odpipe.sources.geofabrik import OsmDate
from odpipe.sources.http import Http
from odpipe.sources.overpass_answer import GaveUpError, elements_of, osmnx_tags, read_elements
from odpipe.sources.poi_tags import CATEGORY_OF
from odpipe.sources.pois import Pois
from odpipe.storage.files import atomic, value_digest

log = logging.getLogger(__name__)

URL = "https://overpass-api.de/api"
_SERVER_LIMIT_S = 180
_MARGIN_DEGREES = 0.002
_MAX_SPLITS = 2
# Stores of release 0.1.0 have their answers to these tags under another digest.
_STORED_AS = {
    "015f1bb579b5658e78d8e12f99afede0b1208a9272dd8e0cab868b3f028380b2": (
        "0915217546b72531fbabd28f58192e0297128d2f7c2acf0fd81bca4922ef803a"
    ),
}

Box = list[float]
"""West, south, east and north, in degrees."""


def download_pois(downloader: Downloader, polygons: Shapes, day: OsmDate, path: Path) -> None:
    """Write to `path` the POIs in and around `polygons`, or raise. A failed query leaves `path` alone."""
    require_server(downloader)
    # A busy server answers 504, and stays busy for longer than a fault of the network lasts.
    slow = downloader.with_patience(
        read_timeout_s=_SERVER_LIMIT_S + 60, backoff_s=downloader.patience.wait_s / 4
    )
    try:
        parts = [part for box in _boxes(polygons) for part in _ask(slow.http(), box, day, _MAX_SPLITS)]
        pois = read_elements(parts)
    except (SourceError, ValueError) as error:
        problem = str(error).partition(". ")[0][:300]
        raise SourceError(
            f"The query to {downloader.route(URL)} failed: {problem}. "
            "Try again later, or unset ODPIPE_POI_SOURCE to read the state's extract."
        ) from None
    with atomic(path) as temporary:
        pq.write_table(pa.table(pois._asdict()), temporary)


def require_server(downloader: Downloader) -> None:
    """Refuse a mirror that is a folder, since it can answer no query."""
    if not downloader.route(URL).startswith(("http://", "https://")):
        raise SettingError("Overpass is a server, but ODPIPE_MIRROR is a folder. Unset it, or read extracts.")


def question_digest() -> str:
    """Changes with the tags that are asked for, and their categories."""
    digest = value_digest(sorted(CATEGORY_OF.items()))
    return _STORED_AS.get(digest, digest)


def read_pois(path: Path) -> Pois:
    """The POIs that `download_pois` wrote. A damaged file is removed, so that the next run asks again."""
    try:
        table = pq.read_table(path, columns=list(Pois._fields))
    except OSError, ValueError:
        path.unlink(missing_ok=True)
        raise SourceError(f"{path} was damaged, and is removed. Run again to ask Overpass anew.") from None
    return Pois(*(column.to_numpy() for column in table.columns))


def _query(box: Box, day: OsmDate) -> str:
    """One statement a key, and one recursion for the nodes of all ways and relations."""
    west, south, east, north = box
    within = f"({south:.6f},{west:.6f},{north:.6f},{east:.6f})"
    statements = (
        f'nwr["{key}"~"^({"|".join(values)})$"]{within};'
        if isinstance(values, list)
        else f'nwr["{key}"]{within};'
        for key, values in osmnx_tags().items()
    )
    date = "" if day == "latest" else f'[date:"{day}T00:00:00Z"]'
    return f"[out:xml][timeout:{_SERVER_LIMIT_S}]{date};({''.join(statements)});(._;>;);out;out count;"


def _ask(http: Http, box: Box, day: OsmDate, splits_left: int) -> Iterator[bytes]:
    """The elements in `box`. If that is too much for the server, those of each quarter."""
    try:
        yield elements_of(http.post(f"{URL}/interpreter", {"data": _query(box, day)}))
    except GaveUpError as error:
        if not splits_left:
            raise
        log.info("Asking Overpass for four smaller boxes, because %s", error)
        west, south, east, north = box
        lon, lat = (west + east) / 2, (south + north) / 2
        for left, right in ((west, lon), (lon, east)):
            for bottom, top in ((south, lat), (lat, north)):
                yield from _ask(http, [left, bottom, right, top], day, splits_left - 1)


def _boxes(polygons: Shapes) -> list[Box]:
    """A box for each hemisphere: one around both ends of the Aleutians would circle the Earth."""
    bounds = shapely.bounds(shapely.get_parts(polygons))
    sides = [side for side in (bounds[bounds[:, 0] < 0], bounds[bounds[:, 0] >= 0]) if len(side)]
    corners = [
        [*side[:, :2].min(axis=0) - _MARGIN_DEGREES, *side[:, 2:].max(axis=0) + _MARGIN_DEGREES]
        for side in sides
    ]
    boxes: list[Box] = np.clip(corners, -180, 180).tolist()
    return boxes
