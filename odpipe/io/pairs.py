"""Tables with a value for each pair of zones, whether long, square or OMX, under any tool's column names."""

import csv
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from odpipe.errors import InputError
from odpipe.io.ends import USUAL_ENDS, find_ends
from odpipe.io.numbers import is_number
from odpipe.io.read_omx import open_omx
from odpipe.io.read_table import has_part, read_table
from odpipe.io.sources import OMX_SUFFIXES, TableSource, split_source
from odpipe.io.squares import unpivot
from odpipe.io.table import UserTable, header_key

type Columns = str | Sequence[str] | None


class Values(NamedTuple):
    """What the value of a pair is.

    Attributes:
        names: Its usual names. The first is odpipe's own, and wins over the others.
        needed: Whether a table must have it.
        any_name: Whether the only other column serves, whatever its name.
    """

    names: tuple[str, ...]
    needed: bool = True
    any_name: bool = False


class Naming(NamedTuple):
    """Whether a file has the names that `--columns` gave, and a clause for messages on those that it has."""

    matched: bool
    contents: str


class Pairs(NamedTuple):
    """`table` knows its columns as `origin`, `destination` and `flow`."""

    table: UserTable
    naming: Naming


def read_pairs(
    source: TableSource,
    name: str,
    values: Values,
    columns: Columns = None,
    *,
    or_usual: bool = False,
    zeros: bool = True,
    further: bool = False,
) -> Pairs:
    """Read `FILE[:NAME]`, where the name is a matrix, a sheet, a layer, or else the column of values.

    The keywords are those of `read_flows`.
    """
    chosen, part = parse_columns(columns), None
    if not isinstance(source, pd.DataFrame):
        path, part = split_source(source, name)
        if path.suffix.lower() in OMX_SUFFIXES:
            with open_omx(path) as omx:
                naming = Naming(omx.has(chosen), omx.contents())
                third = chosen[2] if len(chosen) == 3 and (naming.matched or not or_usual) else None
                matrix = omx.choose(part or third, values.names[0])
                others = [other for other in omx.matrices if further and other != matrix]
                return Pairs(omx.cells([matrix, *others], chosen[:2], zeros), naming)
        source, part = (source, None) if part and has_part(path, part) else (path, part)
    ends = [*chosen[:2], *(end for pair in USUAL_ENDS for end in pair)]
    table = read_table(source, [*ends, *chosen, *values.names], name, repeated=ends)
    named = bool(chosen) and (not or_usual or all(table.find(column) is not None for column in chosen))
    naming = Naming(named, table.contents())
    option = f"--columns ORIGIN,DESTINATION,{values.names[0].upper()}"
    # The matrix comes first, since its zones may be called I and J. A long table is not worth the look.
    wide = len(table.frame) <= 2 * table.frame.shape[1] or not find_ends(table.frame.columns)
    if not named and wide and (cells := unpivot(table, zeros)):
        if part:
            raise InputError(f"{table.name} is one square matrix, and has no part {part!r}. Leave it out.")
        return Pairs(cells, naming)
    if not (found := chosen if named else _usual_ends(table, option)):
        lacking = next((name for name in (*chosen, "origin") if table.find(name) is None), "destination")
        raise InputError(
            f"{table.lacks(lacking)} Name them with {option}. "
            "A square matrix needs the same ids in its header and its first column."
        )
    value = part or (found[2] if len(found) == 3 else _usual_value(table, found, values))
    aliases = {"origin": found[0], "destination": found[1], **({"flow": value} if value else {})}
    for column in aliases.values():
        table.column(column, option)
    return Pairs(replace(table, aliases=aliases).without_totals("origin", "destination"), naming)


def parse_columns(columns: Columns) -> tuple[str, ...]:
    """The names of the origin, the destination and perhaps the value."""
    if columns is None:
        return ()
    given = next(csv.reader([columns], skipinitialspace=True)) if isinstance(columns, str) else columns
    names = tuple(str(name).strip() for name in given)
    if len(names) not in (2, 3) or not all(names):
        raise InputError(f"--columns is {columns!r}. Give the names as ORIGIN,DESTINATION,FLOW.")
    return names


def other_columns(table: UserTable, used: Sequence[str]) -> list[str]:
    """The named columns beside those in use. pandas calls a saved index `Unnamed: 0`."""
    skipped = {"", "unnamed:_0", "__index_level_0__", "geometry", *map(header_key, used)}
    return [str(header) for header in table.frame.columns if header_key(header) not in skipped]


def _usual_ends(table: UserTable, option: str) -> tuple[str, ...]:
    found = find_ends(table.frame.columns)
    if len(found) > 1 and found[0] != USUAL_ENDS[0]:
        raise InputError(
            f"{table.name} has the columns {' and '.join(map(repr, found[0]))}, and also "
            f"{' and '.join(map(repr, found[1]))}. Choose with {option}."
        )
    return found[0] if found else ()


def _usual_value(table: UserTable, ends: Sequence[str], values: Values) -> str | None:
    others = other_columns(table, ends)
    found = [name for name in values.names if name in map(header_key, others)]
    if values.any_name and not found:
        found = [column for column in others if holds_numbers(table, column)]
    if len(found) > 1 and found[0] != values.names[0]:
        raise InputError(
            f"{table.name} has the columns {', '.join(map(repr, found))}. "
            f"Choose one, as in '{table.name}:{found[0]}'."
        )
    if not found and values.any_name:
        raise InputError(f"{table.lacks(values.names[0])} Add a column of numbers.")
    return found[0] if found else values.names[0] if values.needed else None


def holds_numbers(table: UserTable, column: str) -> bool:
    """Whether a column starts with numbers, as opposed to names or dates."""
    values = table.column(column)
    return pd.api.types.is_float_dtype(values) or any(map(is_number, values.iloc[:100]))
