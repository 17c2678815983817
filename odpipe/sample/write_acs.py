"""ACS cells, written in both layouts of the Summary File."""

import math
from collections.abc import Mapping, Sequence

from odpipe.area import Floats
from odpipe.sources.acs_formulas import TABLES
from odpipe.sources.acs_summary import GEOGRAPHY_ID, GEOGRAPHY_LEVEL, GEOGRAPHY_RECORD, TRACT_LEVEL

_FIRST_POSITION = 7
_TABLES_PER_SEQUENCE = 2


def _size(table: str) -> int:
    return int(TABLES[table][-1][-3:])


SEQUENCES = {
    number: list(TABLES)[start : start + _TABLES_PER_SEQUENCE]
    for number, start in enumerate(range(0, len(TABLES), _TABLES_PER_SEQUENCE), 1)
}


def lookup_text() -> str:
    """The national lookup, which says in which sequence and column each table starts."""
    lines = ["File ID,Table ID,Sequence Number,Line Number,Start Position,Total Cells in Table"]
    for number, tables in SEQUENCES.items():
        position = _FIRST_POSITION
        for table in tables:
            lines.append(f"ACSSF,{table},{number:04d},,{position},{_size(table)} CELLS")
            position += _size(table)
    return "\n".join(lines) + "\n"


def geography_text(postal: str, tracts: Sequence[str]) -> str:
    """A state's geography file, which gives each tract its record number."""
    lines = []
    for record, tract in enumerate(tracts, 1):
        known = {0: "ACSSF", 1: postal, GEOGRAPHY_LEVEL: TRACT_LEVEL, GEOGRAPHY_RECORD: f"{record:07d}"}
        known[GEOGRAPHY_ID] = f"14000US{tract}"
        lines.append(",".join(known.get(column, "") for column in range(53)))
    return "\n".join(lines) + "\n"


def sequence_text(postal: str, year: int, number: int, cells: Mapping[str, Floats]) -> str:
    """The estimates of the sequence `number`, with a line for each record of the geography file."""
    names = [f"{table}_{line:03d}" for table in SEQUENCES[number] for line in range(1, _size(table) + 1)]
    rows = enumerate(_rows(names, cells, "."), 1)
    start = f"ACSSF,{year}e5,{postal.lower()},000,{number:04d}"
    return "".join(f"{start},{record:07d},{','.join(row)}\n" for record, row in rows)


def table_header(table: str) -> str:
    """The first line of a table's file, in the layout from 2021."""
    return "|".join(["GEO_ID", *(cell.replace("_", "_E") for cell in TABLES[table])]) + "\n"


def table_text(table: str, tracts: Sequence[str], cells: Mapping[str, Floats]) -> str:
    """The lines of `tracts` in a table's file, in the layout from 2021."""
    rows = zip(tracts, _rows(TABLES[table], cells, "-666666666"), strict=True)
    return "".join(f"1400000US{tract}|{'|'.join(row)}\n" for tract, row in rows)


def _rows(names: Sequence[str], cells: Mapping[str, Floats], unknown: str) -> list[tuple[str, ...]]:
    unused = ["0"] * len(next(iter(cells.values())))
    columns = [
        [unknown if math.isnan(value) else f"{value:.10g}" for value in cells[name].tolist()]
        if name in cells
        else unused
        for name in names
    ]
    return list(zip(*columns, strict=True))
