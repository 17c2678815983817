"""One labelled layer, as a GeoPackage or as GeoJSON."""

import io
import json
from pathlib import Path

import geopandas as gpd

from odpipe.io.labels import Label


def write_layer(
    frame: gpd.GeoDataFrame, label: Label, path: Path, layer: str, kind: str | None = None
) -> None:
    """`kind` is the type of geometry, which an empty frame cannot show."""
    import pyogrio

    geojson = path.suffix.lower() == ".geojson"
    options = {"DESCRIPTION": json.dumps(label), **({"COORDINATE_PRECISION": 7} if geojson else {})}
    # Some GIS programs open no layer that mixes polygons and multipolygons.
    mixed = not geojson and {"Polygon", "MultiPolygon"} == set(frame.geom_type)
    # GDAL reports no failure of its last writes, so it fills memory and Python fills the file.
    content, driver = io.BytesIO(), "GeoJSON" if geojson else "GPKG"
    pyogrio.write_dataframe(
        frame, content, layer, driver, geometry_type=kind, promote_to_multi=mixed, layer_options=options
    )
    path.write_bytes(content.getvalue())
