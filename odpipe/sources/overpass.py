"""POIs of one place from the Overpass API, through osmnx.

osmnx retries a busy server for ever, keeps its settings in globals and replaces the socket resolver, so
it runs in a process of its own (`overpass_query`), which a deadline ends.
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import shapely

from odpipe.errors import SettingError, SourceError
from odpipe.geometry import Shapes
from odpipe.sources import overpass_query
from odpipe.sources.geofabrik import OsmDate
from odpipe.sources.pois import Pois
from odpipe.storage.code_digest import code_digest
from odpipe.storage.files import atomic

URL = "https://overpass-api.de/api"
DEADLINE_S = 900.0
_MARGIN_DEGREES = 0.002


def download_pois(
    polygons: Shapes, day: OsmDate, path: Path, address: str, login: tuple[str, str] | None = None
) -> None:
    """Write to `path` the POIs in and around `polygons`, or raise. A failed query leaves `path` alone."""
    require_server(address)
    with atomic(path) as temporary:
        job = {"address": address, "day": str(day), "boxes": _boxes(polygons), "path": str(temporary)}
        try:
            query = subprocess.run(
                [sys.executable, "-P", "-m", overpass_query.__name__],
                input=json.dumps({**job, "login": login}),
                capture_output=True,
                text=True,
                timeout=DEADLINE_S,
            )
            problem = (
                (query.stderr.splitlines() or ["the query was killed"])[-1] if query.returncode else None
            )
        except subprocess.TimeoutExpired:
            problem = f"no answer within {DEADLINE_S:.0f} s"
        if problem:
            raise SourceError(
                f"The query to {address} failed: {problem[:300]}. "
                "Try again later, or unset ODPIPE_POI_SOURCE to read the state's extract."
            )


def require_server(address: str) -> None:
    if not address.startswith(("http://", "https://")):
        raise SettingError("Overpass is a server, but ODPIPE_MIRROR is a folder. Unset it, or read extracts.")


def question_digest() -> str:
    """Changes with the tags that are asked for and the way that answers are read."""
    return code_digest(overpass_query.__name__)


def read_pois(path: Path) -> Pois:
    try:
        table = pq.read_table(path, columns=list(Pois._fields))
    except (OSError, ValueError):
        path.unlink(missing_ok=True)
        raise SourceError(f"{path} was damaged, and is removed. Run again to ask Overpass anew.") from None
    return Pois(*(column.to_numpy() for column in table.columns))


def _boxes(polygons: Shapes) -> list[list[float]]:
    """A box for each hemisphere: one around both ends of the Aleutians would circle the Earth."""
    bounds = shapely.bounds(shapely.get_parts(polygons))
    sides = [side for side in (bounds[bounds[:, 0] < 0], bounds[bounds[:, 0] >= 0]) if len(side)]
    corners = [
        [*side[:, :2].min(axis=0) - _MARGIN_DEGREES, *side[:, 2:].max(axis=0) + _MARGIN_DEGREES]
        for side in sides
    ]
    boxes: list[list[float]] = np.clip(corners, -180, 180).tolist()
    return boxes
