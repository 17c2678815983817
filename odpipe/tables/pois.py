"""A state's counts of points of interest, placed with TIGER's polygons, whose edges follow the roads."""

from odpipe.errors import SourceError
from odpipe.sources import osm_extract, overpass
from odpipe.sources.pois import count_pois
from odpipe.sources.tiger import county_rows, read_tracts
from odpipe.tables import layout
from odpipe.tables.state_files import StateFiles


def state_pois(files: StateFiles) -> layout.CountyTables:
    """Each county's table of POIs by tract and category, from the state's extract or from Overpass."""
    (tiger,), paths = files.paths("tiger"), files.paths("osm")
    tracts = read_tracts(tiger)
    rows = county_rows(tracts.ids)
    if files.settings.poi_source == "overpass":
        # Among the whole state's polygons, so that a point on a county line goes where an extract's does.
        counts = {
            county: count_pois(overpass.read_pois(answer), tracts.polygons)
            for county, answer in zip(files.overpass_counties(), paths, strict=True)
        }
    else:
        in_state = count_pois(osm_extract.read_pois(*paths), tracts.polygons)
        if not in_state.any():
            raise SourceError(
                f"{paths[0]} has no point of interest inside {tiger.name}. "
                "Put the state's own extract in ODPIPE_MIRROR, or delete this one to download it again."
            )
        counts = dict.fromkeys(rows, in_state)
    return layout.CountyTables(
        (county, layout.feature_table("pois", tracts.ids[rows[county]], found[rows[county]].astype(float)))
        for county, found in counts.items()
    )
