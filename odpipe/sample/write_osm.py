"""Counts of POIs, written as an OpenStreetMap extract that holds that many."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import osmium
import shapely

from odpipe.area import Integers
from odpipe.geometry import Shapes
from odpipe.sources.poi_tags import ANY, CATEGORY_OF

_TAG_OF = {
    category: f"{key}={'company' if value == ANY else value}"
    for (key, value), category in reversed(CATEGORY_OF.items())
}
_CORNERS = ((-3e-7, -3e-7), (3e-7, -3e-7), (0, 6e-7))
_EVERY_NTH_IS_A_WAY = 4


def write_extract(path: Path, polygons: Shapes, counts: Integers) -> None:
    """Write `counts` POIs by polygon and category, each as a node or a small closed way in its polygon."""
    write_pbf(path, _objects(polygons, counts))


def write_pbf(path: Path, opl: Iterable[str]) -> None:
    """Convert lines of OPL, OpenStreetMap's text format, which is far quicker than passing objects."""
    text = path.with_suffix(".opl")
    try:
        with text.open("w", encoding="utf-8") as file:
            file.writelines(opl)
        with osmium.SimpleWriter(osmium.io.File(path, "pbf,add_metadata=false"), overwrite=True) as writer:
            osmium.apply(text, writer)
    finally:
        text.unlink(missing_ok=True)


def _objects(polygons: Shapes, counts: Integers) -> Iterator[str]:
    points = shapely.get_coordinates(shapely.point_on_surface(polygons)).tolist()
    polygon, category = (np.repeat(index, counts[counts > 0]).tolist() for index in np.nonzero(counts))
    ways = []
    for number, (row, kind) in enumerate(zip(polygon, category, strict=True)):
        (lon, lat), node = points[row], len(_CORNERS) * number + 1
        if number % _EVERY_NTH_IS_A_WAY:
            yield f"n{node} T{_TAG_OF[kind]} x{lon:.7f} y{lat:.7f}\n"
            continue
        for corner, (east, north) in enumerate(_CORNERS):
            yield f"n{node + corner} x{lon + east:.7f} y{lat + north:.7f}\n"
        ways.append(f"w{node} T{_TAG_OF[kind]} Nn{node},n{node + 1},n{node + 2},n{node}\n")
    yield from ways
