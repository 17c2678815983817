"""`odpipe.score`: the benchmark's metrics for a user's own two flow tables."""

import logging

import numpy as np
import pandas as pd

from odpipe.area import Floats, Integers
from odpipe.errors import InputError
from odpipe.io.flows import EXTERNAL, Columns, FlowSource, FlowTable, read_flows, require_columns
from odpipe.io.ids import distinct_zones, match_ids
from odpipe.io.numbering import is_external
from odpipe.metrics import Cells, score_cells, score_matrices
from odpipe.tables.split import MIN_ZONES

log = logging.getLogger(__name__)


def score(
    truth: FlowSource | Floats,
    prediction: FlowSource | Floats,
    *,
    diagonal: bool = True,
    columns: Columns = None,
) -> dict[str, float]:
    """CPC, RMSE, NRMSE and the three JSDs, under the keys of `table.csv`.

    Takes two flow tables (DataFrames or files, long or square) or two square arrays. The zones of tables are
    all ids in either, and an absent pair is 0. With `diagonal=False`, flows inside a zone are zeroed in both.
    `columns` names the origin, the destination and the flow, in whichever table has such columns.
    """
    if isinstance(truth, np.ndarray | list) and isinstance(prediction, np.ndarray | list):
        return score_matrices(*_matrices(truth, prediction), diagonal=diagonal)
    tables = [
        read_flows(source, name, columns=columns, or_usual=True, zeros=False)
        for source, name in ((truth, "The truth"), (prediction, "The prediction"))
    ]
    require_columns(columns, *tables)
    cells = _align(*tables)
    _warn_of_pooled_areas(cells, diagonal=diagonal)
    return score_cells(cells, diagonal=diagonal)


def _warn_of_pooled_areas(cells: Cells, *, diagonal: bool) -> None:
    """Counties that were joined into one table get one score, in which the large ones count most."""
    flowing = (cells.truth > 0) | (cells.prediction > 0)
    area = _separate_areas(cells.origin[flowing], cells.destination[flowing], cells.zone_count)
    large_enough = np.bincount(area) >= MIN_ZONES
    if large_enough.sum() < 2:
        return
    counted = flowing & (diagonal | (cells.origin != cells.destination))
    truth, prediction = cells.truth[counted], cells.prediction[counted]
    common, total = (
        np.bincount(area[cells.origin[counted]], flows, len(large_enough))[large_enough]
        for flows in (np.minimum(truth, prediction), truth + prediction)
    )
    log.warning(
        "The zones form %d areas with no flow between them, and these scores pool them. The benchmark "
        "takes the mean over areas, which is a CPC of %.4f here. `odpipe score FOLDER` follows its rule.",
        *(large_enough.sum(), np.mean(2 * common / total)),
    )


def _separate_areas(origin: Integers, destination: Integers, size: int) -> Integers:
    """A number for each zone, which it shares with those that it is linked to, directly or not."""
    # Most tables have a zone that draws from nearly all others, which leaves too few for a second area.
    if len(origin) and np.bincount(destination).max() > size - MIN_ZONES:
        return np.zeros(size, dtype=np.int32)
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(origin), dtype=bool), (origin, destination)), shape=(size, size))
    area: Integers = connected_components(links, directed=False)[1]
    return area


def _matrices(truth: object, prediction: object) -> tuple[Floats, Floats]:
    try:
        first, second = np.asarray(truth, dtype=np.float64), np.asarray(prediction, dtype=np.float64)
    except TypeError, ValueError:
        raise InputError("Give two square matrices of numbers, or two flow tables.") from None
    if first.shape != second.shape or first.ndim != 2 or not 0 < first.shape[0] == first.shape[1]:
        raise InputError(f"Give two square matrices of one size, not {first.shape} and {second.shape}.")
    for name, matrix in (("truth", first), ("prediction", second)):
        if not (np.isfinite(matrix).all() and matrix.min() >= 0):
            raise InputError(f"The {name} holds negative or non-finite flows.")
    return first, second


def _align(truth: FlowTable, prediction: FlowTable) -> Cells:
    """The pairs of either table; memory follows the rows, not the square of the zones."""
    if not len(truth.origin.categories):
        raise InputError(f"{truth.source.name} has no rows, so there is nothing to compare with.")
    zones, places = _common_zones(truth, prediction)
    _compare_zones((truth, prediction), zones, places)
    size = len(zones)
    first, second = (
        _cell_numbers(table, ends, size) for table, ends in zip((truth, prediction), places, strict=True)
    )
    # Tables that list most pairs need no hashing to be joined.
    if size**2 <= len(first) + len(second):
        origin, destination = np.indices((size, size), dtype=np.int32).reshape(2, -1)
    else:
        cell, pairs = pd.factorize(np.concatenate([first, second]))
        first, second = np.split(cell, [len(first)])
        origin, destination = np.divmod(pairs, size)
    true_flow, predicted_flow = (
        np.asarray(np.bincount(cells, table.flow, len(origin)), dtype=np.float64)
        for cells, table in ((first, truth), (second, prediction))
    )
    return Cells(size, origin, destination, true_flow, predicted_flow)


def _common_zones(*tables: FlowTable) -> tuple[pd.Index, list[list[Integers]]]:
    """The zones of both tables and, for each table, where its origins and its destinations stand in them.

    `external:25005` becomes `external:25` or `external` if the other table has only that coarser zone.
    """
    ends = [[table.origin.categories, table.destination.categories] for table in tables]
    zones = distinct_zones(ids for pair in ends for ids in pair)
    outside = [{zone for ids in pair for zone in _externals(ids) if zone in zones} for pair in ends]
    target = np.arange(len(zones))
    for own, other in (outside, outside[::-1]):
        for zone in own - other:
            if coarser := [wider for wider in other - own if zone.startswith(wider)]:
                target[zones.get_loc(zone)] = zones.get_loc(max(coarser, key=len))
    kept, target = np.unique(target, return_inverse=True)
    return zones[kept], [[target[match_ids(ids, zones)] for ids in pair] for pair in ends]


def _externals(ids: pd.Index) -> list[str]:
    return list(filter(is_external, ids[ids.str.startswith(EXTERNAL)]))


def _cell_numbers(table: FlowTable, places: list[Integers], size: int) -> Integers:
    cell: Integers = (places[0] * size)[table.origin.codes]
    cell += places[1].astype(np.int32)[table.destination.codes]
    return cell


def _compare_zones(
    tables: tuple[FlowTable, FlowTable], zones: pd.Index, places: list[list[Integers]]
) -> None:
    """Refuse tables about different places, whose score would be 0, and tell of zones that only one has."""
    truth, prediction = tables
    present = [np.isin(np.arange(len(zones)), np.concatenate(ends)) for ends in places]
    shared = present[0] & present[1]
    if present[1].any() and all(map(is_external, zones[shared])):
        raise InputError(
            f"{truth.source.name} and {prediction.source.name} share no zone: the first has ids such as "
            f"{truth.zones[0]!r}, and the second such as {prediction.zones[0]!r}. Give flows between the "
            "same zones, with their ids written alike."
        )
    for table, (origins, destinations), own in zip(tables, places, present, strict=True):
        if len(alone := zones[own & ~shared]):
            outside = ~(shared[origins][table.origin.codes] & shared[destinations][table.destination.codes])
            share = table.flow.sum(where=outside) / (table.flow.sum() or 1)
            counted = f"{len(alone):,} zones, such as" if len(alone) > 1 else "1 zone,"
            log.warning(
                "Only %s has %s %r, with %s of its flow. The other side counts as 0 there.",
                *(table.source.name, counted, alone[0], f"{share:.1%}"),
            )
