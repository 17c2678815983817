"""A state's zones and distances."""

from odpipe.sources.tiger import county_rows, read_tracts
from odpipe.tables import layout
from odpipe.tables.state_files import StateFiles


def state_zones(files: StateFiles) -> layout.CountyTables:
    """Every tract is a zone, with or without residents. Those all of water have only TIGER's polygon."""
    tracts, ashore = read_tracts(*files.paths("tiger")), read_tracts(*files.paths("cartographic"))
    polygon_of = dict(zip(ashore.ids, ashore.polygons, strict=True))
    polygons = tracts.polygons
    for row, tract in enumerate(tracts.ids):
        polygons[row] = polygon_of.get(tract, polygons[row])
    return layout.CountyTables(
        (county, layout.zones_table(tracts.ids[rows], polygons[rows], tracts.land_area_m2[rows]))
        for county, rows in county_rows(tracts.ids).items()
    )


def state_distances(files: StateFiles) -> layout.CountyTables:
    """Each county's pairs of tracts: metres between their centroids, and whether they touch."""
    zones = state_zones(files).tables
    return layout.CountyTables((county, layout.distances_table(table)) for county, table in zones)
