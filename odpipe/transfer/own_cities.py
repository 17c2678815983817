"""CE-OFP on a user's own two cities."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd

from odpipe.area import Area
from odpipe.compute.runtime import Runtime
from odpipe.errors import InputError
from odpipe.geometry import distances_m
from odpipe.io.flows import FlowSource, read_flows
from odpipe.io.locations import LAT_NAMES, LON_NAMES
from odpipe.io.read_table import read_table
from odpipe.io.sources import TableSource
from odpipe.io.table import UserTable, header_key
from odpipe.io.zones import zone_rows
from odpipe.transfer.cities import MIN_SOURCE_ZONES, City, Known, Source, Task
from odpipe.transfer.config import TransferConfig
from odpipe.transfer.methods.context import MethodContext
from odpipe.transfer.methods.registry import predict

log = logging.getLogger(__name__)

MAX_ZONES = 5000
MAX_FEATURES = 300


def transfer_flows(
    source_zones: TableSource,
    source_flows: FlowSource,
    target_zones: TableSource,
    target_flows: FlowSource | None = None,
    *,
    source_complete: bool = True,
    config: TransferConfig | None = None,
    seed: int = 0,
    device: str = "cpu",
) -> pd.DataFrame:
    """Estimate the flow of every pair of the target's zones, as `origin`, `destination` and `flow`.

    Each table is a DataFrame, or a file as `odpipe generate` reads them.

    Args:
        source_zones: `zone`, `lon`, `lat`, and any numeric features.
        source_flows: `origin`, `destination`, `flow`.
        target_zones: `zone`, `lon`, `lat`, and some of the source's features. The others are inferred.
        target_flows: The flows that are known, which the result keeps. A pair that is not listed is unknown.
        source_complete: Whether a pair that `source_flows` does not list is 0, rather than unknown.
    """
    task = read_task(source_zones, source_flows, target_zones, target_flows, source_complete=source_complete)
    flows = predict(MethodContext(task, config or TransferConfig(), seed, Runtime(device)), "ce_ofp")
    flows[task.target.known[:2]] = task.target.known.flow
    return replace(task.target.area, flows=flows).flow_table()


def read_task(
    source_zones: TableSource,
    source_flows: FlowSource,
    target_zones: TableSource,
    target_flows: FlowSource | None,
    *,
    source_complete: bool,
) -> Task:
    """Read and check the tables that `transfer_flows` describes."""
    rich, scarce = _open(source_zones, "source_zones"), _open(target_zones, "target_zones")
    features = _feature_names(rich)
    if not 2 <= len(features) <= MAX_FEATURES:
        raise InputError(f"{rich.name} has {len(features)} feature columns. Give it 2 to {MAX_FEATURES}.")
    if extra := sorted(set(_feature_names(scarce)) - set(features)):
        log.warning("Ignoring the columns of %s that %s lacks: %s", scarce.name, rich.name, ", ".join(extra))
    part, target = _city(rich, features, MIN_SOURCE_ZONES), _city(scarce, features, 2)
    known = _known(source_flows, "source_flows", part.area, rich.name)
    if not known.flow.any():
        raise InputError("source_flows has no flow above 0. Choose a source city whose flows are known.")
    if source_complete:
        matrix = np.zeros((len(part), len(part)))
        matrix[known[:2]] = known.flow
        known = Known.of(matrix)
    if target_flows is not None:
        target = replace(target, known=_known(target_flows, "target_flows", target.area, scarce.name))
    task = Task(Source([replace(part, known=known)]), target)
    if task.hidden.all():
        raise InputError(
            f"{scarce.name} has none of the features that vary in {rich.name}. "
            "Give it at least one, under the same column name."
        )
    return task


def _open(source: TableSource, name: str) -> UserTable:
    table = read_table(source, ("zone", *LON_NAMES, *LAT_NAMES), name, key="zone", max_zones=MAX_ZONES)
    lon, lat = table.first_of(LON_NAMES) or "lon", table.first_of(LAT_NAMES) or "lat"
    return replace(table, aliases={"lon": lon, "lat": lat}, degrees=(lon, lat))


def _feature_names(table: UserTable) -> list[str]:
    """Sorted, so that the order of the columns changes nothing. A column without a name is a saved index."""
    return sorted(set(map(header_key, table.frame.columns)) - {"zone", *table.degrees, "geometry", ""})


def _city(table: UserTable, features: list[str], fewest: int) -> City:
    table, ids = zone_rows(table, "zone")
    if not fewest <= len(ids) <= MAX_ZONES:
        raise InputError(f"{table.name} has {len(ids):,} zones. Give it {fewest} to {MAX_ZONES:,}.")
    order, lon, lat = np.argsort(ids), *(table.numbers(axis, unit="degrees") for axis in ("lon", "lat"))
    table.refuse("lon", np.abs(lon) > 360, "is not a longitude; give degrees on WGS 84")
    table.refuse("lat", np.abs(lat) > 90, "is not a latitude; give degrees on WGS 84")
    unknown = np.full(len(ids), np.nan)
    columns = [
        unknown if table.find(name) is None else table.numbers(name, allow_empty=True) for name in features
    ]
    lon, lat, values = lon[order], lat[order], np.column_stack(columns)[order]
    apart = np.zeros((len(ids), len(ids)), dtype=bool)
    return City.of(
        Area(table.name, tuple(ids[order]), lon, lat, unknown, values, distances_m(lon, lat), apart)
    )


def _known(source: FlowSource, name: str, area: Area, zones_name: str) -> Known:
    table = read_flows(source, name)
    origin, destination = table.locate(area.zones, zones_name)
    return Known(origin, destination, table.flow).take(np.lexsort([destination, origin]))
