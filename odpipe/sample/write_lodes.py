"""Flows between tracts, written as LODES writes flows between blocks, and a crosswalk of those blocks."""

import gzip
import hashlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import shapely

from odpipe.area import Floats, Integers
from odpipe.sources.tiger import Tracts

_BLOCKS_PER_GROUP, _GROUPS_PER_TRACT = 25, 3
_ROWS_PER_WRITE = 500_000
# A county's tracts that are smaller than this make up its town.
_TOWN_TRACT_M2 = 2e7
_HEADER = b"w_geocode,h_geocode,S000,SA01,SA02,SA03,SE01,SE02,SE03,SI01,SI02,SI03,createdate\n"


class TractFlows(NamedTuple):
    """Three arrays with an entry a pair of tracts. The tracts' ids are numbers here."""

    home: Integers
    work: Integers
    jobs: Integers


def write_od(path: Path, flows: TractFlows, jobs_per_row: int = 1, compression: int = 1) -> str:
    """Write a gzipped OD file, and return the SHA-256 that LODES would list for it.

    Each pair's jobs are spread over rows of at most `jobs_per_row`, between random blocks of its two tracts.
    """
    rng = np.random.default_rng(0)
    rows = -(-flows.jobs // jobs_per_row)
    jobs = np.full(rows.sum(), jobs_per_row)
    jobs[np.cumsum(rows) - 1] -= rows * jobs_per_row - flows.jobs
    home, work = (_blocks(rng, np.repeat(tracts, rows)) for tracts in (flows.home, flows.work))
    order = np.lexsort((home, work))
    digest = hashlib.sha256(_HEADER)
    with gzip.GzipFile(path, "wb", compression, mtime=0) as file:
        file.write(_HEADER)
        for start in range(0, len(order), _ROWS_PER_WRITE):
            chosen = order[start : start + _ROWS_PER_WRITE]
            text = _lines(rng, work[chosen], home[chosen], jobs[chosen])
            digest.update(text)
            file.write(text)
    return digest.hexdigest()


def write_crosswalk(path: Path, tracts: Tracts, block_column: str) -> None:
    """List every block that `write_od` can use, with a point inside its tract, which must be convex."""
    rng = np.random.default_rng(0)
    groups, numbers = np.indices((_GROUPS_PER_TRACT, _BLOCKS_PER_GROUP)).reshape(2, -1)
    ids = np.repeat(tracts.ids, len(numbers))
    blocks = np.char.add(ids, np.tile((1_000 * (groups + 1) + numbers).astype("U4"), len(tracts.ids)))
    lon, lat = np.vstack([_points(rng, polygon, len(numbers)) for polygon in tracts.polygons]).round(7).T
    counties, in_town = ids.astype("U5"), np.repeat(tracts.land_area_m2 < _TOWN_TRACT_M2, len(numbers))
    columns = {
        block_column: blocks,
        "cty": counties,
        "ctyname": np.char.add("County ", counties),
        "trct": ids,
        "stplc": np.where(in_town, np.char.add(counties, "00"), "9999999"),
        "stplcname": np.where(in_town, np.char.add("Town ", counties), ""),
        "blklatdd": lat,
        "blklondd": lon,
    }
    with gzip.GzipFile(path, "wb", 1, mtime=0) as file:
        pyarrow.csv.write_csv(pa.table(columns), file, pyarrow.csv.WriteOptions(quoting_style="none"))


def _points(rng: np.random.Generator, polygon: shapely.Polygon, count: int) -> Floats:
    """Weighted means of the corners, from west to east, so that a block group is a strip of its tract."""
    corners = shapely.get_coordinates(polygon)[1:]
    points: Floats = rng.dirichlet(np.full(len(corners), 0.7), count) @ corners
    return points[np.argsort(points[:, 0])]


def _blocks(rng: np.random.Generator, tracts: Integers) -> Integers:
    group = rng.integers(1, _GROUPS_PER_TRACT + 1, len(tracts))
    return tracts * 10_000 + group * 1_000 + rng.integers(0, _BLOCKS_PER_GROUP, len(tracts))


def _lines(rng: np.random.Generator, work: Integers, home: Integers, jobs: Integers) -> bytes:
    ids = [pc.utf8_lpad(pa.array(blocks).cast(pa.string()), 15, "0") for blocks in (work, home)]
    # By age, pay and industry, a row's jobs all fall in one of three classes.
    classes = [jobs * (drawn == one) for drawn in rng.integers(0, 3, (3, len(jobs))) for one in range(3)]
    columns = [*ids, jobs, *classes, np.full(len(jobs), 20210101)]
    text = pa.BufferOutputStream()
    options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
    pyarrow.csv.write_csv(pa.table(columns, names=_HEADER.decode().split(",")), text, options)
    return bytes(text.getvalue())
