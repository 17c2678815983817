"""`odpipe.zones`."""

import os
from pathlib import Path

import geopandas as gpd
import pandas as pd

from odpipe.errors import InputError
from odpipe.geometry import Shapes
from odpipe.io.labels import Label, is_synthetic
from odpipe.io.sources import TableSource, files_among
from odpipe.io.table import header_key
from odpipe.io.write_zones import check_zones_output, write_zones
from odpipe.zoning.boundary import read_boundary, read_given_zones
from odpipe.zoning.cells import h3_cells, square_cells
from odpipe.zoning.outlines import DEGREES, Outlines
from odpipe.zoning.overlay import without_overlaps
from odpipe.zoning.population import read_population


def zones(
    boundary: TableSource,
    *,
    grid: float | None = None,
    h3: int | None = None,
    population: TableSource | None = None,
    population_column: str | None = None,
    osm: str | os.PathLike[str] | None = None,
    id: str | None = None,
    crs: str | None = None,
    layer: str | None = None,
    output: str | os.PathLike[str] | None = None,
) -> gpd.GeoDataFrame:
    """Make zones for `odpipe.generate` from a boundary, a source of population and OpenStreetMap.

    Args:
        boundary: Polygons, as a GeoDataFrame or a file. They are the zones, unless `grid` or `h3` is given.
        grid: Fill the boundary with squares of this side, in metres.
        h3: Fill it with H3 cells of this resolution.
        population: A raster of people per pixel, or polygons or points with their residents.
        population_column: The residents of those polygons or points; by default `population`.
        osm: An OpenStreetMap extract, in which to count points of interest.
        id: The ids of polygons that are kept; by default `zone`, or else 1 to N.
        crs, layer: The boundary's CRS, if it lacks one, and its layer, if the file has several.
        output: A file to write the zones to as well.

    Returns:
        `zone`, the columns of polygons that are kept, `population`, the 34 `poi_*` counts, and the polygons
        on WGS 84. `attrs` names the sources, and has `figures` to check.
    """
    _check_options(grid, h3, id, population, population_column)
    if output is not None:
        check_zones_output(Path(output), files_among(boundary, population, osm))
    label: Label = {"boundary": _name(boundary), "synthetic": False, "figures": {}}
    if grid is None and h3 is None:
        columns, shapes, outlines, name = read_given_zones(boundary, id, crs, layer)
        label["synthetic"] = is_synthetic(boundary)
        if population is not None or osm is not None:
            outlines = Outlines(
                without_overlaps(outlines.shapes, columns["zone"].tolist(), name), outlines.crs
            )
    else:
        area = read_boundary(boundary, crs, layer)
        ids, outlines = h3_cells(area, h3) if h3 is not None else square_cells(area, grid or 0)
        columns, shapes = pd.DataFrame({"zone": ids}), outlines.in_degrees()
        label |= {"h3": h3} if h3 is not None else {"grid_m": grid}
    if population is not None:
        columns = _with_population(columns, outlines, population, population_column, label)
    if osm is not None:
        columns = _with_pois(columns, outlines.in_degrees(), Path(osm), label)
    frame = gpd.GeoDataFrame(columns, geometry=shapes, crs=DEGREES)
    if output is not None:
        write_zones(frame, Path(output), label)
    frame.attrs = label
    return frame


def _check_options(
    grid: float | None, h3: int | None, id: str | None, population: object, population_column: str | None
) -> None:
    if grid is not None and h3 is not None:
        raise InputError("--grid and --h3 contradict each other. Leave out one of them.")
    if id is not None and (grid is not None or h3 is not None):
        raise InputError(
            "--id names the ids of polygons that are kept, and cells get their own. Leave it out."
        )
    if population is None and population_column is not None:
        raise InputError("--population-column names a column of the file that --population gives. Give both.")


def _with_population(
    columns: pd.DataFrame, outlines: Outlines, source: TableSource, column: str | None, label: Label
) -> pd.DataFrame:
    people, synthetic, source_total = read_population(source, column, outlines)
    label |= {"population": _name(source), "synthetic": synthetic}
    label["figures"] |= {"residents": float(people.sum()), "empty_zones": int((people == 0).sum())}
    if source_total is not None:
        label["figures"]["source_residents"] = source_total
    return _replacing(columns, pd.DataFrame({"population": people}))


def _with_pois(columns: pd.DataFrame, shapes: Shapes, extract: Path, label: Label) -> pd.DataFrame:
    from odpipe.zoning.pois import poi_counts

    counts = poi_counts(shapes, extract)
    label |= {"osm": extract.name, "credit": "Points of interest: © OpenStreetMap contributors, ODbL"}
    label["figures"]["pois"] = int(counts.to_numpy().sum())
    return _replacing(columns, counts)


def _replacing(columns: pd.DataFrame, added: pd.DataFrame) -> pd.DataFrame:
    """Readers take `Population` for `population`, and would find two."""
    return pd.concat([columns[[name for name in columns if header_key(name) not in added]], added], axis=1)


def _name(source: TableSource) -> str:
    return "a DataFrame" if isinstance(source, pd.DataFrame) else Path(source).name


def describe(frame: gpd.GeoDataFrame) -> str:
    """Lines for a user to compare with what they know of the place."""
    label, figures = frame.attrs, frame.attrs["figures"]
    lines = [f"{len(frame):,} zones."]
    if "residents" in figures:
        whole = f", of {figures['source_residents']:,.0f} in all" if "source_residents" in figures else ""
        lines.append(f"{figures['residents']:,.0f} residents from {label['population']}{whole}.")
        lines[-1] += f" Zones that have none: {figures['empty_zones']:,}." * bool(figures["empty_zones"])
    elif "population" not in map(header_key, frame.columns):
        lines.append("They have no column population. For `odpipe generate`, add one with --population.")
    if "pois" in figures:
        lines.append(f"{figures['pois']:,} points of interest from {label['osm']}.")
    if label["synthetic"]:
        lines.append("The population is synthetic.")
    return "\n".join(lines)
