"""Run a benchmark, and write the tables that it prints into the manual.

    python scripts/write_tables.py benchmarks/lodes.py FOLDER

The arguments are those of `python`. A table replaces the one that stands under the same comment in the README
or in docs/. Nothing is written if the benchmark fails.
"""

import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).parents[1]
MARKED_TABLE = re.compile(r"^<!-- (\S+\.py: .+) -->\n(?:\|.*\n)*", re.MULTILINE)


def manual_pages() -> list[Path]:
    return [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def marked_tables(text: str) -> dict[str, str]:
    """Each table with its comment, by the script and the name in that comment."""
    return {match[1]: match[0] for match in MARKED_TABLE.finditer(text)}


def write_tables(output: str, pages: Sequence[Path]) -> list[Path]:
    """Put the tables of a benchmark's output in their places, and return the pages that hold them."""
    tables = marked_tables(output)
    texts = {page: page.read_text(encoding="utf-8") for page in pages}
    if not tables:
        raise LookupError("The benchmark printed no table.")
    if homeless := tables.keys() - marked_tables("".join(texts.values())).keys():
        raise LookupError(f"The manual has no comment that marks the place of {sorted(homeless)}.")
    holders = [page for page, text in texts.items() if tables.keys() & marked_tables(text).keys()]
    for page in holders:
        page.write_text(
            MARKED_TABLE.sub(lambda old: tables.get(old[1], old[0]), texts[page]), encoding="utf-8"
        )
    return holders


def main() -> None:
    if len(sys.argv) < 2 or sys.argv[1] in ("-h", "--help"):
        sys.exit(__doc__)
    lines = []
    with subprocess.Popen([sys.executable, *sys.argv[1:]], stdout=subprocess.PIPE, text=True) as benchmark:
        for line in benchmark.stdout or ():
            print(line, end="", flush=True)
            lines.append(line)
    if benchmark.returncode:
        sys.exit(benchmark.returncode)
    try:
        pages = write_tables("".join(lines), manual_pages())
    except LookupError as error:
        sys.exit(f"Error: {error}")
    print("Wrote", ", ".join(str(page.relative_to(ROOT)) for page in pages))


if __name__ == "__main__":
    main()
