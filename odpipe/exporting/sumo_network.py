"""The streets of a SUMO network on which car trips can begin and end, and the zones that they serve."""

from pathlib import Path
from typing import NamedTuple
from xml.parsers import expat

import numpy as np
import pyarrow as pa
import pyproj
import shapely

from odpipe.area import Floats, Integers
from odpipe.geometry import Shapes
from odpipe.io.sources import first_line, unreadable

# A zone with no street of its own borrows the nearest one, if that is within a walk.
MAX_WALK_M = 1000
_CARS = {"passenger", "all"}
_THROUGH_ROADS = ("highway.motorway", "highway.trunk")
_REMEDY = "Give a .net.xml file that netconvert wrote"


class Streets(NamedTuple):
    """Edges, with their lines in the network's coordinates, which are metres."""

    ids: list[str]
    lines: Shapes
    projection: pyproj.Transformer
    offset: Floats

    def place(self, shapes: Shapes) -> Shapes:
        """Shapes on WGS 84, in the network's coordinates."""
        projected = shapely.transform(shapes, self.projection.transform, interleaved=False)
        return np.asarray(shapely.transform(projected, lambda corners: corners + self.offset))

    def of_zones(self, zones: Shapes) -> tuple[Integers, Integers]:
        """Pairs of a zone and an edge, by zone. An edge belongs where its middle lies.

        A zone that is a point has the edges within a walk that are nearer to it than to any other zone.
        """
        zones = np.where(np.isfinite(shapely.bounds(zones)).all(axis=1), zones, np.array(None))
        middles = shapely.line_interpolate_point(self.lines, 0.5, normalized=True)
        zone, edge = shapely.STRtree(middles).query(zones, predicate="intersects")
        if (points := shapely.area(zones) == 0).any():
            near, owner = shapely.STRtree(zones).query_nearest(middles, MAX_WALK_M)
            zone, edge = np.r_[zone, owner[points[owner]]], np.r_[edge, near[points[owner]]]
        bare = np.setdiff1d(np.arange(len(zones)), zone)
        borrower, borrowed = shapely.STRtree(self.lines).query_nearest(
            zones[bare], MAX_WALK_M, all_matches=False
        )
        pairs = np.unique(np.c_[np.r_[zone, bare[borrower]], np.r_[edge, borrowed]], axis=0)
        return pairs[:, 0], pairs[:, 1]


def read_streets(path: Path) -> Streets:
    """The edges between any two of which a car can drive, less motorways and trunk roads."""
    network, parser = _Network(), expat.ParserCreate()
    parser.StartElementHandler = network.add
    try:
        with pa.input_stream(path) as file:
            parser.ParseFile(file)
    except FileNotFoundError:
        unreadable(path, "there is no such file")
    except (OSError, expat.ExpatError) as error:
        unreadable(path, f"{first_line(error)}. {_REMEDY}")
    except KeyError as error:
        unreadable(path, f"an element lacks its attribute {error}. {_REMEDY}")
    if not network.shapes:
        unreadable(path, f"it is no SUMO network with roads for cars. {_REMEDY}")
    try:
        crs = pyproj.CRS(network.location.get("projParameter", ""))
    except pyproj.exceptions.CRSError:
        unreadable(path, "it has no projection, so the zones cannot be placed on it. Build it from a map")
    connected = network.largest_component()
    kept = [edge for edge in connected if edge not in network.through_roads] or connected
    # A corner is "x,y" or "x,y,z".
    corners = [[corner.split(",")[:2] for corner in network.shapes[edge].split()] for edge in kept]
    owner = np.repeat(np.arange(len(kept)), list(map(len, corners)))
    lines = shapely.linestrings(
        np.array([corner for line in corners for corner in line], float), indices=owner
    )
    offset = np.array(network.location.get("netOffset", "0,0").split(",")[:2], float)
    return Streets(kept, lines, pyproj.Transformer.from_crs("EPSG:4326", crs, always_xy=True), offset)


class _Network:
    """Collects the elements of a network file. SUMO writes all edges before their connections."""

    def __init__(self) -> None:
        self.location: dict[str, str] = {}
        self.shapes: dict[str, str] = {}
        self.through_roads: set[str] = set()
        self._edge: str | None = None
        self._car_lanes: set[tuple[str, str]] = set()
        self._turns: list[tuple[str, str]] = []

    def add(self, element: str, attributes: dict[str, str]) -> None:
        if element == "location":
            self.location = attributes
        elif element == "edge":
            self._edge = attributes["id"] if attributes.get("function", "normal") == "normal" else None
            if attributes.get("type", "").startswith(_THROUGH_ROADS):
                self.through_roads.add(attributes["id"])
        elif element == "lane" and self._edge and _allows_cars(attributes):
            self._car_lanes.add((self._edge, attributes["index"]))
            self.shapes.setdefault(self._edge, attributes["shape"])
        elif element == "connection" and _allows_cars(attributes):
            lanes = {(attributes[end], attributes[f"{end}Lane"]) for end in ("from", "to")}
            if lanes <= self._car_lanes:
                self._turns.append((attributes["from"], attributes["to"]))

    def largest_component(self) -> list[str]:
        """A trip from any other edge may have no route, and one such trip stops SUMO."""
        # Imported here, so that exports without a network start sooner.
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        position = {edge: number for number, edge in enumerate(self.shapes)}
        turns = np.array([position[edge] for turn in self._turns for edge in turn], np.intp).reshape(-1, 2)
        graph = coo_array((np.ones(len(turns)), turns.T), shape=(len(position),) * 2)
        _, component = connected_components(graph, connection="strong")
        largest = np.bincount(component).argmax()
        return [edge for edge, number in zip(position, component, strict=True) if number == largest]


def _allows_cars(attributes: dict[str, str]) -> bool:
    allowed, disallowed = attributes.get("allow") or "all", attributes.get("disallow", "")
    return bool(_CARS & set(allowed.split())) and not _CARS & set(disallowed.split())
