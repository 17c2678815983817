"""Time the pipeline, `odpipe status` and `load_area` as users call them: as whole processes.

    python benchmarks/interfaces.py FOLDER

It builds FOLDER/store from nothing, with the commands of `make demo` and `make paper`. Set ODPIPE_MIRROR to
avoid a download. Memory is the peak of the largest process.
"""

import ctypes
import os
import platform
import shutil
from collections.abc import Iterator
from contextlib import suppress
from datetime import date

from figures import print_table
from measure import BIN, Run, folder_parser, measure, measure_call, measure_function, measure_odpipe, quickest

from odpipe.compute.hardware import hardware_name
from odpipe.compute.threads import cores

PR_SET_CHILD_SUBREAPER = 36


def materialize(asset: str, dataset: str = "published") -> Run:
    command = [BIN / "dagster", "asset", "materialize", "-m", "odpipe.assets", "--select", asset]
    # Steps are children of a fork server that outlives the command. Adopting it makes their memory count.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
    run = measure(command, {"ODPIPE_DATASET": dataset})
    with suppress(ChildProcessError):
        while True:
            run = run._replace(peak_mb=max(run.peak_mb, os.wait3(0)[2].ru_maxrss * 1024 / 1e6))
    return run


def open_all_counties() -> None:
    from odpipe.benchmark.selection import Selection
    from odpipe.settings import load_settings

    selection = Selection(load_settings())
    for part in ("train", "validation", "test"):
        selection.areas(part)


def tasks() -> Iterator[tuple[str, str, Run]]:
    yield "`make demo`: every model on `sample`", "Dagster", materialize("benchmark_table", "sample")
    yield "Import the published archive", "Dagster", materialize("published_dataset")
    yield "Then `make paper`: fit and score every model", "Dagster", materialize("benchmark_table")
    yield "The same command again", "Dagster", materialize("benchmark_table")
    yield "Its report", "Dagster", materialize("benchmark_report")
    yield "`odpipe status`", "Command", quickest(measure_odpipe, "status")
    yield "Open all counties for a fit", "Python", quickest(measure_call, open_all_counties)
    yield "`load_area`, 12 zones", "Python", quickest(measure_function, "load_area", "01001")
    yield "`load_area`, 2,344 zones", "Python", quickest(measure_function, "load_area", "06037")


def main() -> None:
    store = folder_parser(__doc__).parse_args().folder.resolve() / "store"
    shutil.rmtree(store, ignore_errors=True)
    os.environ |= {"ODPIPE_DATA": str(store), "ODPIPE_DATASET": "published"}
    machine = [hardware_name("cpu"), cores(), platform.python_version(), date.today()]
    print_table("machine", ["Processor", "Cores", "Python", "Measured on"], [machine], labels=4)
    rows = (
        [task, interface, f"{run.seconds:,.1f}", f"{run.peak_mb:,.0f}"] for task, interface, run in tasks()
    )
    print_table("pipeline", ["Task", "Interface", "Seconds", "Peak MB"], rows, labels=2)


if __name__ == "__main__":
    main()
