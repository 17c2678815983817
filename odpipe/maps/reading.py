"""Flow maps of a user's files."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from odpipe.errors import InputError
from odpipe.io.flows import Columns, FlowTable, read_flows
from odpipe.io.ids import match_ids
from odpipe.io.numbering import is_external
from odpipe.io.table import header_key
from odpipe.maps.flow_map import FlowMap
from odpipe.maps.ground import Ground
from odpipe.maps.names import Names
from odpipe.maps.towns import region_of

if TYPE_CHECKING:
    from odpipe.io.zones import Zones


def zones_map(zones: Zones, flows: Path, name_column: str | None = None, columns: Columns = None) -> FlowMap:
    """The file `flows` on a user's zones, titled by their place."""
    flow_map = read_map(flows, columns, user_names(zones, name_column), zones.table.name)
    return replace(
        flow_map, title=_title(flow_map), note=f"{flow_map.note} Flows from {flows.name}.".lstrip()
    )


def user_names(zones: Zones, column: str | None) -> Names:
    """The zones with the names in `column`, or else in the column `name` if there is one."""
    given = None
    if column or zones.table.find("name") is not None:
        given = zones.table.column(column or "name", "--name").astype("str").fillna("").tolist()
    return Names(zones.ids, Ground.of(zones.shapes), given)


def read_map(path: Path, columns: Columns, names: Names, title: str) -> FlowMap:
    """A file of flows, or of a scenario, on the zones of `names`. Errors call those zones `title`."""
    flows = read_flows(path, "The flows", columns=columns, zeros=False)
    if not len(flows.flow):
        raise InputError(f"{path} has no rows, so there is nothing to map.")
    label = flows.label
    zones = [*names.ids, *sorted(set(filter(is_external, flows.zones)).difference(names.ids))]
    # A zone without commuters need not be on the map, as one that a scenario removes is not.
    used, base = flows.take(flows.flow > 0), None
    note = "Generated flows, not observed ones." if label.get("generated") else ""
    if _is_scenario(flows):
        used.locate(zones, f"{title} (a scenario needs the zones of its plan)")
        used = read_flows(path, "The flows", columns=columns, zeros=False, further=True)
        zones += _missing(used.zones, zones)
        base = _matrix(used._replace(flow=used.source.counts("base")), zones, title)
        note = "A scenario, not observed flows."
    undrawn, synthetic = zones[len(names.ids) :], bool(label.get("synthetic"))
    return FlowMap(title, names, _matrix(used, zones, title), undrawn, base, note=note, synthetic=synthetic)


def _title(flow_map: FlowMap) -> str:
    """Names the country or the US state that the zones cover, or else their largest town."""
    if region := region_of(flow_map.towns):
        return f"{region}: commuting"
    return "Commuting" if flow_map.towns.empty else f"Commuting around {flow_map.towns['name'].iloc[0]}"


def _matrix(flows: FlowTable, zones: Sequence[str], zones_name: str) -> sparse.csr_array:
    ends = tuple(end.astype(np.int32) for end in flows.locate(zones, zones_name))
    return sparse.csr_array((flows.flow, ends), shape=(len(zones), len(zones)))


def _is_scenario(flows: FlowTable) -> bool:
    """Whether this is the `flow` of a file that also has `base` and `change`. Of OMX, only a label tells."""
    present = {*flows.label.get("columns", ()), *map(header_key, flows.source.frame.columns)}
    return header_key(flows.source.aliases.get("flow", "flow")) == "flow" and {"base", "change"} <= present


def _missing(ids: Sequence[str], zones: Sequence[str]) -> list[str]:
    return [zone for zone, position in zip(ids, match_ids(ids, zones), strict=True) if position < 0]
