"""Build `cross_county_flows` from synthetic LODES files of California's size, beside pandas and DuckDB.

    python benchmarks/cross_county.py FOLDER [--rows 17000000]

FOLDER keeps the input for later runs. Each method is a whole process, imports included, that reads `main`
and `aux` and writes the sorted pairs of tracts as Parquet. The files' rows must be equal.
"""

import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from figures import print_table
from lodes import METHODS_HEADER, ROWS, TRACTS, method_rows, write_flows
from measure import folder_parser, measure_call, quickest, written

if TYPE_CHECKING:
    from odpipe.tables.cross_county import CrossCounty

YEAR = 2018
_QUERY = """
COPY (
    SELECT format('{{:011d}}', home) AS origin, format('{{:011d}}', work) AS destination, flow
    FROM (
        SELECT h_geocode // 10000 AS home, w_geocode // 10000 AS work, sum(S000)::BIGINT AS flow
        FROM read_csv({files}, types = {{'h_geocode': 'BIGINT', 'w_geocode': 'BIGINT'}})
        WHERE home // 1000000 <> work // 1000000 GROUP BY ALL
    ) ORDER BY home, work
) TO '{output}' (COMPRESSION zstd)
"""


def california(folder: Path) -> CrossCounty:
    from odpipe.settings import load_settings
    from odpipe.tables.cross_county import CrossCounty
    from odpipe.tables.datasets import open_census

    mirror = str(folder / "mirror")
    dataset = open_census(
        load_settings(dataset="census", year=YEAR, states="CA", data=folder / "data", mirror=mirror)
    )
    return CrossCounty(dataset.tables(*dataset.states))


def write_inputs(folder: Path, rows: int) -> None:
    """Write the raw files, and build once, so that no timing includes a download."""
    import numpy as np
    import shapely

    from odpipe.sample.mirror import Mirror
    from odpipe.sample.write_lodes import TractFlows, write_od
    from odpipe.sources.tiger import Tracts

    table = california(folder)
    mirror = Mirror(folder / "mirror", table.files.state, YEAR)
    main, aux = (mirror.path(table.files.remotes(name)[0].url) for name in ("lodes", "lodes_aux"))
    west, south = np.divmod(np.arange(len(TRACTS)), 100) / np.array(50) + [[-121], [36]]
    squares = shapely.box(west, south, west + 0.02, south + 0.02)
    mirror.write_boundaries(Tracts(TRACTS, squares, np.full(len(TRACTS), 1e6)))
    rng, visitors = np.random.default_rng(0), rows // 100
    nevada = 32_003_000_000 + 100 * rng.integers(1, 500, visitors)
    write_od(aux, TractFlows(nevada, rng.choice(np.int64(TRACTS), visitors), np.ones(visitors, int)))
    write_flows(main, rows)
    table.build()


def with_odpipe(folder: Path, output: Path) -> None:
    table = california(folder)
    table.path.unlink()
    table.build()
    shutil.copyfile(table.path, output)


def with_pandas(files: list[Path], output: Path, tuned: bool) -> None:
    import pandas as pd

    ends = {"origin": "h_geocode", "destination": "w_geocode"}
    options = {"usecols": [*ends.values(), "S000"]} if tuned else {"dtype": dict.fromkeys(ends.values(), str)}
    rows = pd.concat((pd.read_csv(file, **options) for file in files), ignore_index=True)
    home, work = (
        (rows[block] // 10_000 if tuned else rows[block].str[:11]).rename(end) for end, block in ends.items()
    )
    crosses = home // 10**6 != work // 10**6 if tuned else home.str[:5] != work.str[:5]
    pairs = rows["S000"][crosses].groupby([home[crosses], work[crosses]]).sum().reset_index(name="flow")
    for end in ends if tuned else ():
        pairs[end] = pairs[end].astype(str).str.zfill(11)
    pairs.to_parquet(output, compression="zstd")


def with_duckdb(files: list[Path], output: Path) -> None:
    import duckdb

    duckdb.sql(_QUERY.format(files=list(map(str, files)), output=output))


def are_equal(*paths: Path) -> bool:
    import pyarrow.parquet as pq

    ours, *others = map(pq.read_table, paths)
    return all(other.cast(ours.schema).equals(ours) for other in others)


def main() -> None:
    parser = folder_parser(__doc__)
    parser.add_argument("--rows", type=int, default=ROWS)
    options = parser.parse_args()
    folder = written(options.folder / str(options.rows), write_inputs, options.rows)
    files = sorted(folder.glob("mirror/**/ca_od_*.csv.gz"))
    outputs = ours, text, numbers, duck = [folder / f"method-{number}.parquet" for number in range(4)]
    runs = {
        "odpipe": quickest(measure_call, with_odpipe, folder, ours),
        "pandas, ids as text": quickest(measure_call, with_pandas, files, text, False),
        "pandas, three columns, ids as numbers": quickest(measure_call, with_pandas, files, numbers, True),
        "DuckDB, one query, ids as numbers": quickest(measure_call, with_duckdb, files, duck),
    }
    if not measure_call(are_equal, *outputs).result:
        sys.exit("The methods disagree.")
    print_table(f"{options.rows:,} rows", METHODS_HEADER, method_rows(runs))


if __name__ == "__main__":
    main()
