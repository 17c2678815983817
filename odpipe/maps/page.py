"""A flow map as one HTML page. Its size follows the zones, never the pairs."""

from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from scipy import sparse

from odpipe.area import Floats
from odpipe.maps.flow_map import FlowMap, heaviest
from odpipe.maps.picture import class_labels
from odpipe.maps.shapes import rings
from odpipe.maps.templating import TEMPLATES, render
from odpipe.storage.files import atomic

_MAX_LINES = 5000
_MAX_PARTNERS = 40
_PARTNERS_IN_ALL = 100_000
_MAX_NAME_LENGTH = 100
_UNITS_PER_ZONE = 400


def write_page(flow_map: FlowMap, path: Path) -> None:
    page = render(TEMPLATES / "map.html", map=flow_map, trips=flow_map.trip_lengths(), data=_data(flow_map))
    with atomic(path) as temporary:
        temporary.write_text(page, encoding="utf-8")


def _data(flow_map: FlowMap) -> dict[str, Any]:
    ground, lines = flow_map.ground, flow_map.lines(_MAX_LINES)
    # Whole numbers are short. The page's y axis points down.
    units_per_km = _UNITS_PER_ZONE / np.sqrt(np.median(shapely.area(ground.shapes)))

    def on_page(points: Floats) -> Any:
        return np.rint(points.reshape(-1, 2) * [units_per_km, -units_per_km]).astype(int)

    breaks, colours = flow_map.classes()
    partners = min(_MAX_PARTNERS, max(_PARTNERS_IN_ALL // len(flow_map.ids), 3))
    return {
        "ids": list(flow_map.ids),
        "names": flow_map.names and [name[:_MAX_NAME_LENGTH] for name in flow_map.names],
        "paths": ["".join(_svg_path(on_page(ring)) for ring in own) for own in rings(ground.shapes)],
        "centres": on_page(ground.centres).tolist(),
        "whole": on_page(ground.bounds).tolist(),
        "focus": on_page(flow_map.focus()).tolist(),
        "unitsPerKm": units_per_km,
        "inflow": _short(flow_map.inflow),
        "outflow": _short(flow_map.outflow),
        "inside": _short(flow_map.flows.diagonal()),
        "between": flow_map.between,
        "lines": list(zip(lines.first.tolist(), lines.second.tolist(), _short(lines.flow), strict=True)),
        "shown": flow_map.readable_lines,
        "destinations": _partners(flow_map.flows, partners),
        "origins": _partners(flow_map.flows.T.tocsr(), partners),
        "breaks": breaks,
        "classes": list(zip(colours, class_labels(breaks), strict=True)),
    }


def _svg_path(ring: Any) -> str:
    steps = " ".join(map(str, np.diff(ring[:-1], axis=0).ravel().tolist()))
    return f"M{ring[0, 0]} {ring[0, 1]}l{steps}z"


def _partners(flows: sparse.csr_array, count: int) -> list[list[tuple[int, float]]]:
    """For each row, its heaviest other zones with their flows."""
    found = []
    for zone, (start, end) in enumerate(pairwise(flows.indptr)):
        others = flows.indices[start:end]
        values = np.where(others == zone, 0, flows.data[start:end])
        top = heaviest(values, count)
        found.append(list(zip(others[top].tolist(), _short(values[top]), strict=True)))
    return found


def _short(values: Floats) -> list[float]:
    return [
        round(value) if value >= 100 or value % 1 == 0 else float(f"{value:.3g}") for value in values.tolist()
    ]
