"""`odpipe export`."""

from pathlib import Path
from typing import Annotated

import typer

from odpipe.commands.options import Columns, Crs, Id, Lat, Layer, Lon, text_option


def export(
    zones: Annotated[Path, typer.Argument(help="Polygons or points, as for `generate`.")],
    flows: Annotated[Path, typer.Argument(help="Pairs or a matrix, in any format that odpipe reads.")],
    output: Annotated[
        Path,
        typer.Option(
            "--output",
            "-o",
            help="The file to write: .parquet, .csv, .omx, .gpkg or .geojson, or .xml for SUMO.",
        ),
    ],
    format: Annotated[
        str | None,
        text_option("Give square for a CSV matrix, or sumo. By default the extension chooses.", "NAME"),
    ] = None,
    network: Annotated[
        Path | None, text_option("SUMO: the .net.xml file whose edges the zones get.", "FILE")
    ] = None,
    hour: Annotated[
        float | None, text_option("SUMO: when the hour of departures begins. Default: 8.", "H")
    ] = None,
    share: Annotated[
        float | None, text_option("SUMO: vehicles per commuter in that hour. Default: 1.", "X")
    ] = None,
    columns: Columns = None,
    id: Id = "zone",
    crs: Crs = None,
    layer: Layer = None,
    lon: Lon = None,
    lat: Lat = None,
) -> None:
    """Convert flows to another format: a table, a matrix, desire lines, or SUMO's demand."""
    options = dict(locals())
    from odpipe.exporting.convert import Conversion, convert, describe

    print(describe(convert(Conversion(**options)), output))
