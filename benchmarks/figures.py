"""Print a table of figures in the form that `scripts/write_tables.py` copies into the manual."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path


def print_table(name: str, header: Sequence[str], rows: Iterable[Sequence[object]], labels: int = 1) -> None:
    """The first `labels` columns are text. The others are figures, and are aligned to the right.

    The comment above the table names the running script, and marks the table's place in the manual.
    """
    script = Path(sys.argv[0]).resolve()
    rule = "|" + "---|" * labels + "--:|" * (len(header) - labels)
    # Rows may be measured as they are drawn, and what that prints must not split the table.
    body = [_line(row, len(header)) for row in rows]
    marker = f"<!-- {script.parent.name}/{script.name}: {name} -->"
    print(marker, _line(header, len(header)), rule, *body, "", sep="\n", flush=True)


def _line(cells: Sequence[object], width: int) -> str:
    return "| " + " | ".join(map(str, [*cells, *[""] * (width - len(cells))])) + " |"
