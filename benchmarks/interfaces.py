"""Time the pipeline, `odpipe status`, `odpipe score` and `load_area` as users call them: whole processes.

    python benchmarks/interfaces.py FOLDER

It imports the published dataset into FOLDER from nothing, so set ODPIPE_MIRROR to avoid a download. The flow
tables that are scored are synthetic. Memory is the peak of the largest process.
"""

import ctypes
import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from measure import Run, folder_parser, measure, measure_odpipe

BIN = Path(sys.executable).parent
PR_SET_CHILD_SUBREAPER = 36
ZONES = {"12 zones": 12, "2,344 zones, 5.5 M rows": 2344}

WRITE_FLOWS = """
import sys, numpy as np, pyarrow as pa, pyarrow.csv
size, rng = int(sys.argv[1]), np.random.default_rng(0)
ids = pa.array([f"06037{number:06d}" for number in range(size)])
home, work = np.indices((size, size)).reshape(2, -1)
mean = rng.lognormal(0, 1.5, size**2)
for path, flow in zip(sys.argv[2:], (rng.poisson(mean), mean.round(4))):
    table = pa.table({"origin": ids.take(home), "destination": ids.take(work), "flow": flow})
    pyarrow.csv.write_csv(table.filter(flow > 0), path, pyarrow.csv.WriteOptions(quoting_style="none"))
"""
# CPC and RMSE alone, with no check of the input: less than `odpipe score` does.
PANDAS_SCORE = """
import sys, numpy as np, pandas as pd
truth, prediction = (pd.read_csv(path, dtype={"origin": str, "destination": str}) for path in sys.argv[1:])
both = truth.merge(prediction, "outer", ["origin", "destination"]).fillna({"flow_x": 0, "flow_y": 0})
x, y, cells = both["flow_x"], both["flow_y"], pd.concat([both["origin"], both["destination"]]).nunique() ** 2
print(2 * np.minimum(x, y).sum() / (x.sum() + y.sum()), np.sqrt(((x - y) ** 2).sum() / cells))
"""
OPEN_ALL = """
from odpipe.benchmark.selection import Selection
from odpipe.settings import load_settings
selection = Selection(load_settings())
print(sum(len(selection.areas(part)) for part in ("train", "validation", "test")))
"""


def report(label: str, interface: str, run: Run, peer: Run | None = None) -> None:
    against = f"pandas: {peer.seconds:.1f} s, {peer.peak_mb:,.0f} MB" if peer else ""
    print(f"| {label} | {interface} | {run.seconds:.1f} | {run.peak_mb:,.0f} | {against} |", flush=True)


def python(script: str, *arguments: object) -> Run:
    return measure([sys.executable, "-c", script, *arguments])


def materialize(asset: str, **settings: str) -> Run:
    command = [BIN / "dagster", "asset", "materialize", "-m", "odpipe.assets", "--select", asset]
    # Steps are children of a fork server that outlives the command. Adopting it makes their memory count.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
    run = measure(command, {f"ODPIPE_{name.upper()}": value for name, value in settings.items()})
    with suppress(ChildProcessError):
        while True:
            run = run._replace(peak_mb=max(run.peak_mb, os.wait3(0)[2].ru_maxrss * 1024 / 1e6))
    return run


def main() -> None:
    folder = folder_parser(__doc__).parse_args().folder.resolve() / "cold"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    six = "gm_p,gm_e,radiation,svr,rf,gbrt"
    os.environ |= {"ODPIPE_DATA": str(folder), "ODPIPE_DATASET": "published", "ODPIPE_MODELS": six}

    print("| Task | Interface | Seconds | Peak MB | Peer |\n|---|---|--:|--:|---|")
    report(
        "`make demo`: all models on `sample`",
        "Dagster",
        materialize("benchmark_table", dataset="sample", models="all"),
    )
    report("Import the published archive", "Dagster", materialize("published_dataset"))
    report("Then the six classical models", "Dagster", materialize("benchmark_table"))
    report("The same command again", "Dagster", materialize("benchmark_table"))
    report("Its report", "Dagster", materialize("benchmark_report"))
    report("`status`", "`odpipe`", measure_odpipe("status"))
    report("Open all counties for a fit", "Python", python(OPEN_ALL))
    for county, label in {"01001": "12 zones", "06037": "2,344 zones"}.items():
        report(f"`load_area`, {label}", "Python", python(f"import odpipe; odpipe.load_area('{county}')"))
    for label, size in ZONES.items():
        tables = [folder / f"{name}.csv" for name in ("truth", "prediction")]
        python(WRITE_FLOWS, size, *tables)
        peer = python(PANDAS_SCORE, *tables)
        report(f"`score`, {label}", "`odpipe`", measure_odpipe("score", *tables), peer)
        report(
            f"`score`, {label}", "Python", python("import odpipe, sys; odpipe.score(*sys.argv[1:])", *tables)
        )


if __name__ == "__main__":
    main()
