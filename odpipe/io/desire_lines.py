"""Flows as desire lines between the zones' centroids, for a GIS."""

import logging
from pathlib import Path

import geopandas as gpd
import numpy as np
import shapely

from odpipe.io.containers import FLOWS_LAYER
from odpipe.io.labels import Label
from odpipe.io.matrix import Flows, Rows
from odpipe.io.write_layer import write_layer

log = logging.getLogger(__name__)

MAX_LINES = 250_000
# A flow inside a zone is a line 20 cm long: GIS programs reject lines of no length.
_STUB_DEGREES = 1e-6


def write_desire_lines(flows: Flows, label: Label, path: Path) -> None:
    """Write the `MAX_LINES` largest flows as lines on WGS 84, and warn of the commuters that have none."""
    (origin, destination, values), drawable, outside = _largest_pairs(flows)
    notes = {}
    if drawable > MAX_LINES:
        share = values["flow"].sum() / (flows.matrix.sum() or 1)
        notes["omitted"] = (
            f"Only the {MAX_LINES:,} largest flows are drawn, which hold {share:.1%} of the commuters. "
            "Parquet, CSV and OMX hold all pairs."
        )
    if outside:
        notes["undrawn"] = (
            f"External and removed zones have no place, so their {outside:,.0f} commuters have no lines. "
            "Parquet, CSV and OMX hold them."
        )
    for note in notes.values():
        log.warning(note)
    # A line takes the short way, also across the antimeridian.
    turns = np.round((flows.lon[destination] - flows.lon[origin]) / 360)
    lon = np.c_[flows.lon[origin], flows.lon[destination] - 360 * turns]
    lat = np.c_[flows.lat[origin], flows.lat[destination]]
    lat[(np.ptp(lon, axis=1) < _STUB_DEGREES) & (np.ptp(lat, axis=1) < _STUB_DEGREES), 1] += 2 * _STUB_DEGREES
    ids = np.array(flows.zones, dtype=object)
    lines = gpd.GeoDataFrame(
        {"origin": ids[origin], "destination": ids[destination], **values},
        geometry=shapely.linestrings(np.stack([lon, lat], axis=-1)),
        crs="EPSG:4326",
    )
    write_layer(lines, label | notes, path, FLOWS_LAYER, "LineString")


def _largest_pairs(flows: Flows) -> tuple[Rows, int, float]:
    """Those to draw, how many have a place at both ends, and the size of those that have not.

    A pair's size is the larger of its flow and its base, so that a flow which a scenario ends is drawn.
    """
    placed, drawable, outside = np.isfinite(flows.lon), 0, 0.0
    kept: list[np.ndarray] = []
    for origin, destination, values in flows.rows():
        drawn = np.flatnonzero(placed[origin] & placed[destination])
        drawable += len(drawn)
        size = np.fmax(values["flow"], values.get("base", 0))
        outside += np.delete(size, drawn).sum()
        found = [column[drawn] for column in (size, origin, destination, *values.values())]
        kept = [np.concatenate(parts) for parts in zip(kept, found, strict=True)] if kept else found
        if len(kept[0]) > MAX_LINES:
            largest = np.sort(np.argpartition(kept[0], -MAX_LINES)[-MAX_LINES:])
            kept = [column[largest] for column in kept]
    return Rows(kept[1], kept[2], dict(zip(flows.columns, kept[3:], strict=True))), drawable, outside
