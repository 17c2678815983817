"""The reader of the authors' CommutingODGen archive. It has no licence, so odpipe never redistributes it."""

import io
import re
import zipfile
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from odpipe.area import Floats
from odpipe.errors import SourceError
from odpipe.features import DEMOGRAPHIC_NAMES, POI_NAMES
from odpipe.geometry import Shapes
from odpipe.sources.archives import member_names
from odpipe.sources.tiger import Tracts, read_tracts

COMMIT = "aae834d1434f1d94ab043a8e8922276103f3b931"
URL = f"https://github.com/tsinghua-fib-lab/CommutingODGen-Dataset/archive/{COMMIT}.zip"

# The paper says 2018, but the values are those of LODES and ACS 2015.
YEAR = 2015
ZERO_MEANS_UNKNOWN = ("median_earnings", "mean_travel_time")
NEVER_COUNTED = ("poi_sport", "poi_office", "poi_tourism")

_MEMBER = re.compile(r"[^/]+/(?:data|assets/Boundaries_Regions_within_Areas)/(\d{5})/([^/]+)")


class County(NamedTuple):
    """One county's arrays, in ascending order of GEOID. A table that the archive lacks is None."""

    zones: list[str]
    polygons: Shapes
    land_area_m2: Floats
    demographics: Floats | None
    pois: Floats | None
    flows: Floats | None


def check_archive(path: Path) -> None:
    """Raises `ValueError` unless the zip file is sound and holds a county."""
    if not any(map(_MEMBER.fullmatch, member_names(path))):
        raise ValueError("the archive holds no counties")


class Archive:
    """The open archive. `dis.npy` is wrong in Alaska and Hawaii, so it and `adj.npy` are never read."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._members: dict[str, dict[str, str]] = defaultdict(dict)
        for name in archive.namelist():
            if match := _MEMBER.fullmatch(name):
                self._members[match[1]][match[2]] = name

    def counties(self, state_fips: str) -> list[str]:
        return sorted(county for county in self._members if county.startswith(state_fips))

    def read(self, county: str) -> County:
        """A county's boundaries and tables, with NaN where the archive's 0 means unknown."""
        zones, polygons, land_area_m2 = self._boundaries(county)
        size = len(zones)
        demographics = self._array(county, "demos.npy", (size, len(DEMOGRAPHIC_NAMES)))
        if demographics is not None:
            _blank_unknown(demographics)
        pois = self._array(county, "pois.npy", (size, len(POI_NAMES)))
        if pois is not None:
            pois[:, np.isin(POI_NAMES, NEVER_COUNTED)] = np.nan
        flows = self._array(county, "od.npy", (size, size))
        return County(zones, polygons, land_area_m2, demographics, pois, flows)

    def _boundaries(self, county: str) -> Tracts:
        # GDAL would scan the whole archive's index for each county, so it gets a zip of its own.
        shapefile = io.BytesIO()
        with zipfile.ZipFile(shapefile, "w") as parts:
            for name in (f"{county}.{suffix}" for suffix in ("shp", "shx", "dbf")):
                if name not in self._members[county]:
                    raise SourceError(f"{URL} lacks {name}. Put a complete copy in ODPIPE_MIRROR.")
                parts.writestr(name, self._archive.read(self._members[county][name]))
        return read_tracts(shapefile.getvalue())

    def _array(self, county: str, name: str, shape: tuple[int, int]) -> Floats | None:
        if name not in self._members[county]:
            return None
        array: Floats = np.load(io.BytesIO(self._archive.read(self._members[county][name]))).astype(float)
        if array.shape != shape:
            raise SourceError(
                f"In {URL}, {county}/{name} has shape {array.shape} but its boundaries call for {shape}. "
                "Put a good copy in ODPIPE_MIRROR."
            )
        return array


def _blank_unknown(demographics: Floats) -> None:
    """The archive writes 0 for every missing value; undo that where a true 0 is impossible."""
    column = dict(zip(DEMOGRAPHIC_NAMES, demographics.T, strict=True))
    for name, values in column.items():
        if name in ZERO_MEANS_UNKNOWN or name.startswith(("median_age", "avg_")):
            values[values == 0] = np.nan
    # Shares of one whole that are all 0 had nobody to be shares of.
    for whole in (r"age_.*_total_pct", r"age_.*_male_pct", r"age_.*_female_pct", "worker_.*", "workers_.*"):
        shares = np.array([re.fullmatch(whole, name) is not None for name in DEMOGRAPHIC_NAMES])
        demographics[np.ix_(~demographics[:, shares].any(axis=1), shares)] = np.nan
    for sex in ("male", "female"):
        column[f"poverty_{sex}_pct"][column[f"pop_{sex}"] == 0] = np.nan
