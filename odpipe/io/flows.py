"""Users' flow tables: `origin`, `destination`, `flow`."""

import os
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from odpipe.area import Floats, Integers
from odpipe.errors import InputError
from odpipe.io.read_table import read_table, unreadable
from odpipe.io.table import UserTable

COLUMNS = ("origin", "destination", "flow")
# The zone that stands for all that lies outside an area.
EXTERNAL = "external"
_OTHER_FORMATS = (".omx", ".gpkg", ".geojson", ".shp", ".xlsx", ".xls", ".ods")

FlowSource: TypeAlias = pd.DataFrame | str | os.PathLike[str]


class FlowTable(NamedTuple):
    """Distinct pairs with their flows. `source` is there for messages about its rows."""

    origin: pd.Categorical
    destination: pd.Categorical
    flow: Floats
    source: UserTable

    @property
    def zones(self) -> pd.Index:
        return self.origin.categories.union(self.destination.categories)

    def positions(self, zones: pd.Index) -> tuple[Integers, Integers]:
        """Where each row's origin and destination stand in `zones`; -1 where they do not."""
        origin, destination = (zones.get_indexer(end.categories)[end.codes] for end in self[:2])
        return origin, destination


def read_flows(source: FlowSource, name: str) -> FlowTable:
    """Read a CSV or Parquet file, or check a DataFrame, which messages call `name`."""
    if isinstance(source, pd.DataFrame):
        table = UserTable(source.dropna(how="all"), name)
    elif isinstance(source, str | os.PathLike):
        if (path := Path(source)).suffix.lower() in _OTHER_FORMATS:
            unreadable(
                path, f"flows are read from CSV or Parquet, not {path.suffix}. Save or generate them as such"
            )
        table = read_table(path, COLUMNS, repeated=COLUMNS[:2])
    else:
        raise InputError(f"{name} must be a DataFrame or a path, not {type(source).__name__}.")
    origin, destination, flow = table.ids("origin"), table.ids("destination"), table.counts("flow")
    pair = origin.codes.astype(np.int64) * len(destination.categories) + destination.codes
    # Sorting finds out whether there are repeats far sooner than hashing finds out where.
    if not np.diff(np.sort(pair)).all():
        problem = "repeats an earlier pair; add up the rows of each pair"
        table.refuse("destination", pd.Index(pair).duplicated(), problem)
    return FlowTable(origin, destination, flow, table)


def label_path(csv: Path) -> Path:
    """A CSV has no metadata, so the label of generated flows lies beside it."""
    return csv.with_name(f"{csv.name}.json")


def bare_id(zone: str) -> str:
    """What is left of an id that has been through a numeric column."""
    return zone.lstrip("0").removesuffix(".0")
