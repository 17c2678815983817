"""Skims: the time, distance or cost of travel between each pair of zones."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from odpipe.area import Floats, Integers
from odpipe.errors import InputError
from odpipe.io.flows import read_ends, refuse_repeats
from odpipe.io.ids import match_ids
from odpipe.io.pairs import Columns, Naming, Values, parse_columns, read_pairs
from odpipe.io.read_omx import Omx, open_omx
from odpipe.io.sources import OMX_SUFFIXES, TableSource, split_source
from odpipe.io.squares import CellTable

_COSTS = Values(("cost",), any_name=True)
_NEGATIVE = "is negative; a cost is 0 or more, and inf where there is no route"


class Skim(NamedTuple):
    """`costs` are (N, N) float32 in the file's own unit, row = from. They need not be symmetric."""

    costs: Floats
    naming: Naming


def read_skim(
    source: TableSource, zones: Sequence[str], name: str = "The costs", *, columns: Columns = None
) -> Skim:
    """Read the costs between `zones`, in their order.

    `source` is a DataFrame or `FILE[:NAME]`, where the name is a matrix, a sheet or a column. A pair is inf
    where the file says so, and NaN where it gives nothing. The file's other zones are ignored.
    `columns` name the origin, the destination and perhaps the cost, if the file has them all.
    """
    chosen = parse_columns(columns)
    costs = np.full((len(zones), len(zones)), np.nan, dtype=np.float32)
    if not isinstance(source, pd.DataFrame):
        path, matrix = split_source(source, name)
        if path.suffix.lower() in OMX_SUFFIXES:
            with open_omx(path) as omx:
                naming = Naming(omx.has(chosen), omx.contents())
                matrix = omx.choose(matrix or (chosen[2] if naming.matched and len(chosen) == 3 else None))
                return Skim(_from_omx(omx, matrix, chosen[:2], zones, costs), naming)
    table, naming = read_pairs(source, name, _COSTS, columns, or_usual=True)
    ids = read_ends(table)
    refuse_repeats(table, *ids, "keep one cost for each pair")
    values = table.floats("flow")
    places = [match_ids(end.categories, zones) for end in ids]
    # A list may leave out the pairs without a route, but a matrix has a row and a column for each zone.
    for listed in places if isinstance(table, CellTable) else [np.concatenate(places)]:
        _refuse_missing_zones(table.name, zones, listed, ids[0].categories)
    origin, destination = (place[end.codes] for place, end in zip(places, ids, strict=True))
    inside = (origin >= 0) & (destination >= 0)
    table.refuse("flow", inside & (values < 0), _NEGATIVE)
    costs[origin[inside], destination[inside]] = values[inside]
    return Skim(costs, naming)


def _from_omx(omx: Omx, matrix: str, lookups: Sequence[str], zones: Sequence[str], costs: Floats) -> Floats:
    """Copied by blocks, since a table of all pairs would take four times the memory."""
    ends = omx.ends(matrix, lookups)
    places, across = (match_ids(ids, zones) for ids in ends)
    for ids, listed in zip(ends, (places, across), strict=True):
        _refuse_missing_zones(str(omx.path), zones, listed, ids.categories)
    columns = np.argsort(across)[-len(zones) :]
    for rows, block in omx.blocks(matrix):
        inside = places[rows] >= 0
        # Some programs write the largest double where there is no route, which becomes inf.
        with np.errstate(over="ignore"):
            costs[places[rows][inside]] = block[inside][:, columns]
    if (costs < 0).any():
        origin, destination = np.argwhere(costs < 0)[0].tolist()
        place = f"{omx.path}:{matrix}, from {zones[origin]!r} to {zones[destination]!r}"
        raise InputError(f"{place}: {costs[origin, destination]:g} {_NEGATIVE}.")
    return costs


def _refuse_missing_zones(name: str, zones: Sequence[str], places: Integers, ids: pd.Index) -> None:
    if len(missing := np.setdiff1d(np.arange(len(zones)), places)):
        others = f" ({len(missing):,} zones in all)" if len(missing) > 1 else ""
        example = f"Its ids look like {ids[0]!r}" if len(ids) else "It has no rows"
        raise InputError(f"{name} has no costs for the zone {zones[missing[0]]!r}{others}. {example}.")
