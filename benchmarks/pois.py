"""Count POIs by tract in synthetic extracts, beside osmnx with a geopandas join.

    python benchmarks/pois.py FOLDER [--nodes 24000000] [--peer-nodes 1000000] [--real FILE.osm.pbf]

odpipe reads PBF, and osmnx the same data as XML. Their counts must be equal. odpipe alone then reads
extracts of `--nodes` and ten times that, which by default is about California's size. FOLDER keeps
the inputs. Seconds leave out imports; memory is the whole process's.
"""

import argparse
import hashlib
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from figures import print_table
from measure import Run, folder_parser, measure_call, written

CALIFORNIA = [-124.1, 32.9, -114.9, 42.1]
MONACO = [7.3, 43.7, 7.5, 43.8]
_NODES_PER_BLOCK = 1_000_000
_ROAD_NODES, _BUILDING_NODES = 20, 5


def write_extract(folder: Path, nodes: int) -> None:
    from odpipe.sample.write_osm import write_pbf

    blocks = [(start, min(_NODES_PER_BLOCK, nodes - start)) for start in range(0, nodes, _NODES_PER_BLOCK)]
    parts = (part(*block) for part in (_nodes, _ways, _relations) for block in blocks)
    write_pbf(folder / "synthetic.osm.pbf", (text for part in parts for text in part))


def _shares(count: int) -> tuple[int, int, int]:
    """Like a US state: a block's nodes are 60% in roads, 39.5% in buildings, and 0.5% POIs."""
    roads, buildings = int(0.6 * count) // _ROAD_NODES, int(0.395 * count) // _BUILDING_NODES
    return roads, buildings, count - roads * _ROAD_NODES - buildings * _BUILDING_NODES


def _joined(*columns: Any) -> str:
    import pyarrow as pa
    import pyarrow.compute as pc

    texts = [c if isinstance(c, str) else pa.array(c).cast(pa.string()) for c in columns]
    lines = pc.binary_join_element_wise(*texts, "\n", "")
    return str(pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "")[0].as_py())


def _poi_tags(rng: Any, count: int) -> Any:
    from odpipe.sources.poi_tags import CATEGORY_OF

    return rng.choice([f"{key}={value.replace('*', 'company')}" for key, value in CATEGORY_OF], count)


def _node_id(number: Any) -> Any:
    # Real ids are sparse, since a state has a small share of the world's nodes.
    return 50 * number + 1


def _nodes(start: int, count: int) -> Iterator[str]:
    import numpy as np

    rng, (roads, buildings, pois) = np.random.default_rng(start), _shares(count)
    walks = rng.normal(0, 3e-4, (roads, _ROAD_NODES, 2)).cumsum(axis=1)
    angles = np.linspace(0, 2 * np.pi, _BUILDING_NODES, endpoint=False) + rng.uniform(0, 6, (buildings, 1))
    outlines = np.stack([np.cos(angles), np.sin(angles)], axis=2) * rng.uniform(5e-5, 2e-4, (buildings, 1, 1))
    shapes = (walks, outlines, np.zeros((pois, 1, 2)))
    points = np.vstack(
        [(s + rng.uniform([-124, 33], [-115, 42], (len(s), 1, 2))).reshape(-1, 2) for s in shapes]
    )
    ids, (lon, lat) = _node_id(start + np.arange(count)), points.round(7).T
    yield _joined("n", ids[:-pois], " x", lon[:-pois], " y", lat[:-pois])
    yield _joined("n", ids[-pois:], " T", _poi_tags(rng, pois), " x", lon[-pois:], " y", lat[-pois:])


def _ways(start: int, count: int) -> Iterator[str]:
    import numpy as np

    def members(first: Any, offsets: list[int]) -> list[Any]:
        return [
            part for n, step in enumerate(offsets) for part in (",n" if n else " Nn", _node_id(first + step))
        ]

    rng, (roads, buildings, _) = np.random.default_rng(start), _shares(count)
    first = start + _ROAD_NODES * np.arange(roads)
    yield _joined(
        "w", first + 1, " Thighway=residential,name=Road", first % 9973, *members(first, [*range(20)])
    )
    first = start + _ROAD_NODES * roads + _BUILDING_NODES * np.arange(buildings)
    tags = np.where(rng.random(buildings) < 0.06, _poi_tags(rng, buildings), "building=yes")
    yield _joined("w", first + 1, " T", tags, *members(first, [*range(_BUILDING_NODES), 0]))


def _relations(start: int, count: int) -> Iterator[str]:
    import numpy as np

    roads, buildings, _ = _shares(count)
    ways = start + _ROAD_NODES * roads + _BUILDING_NODES * np.arange(0, buildings, 1000) + 1
    yield _joined("r", ways, " Ttype=multipolygon,amenity=school Mw", ways, "@outer")


def write_xml(folder: Path, extract: Path) -> None:
    import osmium

    with osmium.SimpleWriter(folder / "extract.osm", overwrite=True) as writer:
        osmium.apply(extract, writer)


def _tracts(bounds: list[float]) -> Any:
    """A grid of as many polygons as California has tracts, with 200 corners each."""
    import numpy as np
    import shapely

    east, north = np.linspace(bounds[0], bounds[2], 91), np.linspace(bounds[1], bounds[3], 91)
    cells = shapely.box(*np.meshgrid(east[:-1], north[:-1]), *np.meshgrid(east[1:], north[1:])).ravel()
    return shapely.segmentize(cells, shapely.length(cells) / 200)


def count(method: str, path: Path, bounds: list[float]) -> tuple[float, int, str]:
    """The seconds without imports, the number of POIs, and a digest of their counts by polygon."""
    import numpy as np

    from odpipe.sources import osm_extract, overpass_answer, pois

    tracts = _tracts(bounds)
    if method == "osmnx":
        import geopandas
        import osmnx
    start = time.perf_counter()
    if method == "odpipe":
        counts = pois.count_pois(osm_extract.read_pois(path), tracts)
    else:
        found = overpass_answer.from_features(
            osmnx.features_from_xml(path, tags=overpass_answer.osmnx_tags())
        )
        points = geopandas.GeoDataFrame(
            {f"c{bit}": (found.categories >> bit) & 1 for bit in range(34)},
            geometry=geopandas.points_from_xy(found.lon, found.lat),
        )
        joined = points.sjoin(geopandas.GeoDataFrame(geometry=tracts)).drop(columns="geometry")
        counts = joined.groupby("index_right").sum().reindex(range(len(tracts)), fill_value=0).to_numpy()
    seconds = time.perf_counter() - start
    return seconds, int(counts.sum()), hashlib.sha256(np.ascontiguousarray(counts, np.int64).data).hexdigest()


def _cost(run: Run) -> str:
    return f"{run.result[0]:.2f} s, {run.peak_mb:,.0f} MB"


def row(label: str, extract: Path, bounds: list[float], peer_folder: Path | None = None) -> list[object]:
    """osmnx takes part if there is a folder for its XML."""
    ours = measure_call(count, "odpipe", extract, bounds)
    cells = [label, f"{extract.stat().st_size / 1e6:,.0f}", f"{ours.result[1]:,}", _cost(ours)]
    if peer_folder is None:
        return cells
    theirs = measure_call(count, "osmnx", written(peer_folder, write_xml, extract) / "extract.osm", bounds)
    if ours.result[1:] != theirs.result[1:]:
        sys.exit("The counts differ.")
    return [*cells, _cost(theirs), f"{theirs.result[0] / ours.result[0]:.0f}"]


def rows(options: argparse.Namespace) -> Iterator[list[object]]:
    if real := options.real:
        yield row(f"`{real.name}`, real", real, options.bounds, options.folder / f"{real.name}-xml")
    for nodes in (options.peer_nodes, options.nodes, 10 * options.nodes):
        folder = written(options.folder / str(nodes), write_extract, nodes)
        peer_folder = folder / "xml" if nodes == options.peer_nodes else None
        yield row(
            f"Synthetic, {nodes / 1e6:g} M nodes", folder / "synthetic.osm.pbf", CALIFORNIA, peer_folder
        )


def main() -> None:
    parser = folder_parser(__doc__)
    parser.add_argument("--nodes", type=int, default=24_000_000)
    parser.add_argument("--peer-nodes", type=int, default=1_000_000)
    parser.add_argument("--real", type=Path, help="a real extract to compare on as well")
    parser.add_argument(
        "--bounds", type=float, nargs=4, default=MONACO, help="of --real; Monaco's by default"
    )
    header = ["Extract", "PBF MB", "POIs", "odpipe", "osmnx", "Times as fast"]
    print_table("extracts", header, rows(parser.parse_args()))


if __name__ == "__main__":
    main()
