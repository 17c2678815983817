"""`odpipe zones`."""

from pathlib import Path
from typing import Annotated

import typer

from odpipe.commands.options import READING, Crs, Layer, text_option


def zones(
    boundary: Annotated[
        Path, typer.Argument(help="Polygons: the area to fill with cells, or zones to keep.")
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The file of zones: .gpkg, .geojson, .parquet or .csv.")
    ],
    grid: Annotated[float | None, text_option("Make squares of this side.", "METRES")] = None,
    h3: Annotated[
        int | None, text_option("Make H3 cells; at 8, each has about 0.7 km².", "RESOLUTION")
    ] = None,
    population: Annotated[
        Path | None,
        text_option("A raster of people per pixel, or polygons or points with residents.", "FILE"),
    ] = None,
    population_column: Annotated[
        str | None, text_option("The column of residents in that file, if it is not named population.")
    ] = None,
    osm: Annotated[
        Path | None, text_option("Count points of interest in this OpenStreetMap file.", "EXTRACT")
    ] = None,
    id: Annotated[
        str | None,
        text_option("The column of ids of the zones to keep. Default: zone, or else 1 to N.", panel=READING),
    ] = None,
    crs: Crs = None,
    layer: Layer = None,
) -> None:
    """Make zones with their population and points of interest, from a boundary."""
    options = dict(locals())
    from odpipe.zoning import api

    print(f"Wrote {output}: {api.describe(api.zones(**options))}")
