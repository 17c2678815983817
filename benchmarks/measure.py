"""Wall time and peak memory of whole processes. Needs Linux.

A child's peak memory is never below that of its parent. So a benchmark imports its libraries inside its
functions, and runs those through `measure_call`.
"""

import argparse
import ast
import inspect
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

BIN = Path(sys.executable).parent
# Start-up varies by tenths of a second, so a run that is quicker than this is made three times.
REPEAT_BELOW_S = 10
SIDE_BY_SIDE = ["Run", "Command", "In Python", "Peer", "Times as fast"]


class Run(NamedTuple):
    seconds: float
    peak_mb: float
    output: str

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.peak_mb:,.0f} MB"

    @property
    def result(self) -> Any:
        """What the function of `measure_call` returned."""
        return ast.literal_eval(self.output.splitlines()[-1])


def measure(
    command: Sequence[object], environment: Mapping[str, str] | None = None, *, keep_output: bool = True
) -> Run:
    """Run a command once. The peak is that of its largest process."""
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen(
            [str(part) for part in command],
            stdout=output if keep_output else subprocess.DEVNULL,
            env={**os.environ, **(environment or {})},
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            sys.exit(f"{command} failed")
        output.seek(0)
        return Run(seconds, usage.ru_maxrss * 1024 / 1e6, output.read().strip())


def measure_python(code: str) -> Run:
    """Run Python code in a new process. It may hold the `repr` of paths, and import the benchmarks."""
    search_path = os.pathsep.join(filter(None, [str(Path(__file__).parent), os.environ.get("PYTHONPATH")]))
    return measure(
        [sys.executable, "-c", f"from pathlib import PosixPath; {code}"], {"PYTHONPATH": search_path}
    )


def measure_call(function: Callable[..., object], *arguments: object) -> Run:
    """Call a benchmark's function in a new process. Its arguments and result are literals or paths."""
    module, name = Path(inspect.getfile(function)).stem, function.__name__
    return measure_python(f"from {module} import {name}; print(repr({name}(*{arguments!r})))")


def measure_function(name: str, *arguments: object, **options: object) -> Run:
    """Call the function `odpipe.<name>` in a new process."""
    return measure_python(f"import odpipe; odpipe.{name}(*{arguments!r}, **{options!r})")


def measure_odpipe(*arguments: object, **options: object) -> Run:
    """Run the `odpipe` command. The keyword `mean_cost=9` is `--mean-cost 9`, and True is a flag."""
    words = list(arguments)
    for name, value in options.items():
        words += [f"--{name.replace('_', '-')}", *([] if value is True else [value])]
    return measure([BIN / "odpipe", *words])


def quickest(run: Callable[..., Run], *arguments: Any, **options: Any) -> Run:
    """The quickest of three runs, or a single run if that is long."""
    first = run(*arguments, **options)
    return min([first, *(run(*arguments, **options) for _ in range(2 * (first.seconds < REPEAT_BELOW_S)))])


def side_by_side(label: str, command: Run, in_python: Run | None, peer: Run | None = None) -> list[object]:
    """A row under `SIDE_BY_SIDE`. The ratio sets the command against the peer."""
    return [
        label,
        command,
        in_python or "",
        *([peer, f"{peer.seconds / command.seconds:.1f}"] if peer else []),
    ]


def both_interfaces(name: str, inputs: Sequence[object], output: Path, **options: object) -> tuple[Run, Run]:
    """A command, which writes `output`, and the function of the same name, which returns a DataFrame."""
    command = quickest(measure_odpipe, name, *inputs, "-o", output, **options)
    return command, quickest(measure_function, name, *inputs, **options)


def folder_parser(description: str) -> argparse.ArgumentParser:
    """The command line of a benchmark that keeps its files in FOLDER."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    return parser


def written(folder: Path, write_inputs: Callable[..., object], *arguments: object) -> Path:
    """`folder`, which `write_inputs(folder, *arguments)` has filled in this run or in an earlier one."""
    done = folder / ".written"
    if not done.exists():
        folder.mkdir(parents=True, exist_ok=True)
        measure_call(write_inputs, folder, *arguments)
        done.touch()
    return folder
