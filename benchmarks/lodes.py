"""Sum a synthetic LODES file of California's size to county OD matrices, beside pandas and `gzip -dc`.

    python benchmarks/lodes.py FOLDER [--rows 17000000]

FOLDER keeps the input for later runs. Each method is a whole process, imports included, and prints a
digest of its matrices, which must all be equal.
"""

import sys
from pathlib import Path

from measure import folder_parser, measure, measure_part

# California has 8,057 tracts in 58 counties, 2,346 of them in Los Angeles.
LARGE_COUNTIES = [2346, 628, 583, 453, 372, 369, 361, 317, 208, 199, 197, 174, 158, 151, 139]
COUNTY_SIZES = LARGE_COUNTIES + [33] * 26 + [32] * 17
COUNTIES = {
    f"06{2 * number + 1:03d}": [f"06{2 * number + 1:03d}{tract + 1:04d}00" for tract in range(size)]
    for number, size in enumerate(COUNTY_SIZES)
}
TRACTS = [tract for tracts in COUNTIES.values() for tract in tracts]


def generate(path: Path, rows: int) -> None:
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
    write_od(path.with_suffix(".part"), TractFlows(ids[home], ids[work], np.ones(rows, int)), compression=6)
    path.with_suffix(".part").replace(path)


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


METHODS = {
    "odpipe": "odpipe",
    "pandas": "pandas, ids as text",
    "pandas-tuned": "pandas, three columns, ids as numbers",
    "pandas-pyarrow": "the same with pyarrow's engine",
}


def main() -> None:
    parser = folder_parser(__doc__)
    parser.add_argument("--rows", type=int, default=17_000_000)
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--only", choices=["generate", *METHODS], help="do one part, in this process")
    options = parser.parse_args()
    path = options.folder / f"lodes-{options.rows}.csv.gz"
    if options.only == "generate":
        options.folder.mkdir(parents=True, exist_ok=True)
        return None if path.exists() else generate(path, options.rows)
    if options.only:
        return print(with_odpipe(path) if options.only == "odpipe" else with_pandas(path, options.only))
    arguments = [options.folder, "--rows", options.rows, "--only"]
    measure_part(*arguments, "generate")
    runs = {label: measure_part(*arguments, name, repeats=options.repeats) for name, label in METHODS.items()}
    if len({run.output for run in runs.values()}) > 1:
        sys.exit(f"The methods disagree: {runs}")
    ours, runs["gzip -dc"] = runs["odpipe"], measure(["gzip", "-dc", path], keep=False)
    print(f"{options.rows:,} synthetic rows, {path.stat().st_size / 1e6:.0f} MB\n")
    print("| Method | Seconds | Peak MB | Time over ours | Memory over ours |\n|---|--:|--:|--:|--:|")
    for label, run in runs.items():
        ratios = f"{run.seconds / ours.seconds:.1f} | {run.peak_mb / ours.peak_mb:.1f}"
        print(f"| {label} | {run.seconds:.1f} | {run.peak_mb:,.0f} | {ratios} |")
    return None


if __name__ == "__main__":
    main()
