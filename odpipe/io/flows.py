"""Users' flows and surveys: pairs of zones with a count."""

import logging
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd

from odpipe.area import Flags, Floats, Integers
from odpipe.errors import InputError
from odpipe.io.containers import FLOWS_LAYER
from odpipe.io.ends import EXTERNAL as EXTERNAL
from odpipe.io.ids import distinct_zones, match_ids
from odpipe.io.labels import Label, read_label
from odpipe.io.pairs import Columns as Columns
from odpipe.io.pairs import Naming, Values, holds_numbers, other_columns, parse_columns, read_pairs
from odpipe.io.sources import LAYER_SUFFIXES, TableSource, split_source, unreadable
from odpipe.io.squares import CellTable
from odpipe.io.table import UserTable, header_key

log = logging.getLogger(__name__)

type FlowSource = TableSource

_FLOWS = Values(
    (
        *("flow", "flows", "count", "volume", "trips", "demand", "commuters", "workers", "jobs", "value"),
        *("total", "all", "s000", "all_categories:_method_of_travel_to_work"),
    )
)
_WEIGHTS = Values(
    ("weight", "weights", "wt", "wgt", "person_weight", "expansion_factor", "flow", "count", "trips"), False
)
_WEIGHT_STEMS = "(?i)weight|wgh?t|^wt|wt$|expan|expf|factor|faktor|gew|poids|peso|pond"
# Columns of numbers that are no flows: LODES has the first.
_NOT_VALUES = ("createdate", "year", "fid", "id")
# What a file holds if its label lists no columns, like the labels of the first release.
_FIRST_RELEASE_COLUMNS = ("flow", "low", "high")


class PairFile(Protocol):
    """Flows, a survey or a skim, once read."""

    @property
    def naming(self) -> Naming: ...


class FlowTable(NamedTuple):
    """Pairs with their flows.

    Attributes:
        source: For messages about rows. It knows its columns as `origin`, `destination` and `flow`.
        naming: Whether the columns are those that the user named.
        further: The file's other columns of numbers, if they were asked for. An empty cell is NaN.
        path: The file that may have a label.
    """

    origin: pd.Categorical
    destination: pd.Categorical
    flow: Floats
    source: UserTable
    naming: Naming
    further: Mapping[str, Floats] = {}
    path: Path | None = None

    @property
    def zones(self) -> pd.Index:
        """The sorted ids of either end. Spellings of one id count once."""
        return distinct_zones([self.origin.categories, self.destination.categories])

    @property
    def label(self) -> Label:
        """What odpipe said of these flows when it wrote them; empty for any other file."""
        label = read_label(self.path) if self.path else {}
        # Users add their own matrices and columns to a file that odpipe wrote.
        column = header_key(self.source.aliases.get("flow", "flow"))
        return label if column in label.get("columns", _FIRST_RELEASE_COLUMNS) else {}

    def take(self, rows: Flags) -> FlowTable:
        """The table with only those rows."""
        if rows.all():
            return self
        return self._replace(
            origin=self.origin[rows],
            destination=self.destination[rows],
            flow=self.flow[rows],
            source=self.source.take(rows),
            further={name: values[rows] for name, values in self.further.items()},
        )

    def positions(self, zones: Collection[str]) -> tuple[Integers, Integers]:
        """Where each row's origin and destination stand in `zones`; -1 where they do not."""
        origin, destination = (
            match_ids(end.categories, zones)[end.codes] for end in (self.origin, self.destination)
        )
        return origin, destination

    def locate(self, zones: Collection[str], zones_name: str) -> tuple[Integers, Integers]:
        """`positions`, where an id that is not among `zones` is an error."""
        ends = self.positions(zones)
        example = next(iter(zones))
        problem = f"is not a zone of {zones_name}, whose ids look like {example!r}; correct or remove it"
        for column, positions in zip(("origin", "destination"), ends, strict=True):
            self.source.refuse(column, positions < 0, problem)
        return ends


def read_flows(
    source: FlowSource,
    name: str,
    *,
    columns: Columns = None,
    or_usual: bool = False,
    zeros: bool = True,
    further: bool = False,
) -> FlowTable:
    """Read `FILE[:NAME]`, or check a DataFrame, which messages call `name`. The pairs are distinct.

    Args:
        columns: The names of the origin, the destination and the flow, if they are not usual ones.
        or_usual: Read a table that lacks `columns` by its usual names. See `require_columns`.
        zeros: False leaves out the cells of a matrix that are 0, which saves memory.
        further: Read the other columns of numbers, or the other matrices, too.
    """
    table, naming = read_pairs(source, name, _FLOWS, columns, or_usual=or_usual, zeros=zeros, further=further)
    flow = table.counts("flow")
    origin, destination = read_ends(table)
    refuse_repeats(table, origin, destination, "add up the rows of each pair")
    path = _labelled_file(source, name)
    flows = FlowTable(origin, destination, flow, table, naming, _further(table) if further else {}, path)
    if path and path.suffix.lower() in LAYER_SUFFIXES and flows.label.keys() & {"omitted", "undrawn"}:
        unreadable(path, "its lines are only some of the pairs. Give the flows as Parquet, CSV or OMX")
    return flows


def read_survey(
    source: FlowSource, name: str, *, columns: Columns = None, or_usual: bool = False
) -> FlowTable:
    """A row for each respondent, so pairs repeat. The flow is the respondent's weight, or else 1."""
    table, naming = read_pairs(source, name, _WEIGHTS, columns, or_usual=or_usual, zeros=False)
    origin, destination = read_ends(table)
    if table.find("flow") is not None:
        return FlowTable(origin, destination, table.counts("flow"), table, naming)
    ends = ",".join(table.aliases[end] for end in ("origin", "destination"))
    alike = [name for name in other_columns(table, ()) if re.search(_WEIGHT_STEMS, name)]
    if alike and not naming.matched:
        raise InputError(
            f"{table.name} has the column {alike[0]!r}, which may hold weights. Give --columns "
            f"{ends},{alike[0]} to use it, or --columns {ends} to count each row once."
        )
    return FlowTable(origin, destination, np.ones(len(origin)), table, naming)


def require_columns(columns: Columns, *files: PairFile) -> None:
    """Refuse a `--columns` that fits none of a command's files: it serves them all, so it is mistyped."""
    if (names := parse_columns(columns)) and not any(file.naming.matched for file in files):
        if not files:
            raise InputError(
                "--columns names the columns of a file of flows or costs, and there is none. Leave it out."
            )
        contents = ". ".join(dict.fromkeys(file.naming.contents for file in files))
        raise InputError(
            f"--columns names {', '.join(map(repr, names))}, but no file has them all. {contents}."
        )


def read_ends(table: UserTable) -> tuple[pd.Categorical, pd.Categorical]:
    """The ids of origins and destinations. A matrix has zones even where it has no cells."""
    if isinstance(table, CellTable):
        return table.column("origin").array, table.column("destination").array
    return table.ids("origin"), table.ids("destination")


def refuse_repeats(
    table: UserTable, origin: pd.Categorical, destination: pd.Categorical, remedy: str
) -> None:
    """Raise about the first row whose pair came before. `remedy` ends the message."""
    width = len(destination.categories)
    pair = origin.codes.astype(np.int32 if len(origin.categories) * width < 2**31 else np.int64)
    pair *= width
    pair += destination.codes
    # Sorting finds out whether there are repeats far sooner than hashing finds out where.
    if not ((pair[1:] > pair[:-1]).all() or np.diff(np.sort(pair)).all()):
        table.refuse("destination", pd.Index(pair).duplicated(), f"repeats an earlier pair; {remedy}")


def _labelled_file(source: FlowSource, name: str) -> Path | None:
    """The file whose label may be about these flows. A user's own layer in it has none."""
    if isinstance(source, pd.DataFrame):
        return None
    path, part = split_source(source, name)
    return None if path.suffix.lower() in LAYER_SUFFIXES and part not in (None, FLOWS_LAYER) else path


def _further(table: UserTable) -> dict[str, Floats]:
    used = [table.aliases.get(column, column) for column in ("origin", "destination", "flow")]
    # The table's own column `flow` is a further one if the user chose another.
    plain = UserTable(table.frame, table.name, table.delimiter)
    further = {}
    for name in other_columns(table, [*used, *_NOT_VALUES]):
        if holds_numbers(plain, name):
            try:
                further[name] = plain.numbers(name, allow_empty=True)
            except InputError as error:
                log.warning("%s The column is left out.", error)
    return further
