"""Tract boundaries: TIGER/Line, and the cartographic files, which are generalised and cut at the shore."""

import re
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyogrio.raw
import shapely
from pyogrio.errors import DataLayerError, DataSourceError

from odpipe.area import Floats
from odpipe.geometry import Shapes
from odpipe.sources.archives import member_names
from odpipe.sources.download import Remote
from odpipe.states import State

_BASE = "https://www2.census.gov/geo/tiger"


class Tracts(NamedTuple):
    """Tracts in ascending order of id. NAD83 is read as WGS 84, from which it differs by a metre or two."""

    ids: list[str]
    polygons: Shapes
    land_area_m2: Floats


def tiger_file(state: State, year: int) -> Remote:
    """TIGER/Line's tracts of a state, which include their water."""
    return Remote(f"{_BASE}/TIGER{year}/TRACT/tl_{year}_{state.fips}_tract.zip", partial(_check, state))


def cartographic_file(state: State, year: int) -> Remote:
    """The state's tracts at 1:500,000. Those that are all water are absent."""
    return Remote(f"{_BASE}/GENZ{year}/shp/cb_{year}_{state.fips}_tract_500k.zip", partial(_check, state))


def read_ids(path: Path) -> list[str]:
    """A boundary file's GEOIDs, ascending, without reading its polygons."""
    _, _, _, (ids,) = pyogrio.raw.read(path, columns=["GEOID"], read_geometry=False)
    return sorted(ids)


def read_tracts(archive: Path | bytes) -> Tracts:
    """A zipped shapefile, given by its path or its bytes."""
    layer, _, wkb, values = pyogrio.raw.read(archive, columns=["GEOID", "ALAND"])
    fields = dict(zip(layer["fields"], values, strict=True))
    if len(fields) < 2:
        raise ValueError("it lacks the field GEOID or ALAND")
    order = np.argsort(fields["GEOID"])
    return Tracts(
        list(fields["GEOID"][order]), shapely.from_wkb(wkb[order]), fields["ALAND"][order].astype(float)
    )


def county_rows(ids: list[str]) -> dict[str, slice]:
    """Where each county's tracts lie among sorted tract ids."""
    counties, starts, sizes = np.unique([tract[:5] for tract in ids], return_index=True, return_counts=True)
    return {
        str(county): slice(int(start), int(start + size))
        for county, start, size in zip(counties, starts, sizes, strict=True)
    }


def _check(state: State, path: Path) -> None:
    if not {".shp", ".shx", ".dbf"} <= {Path(name).suffix for name in member_names(path)}:
        raise ValueError("it holds no whole shapefile")
    try:
        tracts = read_tracts(path)
    except DataSourceError, DataLayerError, IndexError:
        raise ValueError("it holds no readable shapefile") from None
    if not tracts.ids or not all(re.fullmatch(rf"{state.fips}\d{{9}}", str(tract)) for tract in tracts.ids):
        raise ValueError(f"its GEOIDs are not those of {state.name}'s tracts")
    if len(set(tracts.ids)) < len(tracts.ids):
        raise ValueError("it lists a tract twice")
    if not (np.abs(shapely.bounds(tracts.polygons)) <= [180, 90, 180, 90]).all():
        raise ValueError("a tract has no polygon in longitude and latitude")
