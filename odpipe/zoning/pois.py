"""Points of interest (POIs) by zone, from a user's OpenStreetMap extract."""

from pathlib import Path

import osmium
import pandas as pd
import shapely

from odpipe.errors import InputError, SourceError
from odpipe.features import POI_NAMES
from odpipe.geometry import Shapes
from odpipe.io.sources import unreadable
from odpipe.sources.osm_extract import read_pois
from odpipe.sources.pois import count_pois
from odpipe.zoning.extent import check_extent


def poi_counts(zones: Shapes, extract: Path) -> pd.DataFrame:
    """Counts as the pipeline makes them: a row for each polygon on WGS 84, a column for each category."""
    try:
        with osmium.io.Reader(extract, osmium.osm.NOTHING) as reader:
            box = reader.header().box()
        if box.valid():
            extent = shapely.box(
                box.bottom_left.lon, box.bottom_left.lat, box.top_right.lon, box.top_right.lat
            )
            check_extent(zones, extent, extract, "Give a larger extract")
        counts = count_pois(read_pois(extract), zones)
    except (RuntimeError, SourceError) as error:
        # The pipeline's own remedy speaks of its mirror.
        cause = str(error.__context__ or error).rstrip(".")
        unreadable(extract, f"{cause}. Give a .osm.pbf or .osm file, sorted as by `osmium sort`")
    if not counts.any():
        raise InputError(f"{extract} has no point of interest in the zones. Give an extract of their area.")
    return pd.DataFrame(counts, columns=POI_NAMES)
