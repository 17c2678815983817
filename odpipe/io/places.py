"""A user's folder of places: a subfolder each, with a file `zones.*` and a file `flows.*`.

An optional `places.csv` beside them has a row of facts for any of the places: `place`, and any of `group`,
`part`, `smallest_flow` and `counts`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd

from odpipe.area import Area, Counts, Floats
from odpipe.errors import InputError
from odpipe.io.attributes import with_attributes
from odpipe.io.flows import read_flows
from odpipe.io.ids import match_ids, spell_ids
from odpipe.io.read_table import read_table
from odpipe.io.table import UserTable
from odpipe.io.zones import read_zones

FACTS_FILE = "places.csv"

_CHOICES = {"part": ("train", "validation", "test"), "counts": get_args(Counts)}
# Files that lie beside a shapefile or a CSV under the same name.
_SIDECARS = (".dbf", ".shx", ".prj", ".cpg", ".qix", ".sbn", ".sbx", ".qmd", ".xml", ".csvt", ".csv.json")


@dataclass(frozen=True)
class Place:
    """A place's files and facts.

    Attributes:
        group: Places of one group overlap or are alike, so they stay on one side of a split.
        part: Its part of the split, or None to leave that to the hash of the group.
        smallest_flow, counts: As in `Area`.
    """

    name: str
    zones_file: Path
    flows_file: Path
    group: str
    part: str | None = None
    smallest_flow: float = 0
    counts: Counts = "people"


def place_names(folder: Path) -> list[str]:
    """The subfolders that are not hidden, sorted."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give one that has a subfolder for each place.")
    names = sorted(path.name for path in folder.iterdir() if path.is_dir() and not path.name.startswith("."))
    if not names:
        raise InputError(f"{folder} has no places. Give each a subfolder with its zones and its flows.")
    return names


def list_places(folder: Path, table: Path | None = None) -> list[Place]:
    """The places in `folder`, by name. `table` is a file of facts to read instead of its `places.csv`."""
    places = {
        name: Place(
            name, _file(folder / name, "zones"), _file(folder / name, "flows"), name.partition("-")[0]
        )
        for name in place_names(folder)
    }
    if table or (folder / FACTS_FILE).exists():
        facts = read_table(table or folder / FACTS_FILE, ("place", "group", "smallest_flow", *_CHOICES))
        for name, known in _facts(facts, list(places), folder).items():
            places[name] = replace(places[name], **known)
    return _with_parts_of_groups(list(places.values()))


def read_place(place: Place) -> Area:
    """The place with its flows. Its columns `workers` and `jobs` are read too; an empty cell is unknown."""
    zones = read_zones(place.zones_file, options=())
    area, _ = with_attributes(zones, zones.table.counts("population", allow_empty=True))
    listed = read_flows(place.flows_file, f"The flows of {place.name}", zeros=False)
    origin, destination = listed.locate(zones.ids, str(place.zones_file))
    flows = np.zeros((len(area), len(area)), dtype=np.float32)
    flows[origin, destination] = listed.flow
    return replace(
        area,
        id=place.name,
        flows=flows,
        workers=_optional(zones.table, "workers"),
        jobs=_optional(zones.table, "jobs"),
        smallest_flow=place.smallest_flow,
        counts=place.counts,
        group=place.group,
    )


def _optional(table: UserTable, column: str) -> Floats | None:
    return None if table.find(column) is None else table.counts(column, allow_empty=True)


def _file(folder: Path, stem: str) -> Path:
    found = [path for path in sorted(folder.glob(f"{stem}.*")) if not path.name.lower().endswith(_SIDECARS)]
    if len(found) != 1:
        problem = " and ".join(path.name for path in found) or f"no file such as {stem}.parquet or {stem}.csv"
        raise InputError(f"{folder} has {problem}. A place needs exactly one file of {stem}.")
    return found[0]


def _facts(table: UserTable, places: Sequence[str], folder: Path) -> dict[str, dict[str, Any]]:
    """For each listed place, the facts whose cells are not empty."""
    table = table.without_totals("place")
    ids = table.ids("place")
    positions = match_ids(ids.categories, places)[ids.codes]
    table.refuse("place", positions < 0, f"is not a subfolder of {folder}; correct it or delete the row")
    names = pd.Index(places)[positions]
    table.refuse("place", names.duplicated(), "repeats an earlier place; give each place one row")
    columns: dict[str, list[Any]] = {}
    for column in ("group", *_CHOICES):
        if table.find(column) is not None:
            text = spell_ids(table.column(column))
            if choices := _CHOICES.get(column):
                text = text.str.lower()
                table.refuse(column, ~text.isin(["", *choices]), f"is not one of {', '.join(choices)}")
            columns[column] = text.tolist()
    if (smallest := _optional(table, "smallest_flow")) is not None:
        columns["smallest_flow"] = np.nan_to_num(smallest).tolist()
    return {
        name: {column: values[row] for column, values in columns.items() if values[row]}
        for row, name in enumerate(names)
    }


def _with_parts_of_groups(places: Sequence[Place]) -> list[Place]:
    """A part that is given for one place holds for its whole group."""
    first: dict[str, Place] = {}
    for place in places:
        if place.part and (other := first.setdefault(place.group, place)).part != place.part:
            raise InputError(
                f"{other.name} is in the part {other.part} and {place.name} in {place.part}, but both are of "
                f"the group {place.group!r}. Give them one part, or different groups."
            )
    return [replace(place, part=first.get(place.group, place).part) for place in places]
