"""`odpipe map`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from odpipe.commands.options import Columns, Crs, Dataset, Id, Lat, Layer, Lon, Table
from odpipe.errors import InputError

if TYPE_CHECKING:
    from odpipe.maps.flow_map import FlowMap

_LONGEST_TITLE = 500


def map_flows(
    output: Annotated[Path, typer.Option("--output", "-o", help="A .html page or a .png picture.")],
    zones: Annotated[Path | None, typer.Argument(help="Polygons or points, as for `generate`.")] = None,
    flows: Annotated[Path | None, typer.Argument(help="Long or square: CSV, XLSX, Parquet or OMX.")] = None,
    county: Annotated[
        str | None, typer.Option(help="Take ZONES from the store, and FLOWS too unless you give them.")
    ] = None,
    id: Id = "zone",
    name_column: Annotated[
        str | None, typer.Option("--name", help="The column of zone names. Default: name, if there is one.")
    ] = None,
    crs: Crs = None,
    layer: Layer = None,
    table: Table = None,
    lon: Lon = None,
    lat: Lat = None,
    columns: Columns = None,
    title: Annotated[str | None, typer.Option(help="Default: the name of the place.")] = None,
    tiles: Annotated[
        str | None, typer.Option(help="The page's base map, instead of OpenStreetMap's.", metavar="URL")
    ] = None,
    dataset: Dataset = None,
) -> None:
    """Draw flows or a scenario's change as arrows, with the zones' totals and the trip lengths."""
    if title and len(title) > _LONGEST_TITLE:
        raise InputError(f"--title has {len(title):,} characters. Shorten it to {_LONGEST_TITLE}.")
    write = _writer(output, tiles)
    if county is not None and flows is None:
        from odpipe.maps.stored import county_map

        # With a county, the only file is the flow table.
        flow_map = county_map(county, flows=zones, dataset=dataset, columns=columns)
    elif county is None and zones and flows:
        from odpipe.io.labels import is_synthetic
        from odpipe.io.zones import read_zones
        from odpipe.maps.reading import zones_map

        places = read_zones(zones, id, crs=crs, layer=layer, table=table, lon=lon, lat=lat)
        flow_map = zones_map(places, flows, name_column, columns)
        flow_map = replace(flow_map, synthetic=flow_map.synthetic or is_synthetic(zones, table))
    else:
        raise InputError("Give ZONES and FLOWS, or --county with at most a FLOWS file.")
    flow_map = replace(flow_map, title=title or flow_map.title)
    write(flow_map, output)
    print(f"Wrote {output}: {flow_map.summary}")


def _writer(output: Path, tiles: str | None) -> Callable[[FlowMap, Path], None]:
    if output.suffix.lower() in (".html", ".htm"):
        from odpipe.maps.base_map import OPENSTREETMAP, BaseMap
        from odpipe.maps.page import write_page

        return partial(write_page, base_map=OPENSTREETMAP if tiles is None else BaseMap.at(tiles))
    if output.suffix.lower() != ".png":
        raise InputError(f"Cannot write a map as {output}. End its name with .html or .png.")
    if tiles is not None:
        raise InputError("A picture has no base map. Leave --tiles out, or write a .html page.")
    from odpipe.maps.picture import write_picture

    return write_picture
