"""Demand for SUMO's `od2trips`: traffic assignment zones (TAZ), and an hour's vehicles between them."""

import json
import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from odpipe.area import Flags
from odpipe.errors import InputError
from odpipe.exporting.sumo_network import MAX_WALK_M, read_streets
from odpipe.geometry import Shapes
from odpipe.io.containers import FLOWS_LAYER
from odpipe.io.destinations import check_destination
from odpipe.io.labels import Label, stamped
from odpipe.io.matrix import Flows
from odpipe.io.zones import Zones
from odpipe.storage.files import atomic, sync

log = logging.getLogger(__name__)

_HEAD = '<?xml version="1.0" encoding="UTF-8"?>\n<!-- odpipe '
_NOT_IN_IDS = re.compile(r"""[\s\x00-\x1f|\\'";,<>&]|^:""")


class Period(NamedTuple):
    """The hour in which trips begin, and its vehicles per commuter."""

    hour: float
    share: float

    @classmethod
    def of(cls, hour: float | None, share: float | None) -> Self:
        """Check `--hour` and `--share`. By default every commuter drives, in the hour from 08:00."""
        period = cls(8 if hour is None else hour, 1 if share is None else share)
        if not 0 <= period.hour < 24:
            raise InputError(f"--hour is {hour:g}, and must be from 0 to below 24, such as 7.5 for 07:30.")
        if not 0 < period.share <= 1:
            raise InputError(f"--share is {share:g}, and must be above 0 and at most 1, such as 0.3 for 30%.")
        return period


def taz_path(relations: Path) -> Path:
    """The file of zones that goes beside the file of trips."""
    return relations.with_suffix(".taz.xml")


def check_outputs(path: Path, inputs: Sequence[Path]) -> None:
    """SUMO's folders are full of XML files that were made by hand, so only odpipe's own are replaced."""
    for output in (path, taz_path(path)):
        check_destination(output, inputs, FLOWS_LAYER)
        if output.exists() and output.stat().st_size:
            with output.open(encoding="utf-8", errors="replace") as file:
                if file.read(len(_HEAD)) != _HEAD:
                    raise InputError(
                        f"{output} would be lost, and odpipe did not write it. Choose another name with -o."
                    )


def write_demand(zones: Zones, flows: Flows, period: Period, network: Path | None, path: Path) -> Flows:
    """Write both files, and return the vehicles. `flows` is sparse, and begins with the zones of `zones`."""
    ids = _sumo_ids(flows.zones)
    shapes = np.append(zones.shapes, np.full(len(ids) - len(zones.ids), None))
    edges: list[dict[str, float]] = [{} for _ in ids]
    if network:
        streets = read_streets(network)
        shapes, lengths_m = streets.place(shapes), shapely.length(streets.lines)
        for zone, edge in zip(*streets.of_zones(shapes), strict=True):
            edges[zone][streets.ids[edge]] = max(lengths_m[edge], 0.01)
        if not any(edges):
            raise InputError(f"No street of {network} lies in or near the zones. Give their own network.")
    else:
        log.warning(
            "The zones have no edges, which od2trips needs. Give --network, or use your own TAZ file."
        )
    served = np.array([bool(own) or not network for own in edges])
    vehicles = _vehicles(flows, period, served)
    label = stamped(vehicles.label, ["count"])
    with atomic(taz_path(path)) as taz_file, atomic(path) as relations_file:
        _write(taz_file, label, _taz_lines(flows.zones, ids, shapes, edges, served))
        _write(relations_file, label, _relation_lines(vehicles, ids, period))
        check_outputs(path, [])
    return vehicles


def describe(vehicles: Flows, path: Path) -> str:
    """What the command prints about the two files that it wrote."""
    about = vehicles.label["sumo"]
    start = "{:02}:{:02}".format(*divmod(round(about["hour"] * 60), 60))
    return (
        f"Wrote {path} and {taz_path(path)}: {vehicles.matrix.sum():,} vehicles in the hour from {start}, "
        f"at {about['share']:g} per commuter."
    )


def _sumo_ids(zones: Sequence[str]) -> list[str]:
    ids = [_NOT_IN_IDS.sub("_", zone) for zone in zones]
    if (same := pd.Index(ids).duplicated(keep=False)).any():
        raise InputError(
            "SUMO allows no spaces, quotes or commas in ids, and without them the zone "
            f"{zones[same.argmax()]!r} has the id of another. Rename it."
        )
    return ids


def _vehicles(flows: Flows, period: Period, served: Flags) -> Flows:
    """Rounding the running total keeps the whole, each origin's sum to within 1, and the many small flows."""
    assert flows.pairs
    origin, destination = flows.pairs
    kept = served[origin] & served[destination]
    running = np.floor(np.cumsum(flows.matrix * kept) * period.share + 0.5).astype(np.int64)
    counts = np.diff(running, prepend=0)
    label = flows.label | {"sumo": period._asdict()}
    if lost := flows.matrix[~kept].sum():
        label["omitted"] = (
            f"{lost:,.0f} of {flows.matrix.sum():,.0f} commuters are left out: they live or work in one of "
            f"the {(~served).sum():,} zones that are external or over {MAX_WALK_M:,} m from the network."
        )
        log.warning(label["omitted"])
    rows = np.flatnonzero(counts)
    return Flows.from_pairs(
        flows.zones, flows.lon, flows.lat, origin[rows], destination[rows], {"flow": counts[rows]}, label
    )


def _write(path: Path, label: Label, lines: Iterable[str]) -> None:
    with path.open("w", encoding="utf-8") as file:
        # Two hyphens would end the comment.
        file.write(_HEAD + json.dumps(label).replace("--", r"-\u002d") + " -->\n")
        file.writelines(f"{line}\n" for line in lines)
    sync(path)


def _taz_lines(
    zones: Sequence[str], ids: list[str], shapes: Shapes, edges: list[dict[str, float]], served: Flags
) -> Iterator[str]:
    decimals = 2 if any(edges) else 7
    yield "<additional>"
    for zone in np.flatnonzero(served).tolist():
        name = re.sub(r"[\x00-\x1f]", " ", zones[zone])
        yield f'    <taz id="{ids[zone]}" name="{escape(name)}"{_shape(shapes[zone], decimals)}>'
        for edge, weight in edges[zone].items():
            for end in ("tazSource", "tazSink"):
                yield f'        <{end} id="{escape(edge)}" weight="{weight:.2f}"/>'
        yield "    </taz>"
    yield "</additional>"


def _shape(shape: shapely.Geometry | None, decimals: int) -> str:
    """SUMO draws one ring for a zone: here the outline of its largest part."""
    if shape is None or not shape.area:
        return ""
    ring = shapely.get_exterior_ring(max(shapely.get_parts(shapely.get_parts(shape)), key=shapely.area))
    corners = (f"{x:.{decimals}f},{y:.{decimals}f}" for x, y in shapely.get_coordinates(ring).tolist())
    return f' shape="{" ".join(corners)}"'


def _relation_lines(vehicles: Flows, ids: list[str], period: Period) -> Iterator[str]:
    begin_s = round(period.hour * 3600)
    yield "<data>"
    # od2trips takes the interval's id for the type of its vehicles, and SUMO knows this one undeclared.
    yield f'    <interval id="DEFAULT_VEHTYPE" begin="{begin_s}" end="{begin_s + 3600}">'
    for batch in vehicles.batches(ids):
        origin, destination, count = (column.cast(pa.string()) for column in batch.columns)
        parts = ('        <tazRelation from="', origin, '" to="', destination, '" count="', count, '"/>')
        lines = pc.binary_join_element_wise(*parts, "")
        yield pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")[0].as_py()
    yield "    </interval>"
    yield "</data>"
