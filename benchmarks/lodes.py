"""Sum a synthetic LODES file of California's size to county OD matrices, beside pandas and `gzip -dc`.

    python benchmarks/lodes.py FOLDER [--rows 17000000]

FOLDER keeps the input for later runs. Each method is a whole process, imports included, and returns a
digest of its matrices, which must all be equal.
"""

import sys
from pathlib import Path

from figures import print_table
from measure import Run, folder_parser, measure, measure_call, quickest, written

# California has 8,057 tracts in 58 counties, 2,346 of them in Los Angeles.
LARGE_COUNTIES = [2346, 628, 583, 453, 372, 369, 361, 317, 208, 199, 197, 174, 158, 151, 139]
COUNTY_SIZES = LARGE_COUNTIES + [33] * 26 + [32] * 17
COUNTIES = {
    f"06{2 * number + 1:03d}": [f"06{2 * number + 1:03d}{tract + 1:04d}00" for tract in range(size)]
    for number, size in enumerate(COUNTY_SIZES)
}
ROWS = 17_000_000
TRACTS = [tract for tracts in COUNTIES.values() for tract in tracts]


def write_flows(path: Path, rows: int) -> None:
    import numpy as np

    from odpipe.sample.write_lodes import TractFlows, write_od

    rng, ids = np.random.default_rng(0), np.array(TRACTS, dtype=np.int64)
    home = rng.integers(0, len(ids), rows)
    # Two in three work in their own county, and a few tracts have most of the jobs.
    appeal = np.cumsum(np.append(0, rng.lognormal(0, 1.3, len(ids))))
    edges = np.cumsum([0, *COUNTY_SIZES])
    county, stays = np.searchsorted(edges, home, side="right"), rng.random(rows) < 0.65
    low = np.where(stays, appeal[edges[county - 1]], 0)
    high = np.where(stays, appeal[edges[county]], appeal[-1])
    work = np.searchsorted(appeal, rng.uniform(low, high), side="right") - 1
    write_od(path, TractFlows(ids[home], ids[work], np.ones(rows, int)), compression=6)


def write_inputs(folder: Path, rows: int) -> None:
    write_flows(folder / "od.csv.gz", rows)


def with_odpipe(path: Path) -> int:
    import numpy as np

    from odpipe.sources.lodes_jobs import sum_jobs

    digest = 0
    for county, flows in sum_jobs([path], TRACTS, COUNTIES).matrices.items():
        weights = np.array(COUNTIES[county], dtype=np.int64) % 1009
        digest += int(
            flows.sum(axis=1, dtype=np.int64) @ weights + 7 * flows.sum(axis=0, dtype=np.int64) @ weights
        )
    return digest


def with_pandas(path: Path, method: str) -> int:
    import pandas as pd

    ends, columns = ["h_geocode", "w_geocode"], ["h_geocode", "w_geocode", "S000"]
    if method == "pandas":
        rows = pd.read_csv(path, dtype=dict.fromkeys(ends, str))
        pairs = rows.groupby([rows[end].str[:11] for end in ends])["S000"].sum().reset_index().astype("int64")
    else:
        rows = pd.read_csv(path, usecols=columns, engine="pyarrow" if method == "pandas-pyarrow" else "c")
        pairs = rows.groupby([rows[end] // 10_000 for end in ends], sort=False)["S000"].sum().reset_index()
    home, work, jobs = (pairs[column] for column in columns)
    return int((jobs * (home % 1009 + 7 * (work % 1009)))[home // 10**6 == work // 10**6].sum())


METHODS_HEADER = ["Method", "Seconds", "Peak MB", "Time over odpipe's"]
PEERS = {
    "pandas": "pandas `read_csv` and `groupby`, ids as text",
    "pandas-tuned": "pandas, three columns, ids as numbers",
    "pandas-pyarrow": 'The same with `engine="pyarrow"`',
}


def method_rows(runs: dict[str, Run]) -> list[list[str]]:
    """The rows under `METHODS_HEADER`. The first run is odpipe's."""
    ours = next(iter(runs.values()))
    return [
        [label, f"{run.seconds:.1f}", f"{run.peak_mb:,.0f}", f"{run.seconds / ours.seconds:.1f}"]
        for label, run in runs.items()
    ]


def main() -> None:
    parser = folder_parser(__doc__)
    parser.add_argument("--rows", type=int, default=ROWS)
    options = parser.parse_args()
    path = written(options.folder / str(options.rows), write_inputs, options.rows) / "od.csv.gz"
    runs = {"odpipe": quickest(measure_call, with_odpipe, path)}
    runs |= {label: quickest(measure_call, with_pandas, path, name) for name, label in PEERS.items()}
    if len({run.result for run in runs.values()}) > 1:
        sys.exit(f"The methods disagree: {runs}")
    runs["`gzip -dc` alone"] = quickest(measure, ["gzip", "-dc", path], keep_output=False)
    print_table(f"{options.rows:,} rows", METHODS_HEADER, method_rows(runs))


if __name__ == "__main__":
    main()
