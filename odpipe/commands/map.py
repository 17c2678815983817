"""`odpipe map`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from odpipe.errors import InputError


def map_flows(
    output: Annotated[Path, typer.Option("--output", "-o", help="A .html page or a .png picture.")],
    zones: Annotated[Path | None, typer.Argument(help="Polygons or points, as for `generate`.")] = None,
    flows: Annotated[Path | None, typer.Argument(help="CSV or Parquet: origin, destination, flow.")] = None,
    county: Annotated[
        str | None, typer.Option(help="Take ZONES from the store, and FLOWS too unless you give them.")
    ] = None,
    id_column: Annotated[str, typer.Option("--id", help="The column of zone ids.")] = "zone",
    name_column: Annotated[
        str | None, typer.Option("--name", help="The column of zone names. Default: name, if there is one.")
    ] = None,
    crs: Annotated[str | None, typer.Option(help="The zones' CRS, if the file names none.")] = None,
    layer: Annotated[str | None, typer.Option(help="The zones' layer, if the file has several.")] = None,
    title: Annotated[str | None, typer.Option(help="Default: the flows' file name, or the county.")] = None,
    dataset: Annotated[str | None, typer.Option(help="Instead of ODPIPE_DATASET.")] = None,
) -> None:
    """Draw desire lines, inflow and outflow by zone, and trip lengths."""
    from odpipe.maps import reading

    write = reading.writer_for(output)
    if county is not None and flows is None:
        # With a county, the only file is the flow table.
        flow_map = reading.county_map(county, flows=zones, dataset=dataset)
    elif county is None and zones and flows:
        from odpipe.io.zones import read_zones

        flow_map = reading.zones_map(read_zones(zones, id_column, crs=crs, layer=layer), flows, name_column)
    else:
        raise InputError("Give ZONES and FLOWS, or --county with at most a FLOWS file.")
    write(replace(flow_map, title=title or flow_map.title), output)
    print(f"Wrote {output}: {flow_map.summary}")
