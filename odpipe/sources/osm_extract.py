"""The reader of OpenStreetMap extracts.

libosmium's own area assembly would build every building's outline before any filter saw it. Here only
the ways that matter leave C++, and shapely assembles them.
"""

from array import array
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import osmium
import shapely
from osmium.filter import IdFilter, InvertFilter, KeyFilter, TagFilter

from odpipe.errors import SourceError
from odpipe.sources.poi_tags import ANY, CATEGORY_OF, categories
from odpipe.sources.pois import Pois, at_centroids, concatenate

_WAYS_PER_BLOCK = 50_000
# Locations take 16 bytes a node. Above this size it pays to read the file once more, to learn which nodes
# the wanted ways use: marking those takes a bit for each id in OpenStreetMap, some 1.6 GB at most.
_LARGE_EXTRACT_BYTES = 300_000_000


class _Relation(NamedTuple):
    """`ways` gives each member's role."""

    ways: dict[int, str]
    categories: int


def read_pois(path: Path) -> Pois:
    """Every node, way and multipolygon with a POI's tags, once. One that the extract cuts is left out."""
    try:
        relations = _read_relations(path)
        parts, outlines = _read_nodes_and_ways(path, {way for ways, _ in relations for way in ways})
    except RuntimeError as error:
        raise SourceError(
            f"{path} cannot be read: {error}. Put a sound copy, sorted with `osmium sort`, in ODPIPE_MIRROR."
        ) from None
    whole = [relation for relation in relations if all(way in outlines for way in relation.ways)]
    areas = [_area(relation, outlines) for relation in whole]
    bits = [relation.categories for relation in whole]
    return concatenate([*parts, at_centroids(np.array(areas, dtype=object), bits)])


def _either(kind: osmium.osm.osm_entity_bits, *filters: osmium.BaseFilter) -> InvertFilter:
    """Passes an object of `kind` if any of `filters` does. A plain chain of filters needs all to."""
    either = InvertFilter(*(InvertFilter(one) for one in filters))
    either.enable_for(kind)
    return either


def _poi_filters() -> list[osmium.BaseFilter]:
    return [
        TagFilter(*(tag for tag in CATEGORY_OF if tag[1] != ANY)),
        KeyFilter(*(key for key, value in CATEGORY_OF if value == ANY)),
    ]


def _read_relations(path: Path) -> list[_Relation]:
    relations = osmium.FileProcessor(path, osmium.osm.RELATION)
    relations.with_filter(TagFilter(("type", "multipolygon"), ("type", "boundary")))
    return [
        _Relation({member.ref: member.role for member in found.members if member.type == "w"}, bits)
        for found in relations
        if isinstance(found, osmium.osm.Relation) and (bits := categories(found.tags.get))
    ]


def _nodes_and_ways(path: Path, members: set[int]) -> Iterator[object]:
    """The POIs among nodes and ways, and the ways in `members`. Ways have their nodes' locations."""
    wanted_ways = _either(osmium.osm.WAY, *_poi_filters(), IdFilter(members))
    thinning = []
    if path.stat().st_size > _LARGE_EXTRACT_BYTES:
        corners = osmium.IdTracker()
        for way in osmium.FileProcessor(path, osmium.osm.WAY).with_filter(wanted_ways):
            corners.add_references(way)
        thinning.append(_either(osmium.osm.NODE, corners.id_filter(), *_poi_filters()))
    index = osmium.index.create_map("sparse_mem_array")
    locations = osmium.NodeLocationsForWays(index)
    locations.ignore_errors()
    handlers = [*thinning, wanted_ways, locations, _either(osmium.osm.NODE, *_poi_filters())]
    with osmium.io.Reader(path, osmium.osm.NODE | osmium.osm.WAY) as reader:
        yield from osmium.OsmFileIterator(reader, *handlers)


def _read_nodes_and_ways(path: Path, members: set[int]) -> tuple[list[Pois], dict[int, str]]:
    """The POIs among nodes and ways, and the lines of the ways in `members`, as hexadecimal WKB."""
    lon, lat, node_bits = array("d"), array("d"), array("q")
    outlines: dict[int, str] = {}
    ways, factory = _Ways(), osmium.geom.WKBFactory()
    for found in _nodes_and_ways(path, members):
        if isinstance(found, osmium.osm.Node):
            if ways.seen:
                raise RuntimeError("nodes follow ways")
            location = found.location
            lon.append(location.lon)
            lat.append(location.lat)
            node_bits.append(categories(found.tags.get))
        elif isinstance(found, osmium.osm.Way) and (line := ways.add(factory, found)) and found.id in members:
            outlines[found.id] = line
    return [Pois(np.array(lon), np.array(lat), np.array(node_bits)), *ways.finish()], outlines


class _Ways:
    """Turns ways into points a block at a time, so that their lines never pile up."""

    def __init__(self) -> None:
        self.seen = False
        self._parts: list[Pois] = []
        self._lines: list[str] = []
        self._bits: list[int] = []

    def add(self, factory: osmium.geom.WKBFactory, way: osmium.osm.Way) -> str | None:
        self.seen = True
        try:
            line = factory.create_linestring(way, osmium.geom.ALL)
        except osmium.InvalidLocationError, RuntimeError:
            return None
        if bits := categories(way.tags.get):
            self._lines.append(line)
            self._bits.append(bits)
            if len(self._lines) == _WAYS_PER_BLOCK:
                self.finish()
        return line

    def finish(self) -> list[Pois]:
        self._parts.append(at_centroids(_from_hex(self._lines), self._bits))
        self._lines, self._bits = [], []
        return self._parts


def _from_hex(lines: list[str]) -> np.ndarray:
    # GEOS decodes hexadecimal several times more slowly than Python does.
    shapes: np.ndarray = shapely.from_wkb(np.array([bytes.fromhex(line) for line in lines], dtype=object))
    return shapes


def _area(relation: _Relation, outlines: dict[int, str]) -> shapely.Geometry:
    """As in osmnx, an inner ring makes a hole only where it lies wholly within an outer one."""

    def rings(role: str) -> np.ndarray:
        lines = _from_hex([outlines[way] for way in relation.ways if relation.ways[way] == role])
        merged = shapely.get_parts(shapely.line_merge(shapely.MultiLineString(list(lines))))
        return np.asarray(shapely.get_parts(shapely.polygonize(merged[:, None])))

    inner = rings("inner")
    return shapely.union_all(
        [outer - shapely.union_all(inner[shapely.contains(outer, inner)]) for outer in rings("outer")]
    )
