"""From a request to observed flows: the zones, the files that they need, the sums, and the outputs."""

from functools import partial
from pathlib import Path

import geopandas as gpd
import numpy as np

from odpipe.errors import NotFoundError
from odpipe.io.choices import choose
from odpipe.io.exports import check_size, write_flows
from odpipe.io.matrix import Flows
from odpipe.io.write_zones import write_zones
from odpipe.io.zones import read_zones
from odpipe.observed.externals import EXTERNALS, outside_codes, to_flows
from odpipe.observed.files import LodesFiles, OdFile
from odpipe.observed.levels import LEVELS, census_zoning
from odpipe.observed.polygons import MAX_POLYGONS, polygon_zoning
from odpipe.observed.request import ZONES_OPTION, Request
from odpipe.observed.summary import make_label
from odpipe.observed.sums import Sums, sum_files
from odpipe.observed.zoning import Zoning, named
from odpipe.sources.lodes_blocks import SEGMENTS
from odpipe.states import State


def observe(request: Request) -> Flows:
    """The flows. The files that the request names are written once all is known."""
    request.check()
    external = choose("--external", request.external, EXTERNALS) if request.external else None
    files, zoning = _find_zones(request)
    if request.output:
        check_size(request.output, len(zoning.ids))
    # A resident's job in another state is in that state's file, and a zone's workers include those too.
    others = [state for state in files.dataset.available if state not in zoning.states]
    searched = bool(external or request.zones_output or not others)
    od, lacking = _od_files(files, zoning, others if searched else [])
    segments = SEGMENTS if request.segments else []
    sums = sum_files(od, zoning, partial(outside_codes, external, files), segments)
    zones = _zones_with_totals(zoning, sums) if request.zones_output else None
    label = make_label(files, zoning, sums, external, lacking, searched=searched)
    flows = to_flows(sums, zoning, external, label)
    if request.output:
        write_flows(flows, request.output)
    if request.zones_output:
        write_zones(zones, Path(request.zones_output), label, ZONES_OPTION)
    return flows


def _find_zones(request: Request) -> tuple[LodesFiles, Zoning]:
    if request.zones is not None:
        zones = read_zones(
            request.zones,
            request.id,
            crs=request.crs,
            layer=request.layer,
            limit=MAX_POLYGONS,
            options=["--crs"],
        )
        files = LodesFiles.open(request)
        return files, polygon_zoning(zones, files)
    level = choose("--level", request.level or "tract", LEVELS)
    files = LodesFiles.open(request)
    return files, census_zoning(request.area_codes, level, files)


def _od_files(files: LodesFiles, zoning: Zoning, others: list[State]) -> tuple[list[OdFile], list[State]]:
    """Both files of the zones' states and the `aux` of `others`; and the states whose `aux` is missing."""
    main = [files.od(state, "main") for state in zoning.states]
    aux = {state: files.od(state, "aux") for state in zoning.states}
    if len(aux) > 1 and (lacking := [state for state in aux if aux[state] is None]):
        raise NotFoundError(
            f"{files.lacks('aux file', named(lacking))}, and it holds the jobs between the zones' states. "
            "Choose another year with --year, or keep the zones within one state."
        )
    aux |= {state: files.od(state, "aux") for state in others}
    return [file for file in (*main, *aux.values()) if file], [state for state in aux if aux[state] is None]


def _zones_with_totals(zoning: Zoning, sums: Sums) -> gpd.GeoDataFrame:
    size, jobs, zones = len(zoning.ids), sums.counts["S000"], zoning.draw()
    ends = {"workers": sums.origin, "jobs": sums.destination}
    totals = {name: np.bincount(end, jobs, size)[:size].astype(np.int64) for name, end in ends.items()}
    return zones.assign(zone=zoning.ids, **totals).filter(["zone", "name", *totals, "geometry"])
