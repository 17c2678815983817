"""LODES block by block: an OD file as a sparse matrix, and the Census areas that hold each block."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from scipy.sparse import csr_array

from odpipe.area import Flags, Integers
from odpipe.sources.lodes_jobs import open_rows, read_crosswalk
from odpipe.sources.tract_changes import FIRST_YEAR_OF_PLANNING_REGIONS, RECODED_TRACTS
from odpipe.states import STATES, State

# An id is a number here. Dividing a block's id by these gives the id of the area that holds it.
BLOCKS_TO_TRACT, BLOCKS_TO_STATE = 10**4, 10**13
TRACTS_TO_COUNTY = 10**6
NO_PLACE = 9_999_999
# Three classes each of age, earnings and industry. Each three add up to all jobs, S000.
SEGMENTS = [f"S{kind}0{number}" for kind in "AEI" for number in (1, 2, 3)]
COUNTS = ["S000", *SEGMENTS]

_CONNECTICUT = next(state for state in STATES if state.postal == "CT")
_FIRST_YEAR_OF_2020_BLOCKS = 2020


class BlockPairs(NamedTuple):
    """The rows of an OD file, in its order. LODES sorts them by workplace, so that is kept once a run.

    Attributes:
        blocks: The distinct block ids, ascending. `home` and `work` are positions in it.
        home: One for each row.
        work: One for each run of rows with the same workplace.
        starts: The first row of each run, and then the number of rows.
    """

    blocks: Integers
    home: Integers
    work: Integers
    starts: Integers

    @classmethod
    def of(cls, rows: pa.Table) -> Self:
        """`rows` has the columns `h_geocode` and `w_geocode`, as numbers."""
        runs = pc.run_end_encode(rows["w_geocode"].combine_chunks())
        ends = pa.chunked_array([*rows["h_geocode"].chunks, runs.values], pa.int64())
        coded = ends.dictionary_encode().combine_chunks()
        blocks, position = np.unique(coded.dictionary.to_numpy(), return_inverse=True)
        home, work = np.split(position.astype(np.int32)[coded.indices.to_numpy()], [len(rows)])
        return cls(blocks, home, work, np.insert(runs.run_ends.to_numpy(), 0, 0))

    def sum(self, jobs: Integers, zone_of_block: Integers | Flags, size: int) -> csr_array:
        """Add up the `jobs` of each row between `size` zones; row = home, column = work.

        `zone_of_block` has a zone from 0 to `size - 1` for each of `blocks`.
        """
        zone, runs = zone_of_block.astype(np.int32), np.arange(len(self.work), dtype=np.int32)
        by_run = csr_array((jobs, zone[self.home], self.starts), shape=(len(runs), size))
        in_zone = csr_array((np.ones(len(runs), jobs.dtype), (zone[self.work], runs)), (size, len(runs)))
        # A sparse product adds up equal pairs without sorting them, in a fifth of a GROUP BY's time.
        return (in_zone @ by_run).T.tocsr()


def read_block_jobs(path: Path) -> tuple[BlockPairs, Integers]:
    """An OD file's pairs of blocks, and the jobs of each."""
    with open_rows(path, pa.int64()) as batches:
        rows = batches.read_all()
    return BlockPairs.of(rows), rows["S000"].to_numpy()


def read_blocks(crosswalk: Path, block_column: str) -> pd.DataFrame:
    """Each `block` with its internal point, `lon` and `lat`, its `place`, `place_name` and `county_name`."""
    number, name = pa.float64(), pa.dictionary(pa.int32(), pa.binary())
    types = {block_column: pa.int64(), "blklondd": number, "blklatdd": number, "stplc": pa.int64()}
    types |= {"stplcname": name, "ctyname": name}
    options = pyarrow.csv.ConvertOptions(column_types=types, include_columns=list(types))
    table = pyarrow.csv.read_csv(pa.input_stream(crosswalk, "gzip"), convert_options=options)
    blocks = table.rename_columns(["block", "lon", "lat", "place", "place_name", "county_name"]).to_pandas()
    for column in ("place_name", "county_name"):
        blocks[column] = blocks[column].cat.rename_categories(lambda name: name.decode("latin-1"))
    return blocks


def tracts_of(blocks: Integers, year: int, crosswalk: Callable[[State], Path]) -> Integers:
    """The id that each block's tract has in `year`: the block's first 11 digits, unless it was recoded.

    `crosswalk` gives a state's crosswalk file. Only Connecticut's is asked for, and only from 2022, when
    planning regions replaced its counties.
    """
    tracts = blocks // BLOCKS_TO_TRACT
    if year < _FIRST_YEAR_OF_2020_BLOCKS:
        old, new = np.array(list(RECODED_TRACTS.items()), dtype=np.int64).T
        return look_up(tracts, old, new, tracts)
    if year >= FIRST_YEAR_OF_PLANNING_REGIONS and (blocks // BLOCKS_TO_STATE == int(_CONNECTICUT.fips)).any():
        moved = read_crosswalk(crosswalk(_CONNECTICUT))
        return look_up(blocks, moved["block"].to_numpy(), moved["tract"].to_numpy(), tracts)
    return tracts


def look_up(wanted: Integers, keys: Integers, values: Integers, default: Integers | int) -> Integers:
    """The value of each wanted key, or its `default` where `keys` lack it."""
    found = pc.index_in(wanted, pa.array(keys)).fill_null(-1).to_numpy()
    return np.where(found < 0, default, np.append(values, 0)[found])
