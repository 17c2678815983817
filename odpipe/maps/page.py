"""A flow map as one HTML page, on Leaflet. Its size follows the zones, never the pairs."""

from importlib.resources import files
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from odpipe.area import Floats
from odpipe.maps.base_map import OPENSTREETMAP, BaseMap
from odpipe.maps.classes import LINE_WIDTHS
from odpipe.maps.flow_map import READABLE_LINES, FlowMap
from odpipe.maps.names import undrawn_caption
from odpipe.maps.shapes import rings
from odpipe.maps.style import BEND, BLUE, CLEAR_HEADS, FIRST_LABELS, HEAD_AT, NAVY, VERMILION
from odpipe.maps.templating import TEMPLATES, render
from odpipe.maps.towns import CREDIT
from odpipe.storage.files import atomic

_MAX_LINES = 5000
_MAX_PARTNERS = 100
# Shared among all zones and measures, in each direction. It keeps the largest page under 15 MB.
_PARTNERS_IN_ALL = 150_000
_UNITS_PER_SMALL_ZONE = 200


def write_page(flow_map: FlowMap, path: Path, base_map: BaseMap = OPENSTREETMAP) -> None:
    """Write the page atomically. It needs no other file, and asks only for the tiles of `base_map`."""
    leaflet = files("xstatic.pkg.leaflet") / "data"
    page = render(
        TEMPLATES / "map.html",
        map=flow_map,
        trips=flow_map.trip_lengths(),
        base_map=base_map,
        credit=CREDIT,
        data=_data(flow_map) | {"tiles": base_map.url},
        leaflet={kind: (leaflet / f"leaflet.{kind}").read_text("utf-8") for kind in ("js", "css")},
    )
    with atomic(path) as temporary:
        temporary.write_text(page, encoding="utf-8")


def _data(flow_map: FlowMap) -> dict[str, Any]:
    """What the scripts read. Zones are positions in `ids`, and points are in units of `metresPerUnit`."""
    ground, measures = flow_map.ground, flow_map.measures
    # Coordinates become whole numbers, which are short in JSON, of a unit that keeps small zones in shape.
    unit_km = np.quantile(ground.sizes, 0.1) / _UNITS_PER_SMALL_ZONE

    def in_units(points: Any) -> Any:
        return np.rint(np.reshape(points, (-1, 2)) / unit_km).astype(int)

    def steps(ring: Floats) -> Any:
        corners = in_units(ring[:-1])
        corners[1:] -= corners[:-1].copy()
        return corners.ravel().tolist()

    partners = int(np.clip(_PARTNERS_IN_ALL // (len(flow_map.ids) * len(measures)), 3, _MAX_PARTNERS))
    places = in_units([(label.x, label.y) for label in flow_map.labels]).tolist()
    return {
        "ids": [*flow_map.ids, *flow_map.undrawn],
        "captions": [*flow_map.names.captions(), *map(undrawn_caption, flow_map.undrawn)],
        "metresPerUnit": 1000 * unit_km,
        "shapes": [list(map(steps, own)) for own in rings(ground.shapes)],
        "land": flow_map.land(),
        "order": ground.drawing_order.tolist(),
        "centres": in_units(ground.centres).tolist(),
        "whole": in_units(ground.bounds).tolist(),
        "focus": in_units(flow_map.focus()).tolist(),
        "labels": [
            (label.text, place, label.zone, label.kind)
            for label, place in zip(flow_map.labels, places, strict=True)
        ],
        "firstLabels": FIRST_LABELS,
        "measures": {name: _measure(one, partners) for name, one in measures.items()},
        "readableLines": dict(zip(("perZone", "fewest", "most"), READABLE_LINES, strict=True)),
        "arrows": {"widths": LINE_WIDTHS, "bend": BEND, "headAt": HEAD_AT, "clearHeads": CLEAR_HEADS},
        "colours": {"flow": NAVY, "outward": VERMILION, "gain": BLUE, "loss": VERMILION},
    }


def _measure(flow_map: FlowMap, partners: int) -> dict[str, Any]:
    lines, flows, count = flow_map.lines(_MAX_LINES + 1), flow_map.flows, len(flow_map.ids)
    outside, internal = np.flatnonzero(flow_map.external), 1 - flow_map.external
    crossing = (_short(sums[outside]) for sums in (flows @ internal, internal @ flows))
    listed = list(zip(lines.home.tolist(), lines.work.tolist(), _short(lines.flow), strict=True))
    return {
        "signed": flow_map.signed,
        "totals": {
            name: {
                "title": total.title,
                "who": total.who,
                "values": _short(total.values),
                "classes": total.classes.of(total.values).tolist(),
                "key": list(zip(total.classes.looks, total.classes.labels, strict=True)),
            }
            for name, total in flow_map.totals().items()
        },
        "inside": _short(flows.diagonal()[:count]),
        "between": flow_map.between,
        "lines": listed[:_MAX_LINES],
        "largestOtherLine": abs(listed[-1][2]) if len(listed) > _MAX_LINES else 0,
        "destinations": _partners(flow_map, flows, partners),
        "origins": _partners(flow_map, flows.T.tocsr(), partners),
        "outside": list(zip(outside.tolist(), *crossing, strict=True)),
    }


def _partners(flow_map: FlowMap, flows: sparse.csr_array, count: int) -> list[tuple[Any, ...]]:
    """Each drawn zone's row of `flows`, cut to its `count` largest partners.

    A row becomes: those partners, their flows, the sum of the other flows, the sum of all sizes, and the
    largest size among the others. A size is a flow without its sign.
    """
    found = []
    for zone, (start, end) in enumerate(pairwise(flows.indptr[: len(flow_map.ids) + 1])):
        others = flows.indices[start:end]
        values = np.where(others == zone, 0, flows.data[start:end])
        top = flow_map.heaviest(values, count)
        kept, gross = values[top], np.abs(values).sum()
        values[top] = 0
        *listed, rest, whole, largest = _short(
            np.append(kept, [values.sum(), gross, np.abs(values).max(initial=0)])
        )
        found.append((others[top].tolist(), listed, rest, whole, largest))
    return found


def _short(values: Floats) -> list[float]:
    """Whole numbers from 100 on, and three digits below that."""
    scale = 10 ** np.clip(2 - np.floor(np.log10(np.abs(values) + 1e-12)), 0, 12)
    return [value if value % 1 else int(value) for value in (np.rint(values * scale) / scale).tolist()]
