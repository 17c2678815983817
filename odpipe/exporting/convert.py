"""The steps from a user's zones and flows to a file in another format."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from odpipe.area import Floats, Integers
from odpipe.errors import InputError
from odpipe.exporting import sumo
from odpipe.geometry import locate
from odpipe.io.exports import check_output, check_size, write_flows
from odpipe.io.flows import Columns, FlowTable, read_flows
from odpipe.io.ids import match_ids
from odpipe.io.labels import Label, is_synthetic
from odpipe.io.matrix import Flows
from odpipe.io.numbering import is_external
from odpipe.io.sources import TableSource, files_among
from odpipe.io.squares import CellTable
from odpipe.io.write_square import write_square
from odpipe.io.zones import Zones, read_zones

# Texas has 670,000 Census blocks.
MAX_ZONES = 1_000_000
_SUFFIX_OF = {"square": ".csv", "sumo": ".xml"}
# These describe the file that was read, and not its flows.
_FILE_NOTES = ("format", "columns", "intervals", "renumbered", "sumo")


@dataclass(frozen=True)
class Conversion:
    """The options of `odpipe.export`."""

    zones: TableSource
    flows: TableSource
    output: str | os.PathLike[str]
    format: str | None
    network: str | os.PathLike[str] | None
    hour: float | None
    share: float | None
    columns: Columns
    id: str
    crs: str | None
    layer: str | None
    lon: str | None
    lat: str | None


def convert(job: Conversion) -> Flows:
    """Write the output, and return what it holds."""
    path, kind = Path(job.output), _format(job)
    inputs = files_among(job.zones, job.flows, job.network)
    period = sumo.Period.of(job.hour, job.share)
    (sumo.check_outputs if kind == "sumo" else check_output)(path, inputs)
    zones = read_zones(
        job.zones,
        job.id,
        crs=job.crs,
        layer=job.layer,
        lon=job.lon,
        lat=job.lat,
        limit=MAX_ZONES,
        options=["--crs", "--lon", "--lat"],
    )
    check_size(path, len(zones.ids), square=kind == "square")
    flows = _read_on(zones, job, further=not kind)
    if kind == "sumo":
        return sumo.write_demand(zones, flows, period, Path(job.network) if job.network else None, path)
    (write_square if kind == "square" else write_flows)(flows, path)
    return flows


def describe(flows: Flows, output: Path) -> str:
    """What the command prints about the file that it wrote."""
    if "sumo" in flows.label:
        return sumo.describe(flows, output)
    pairs, total = np.count_nonzero(flows.matrix), flows.matrix.sum()
    values = f" Columns: {', '.join(flows.columns)}." if len(flows.columns) > 1 else ""
    size = f"{total:,.0f} commuters in {pairs:,} pairs of {len(flows.zones):,} zones"
    return f"Wrote {output} from {size}.{values}"


def _format(job: Conversion) -> str | None:
    """`square`, `sumo`, or None for a format that the extension names."""
    suffix, kind = Path(job.output).suffix.lower(), (job.format or "").lower()
    if kind in ("", suffix[1:]):
        kind = "sumo" if suffix == ".xml" else ""
    elif kind not in _SUFFIX_OF:
        raise InputError(f"--format is {job.format!r}. Give square or sumo, or let the extension choose.")
    elif suffix != _SUFFIX_OF[kind]:
        raise InputError(f"Cannot write --format {kind} as {job.output}. End the name in {_SUFFIX_OF[kind]}.")
    for option in ("network", "hour", "share"):
        if kind != "sumo" and getattr(job, option) is not None:
            raise InputError(f"--{option} is for SUMO only. Leave it out, or end the output's name in .xml.")
    return kind or None


def _read_on(zones: Zones, job: Conversion, further: bool) -> Flows:
    """External zones need no row among the zones, and nor do those that a scenario leaves without flow."""
    table = read_flows(job.flows, "The flows", columns=job.columns, zeros=False, further=further)
    if not len(table.flow):
        raise InputError(f"{table.source.name} has no flows, so there is nothing to export.")
    label = table.label
    # Other libraries keep their own notes in `attrs`.
    if isinstance(job.flows, pd.DataFrame) and "generated" in job.flows.attrs:
        label = job.flows.attrs | {"columns": list(job.flows)}
    kept = {key: value for key, value in label.items() if key not in _FILE_NOTES}
    if is_synthetic(job.zones):
        kept["synthetic"] = True
    ids = (*zones.ids, *_placeless(table, zones))
    lon, lat = (np.r_[axis, np.full(len(ids) - len(axis), np.nan)] for axis in locate(zones.shapes)[:2])
    (origin, destination), values = table.locate(ids, zones.table.name), _values(table, label)
    # A matrix has a cell for every pair, whereas a 0 in a list says that the pair was observed.
    if isinstance(table.source, CellTable):
        listed = np.any([np.nan_to_num(column) != 0 for column in values.values()], axis=0)
        origin, destination = origin[listed], destination[listed]
        values = {name: column[listed] for name, column in values.items()}
    return Flows.from_pairs(ids, lon, lat, origin, destination, values, kept)


def _placeless(table: FlowTable, zones: Zones) -> list[str]:
    """The ids that `zones` lacks, and that are external or have only flows of 0. External ones come last."""
    lacking = table.zones[match_ids(table.zones, zones.ids) < 0]
    idle = [zone for zone in lacking if not is_external(zone)]
    if idle:
        origin, destination = table.positions(idle)
        used = np.r_[origin[table.flow > 0], destination[table.flow > 0]]
        idle = [idle[row] for row in np.setdiff1d(np.r_[origin, destination], np.r_[used, -1])]
    return [*idle, *filter(is_external, lacking)]


def _values(table: FlowTable, label: Label) -> dict[str, Floats | Integers]:
    """In the order that odpipe gave them, and under names that every format takes."""
    values = {"flow": table.flow}
    # If the user chose another column than `flow`, then `low`, `high` and the like are not about it.
    for header, column in () if "flow" in table.further else table.further.items():
        name = re.sub(r"\W+", "_", header.lower()).strip("_")
        while name in {"", "origin", "destination", "geom", "geometry", *values}:
            name += "_"
        values[name] = column
    order = [name for name in label.get("columns", ()) if name in values]
    return {name: _whole_if_so(values[name]) for name in dict.fromkeys([*order, *values])}


def _whole_if_so(values: Floats) -> Floats | Integers:
    """Counts stay integers, as far as a float holds them exactly."""
    whole = (values == np.floor(values)).all() and np.abs(values).max(initial=0) < 2**53
    return values.astype(np.int64) if whole else values
