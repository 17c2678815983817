"""`odpipe generate`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from odpipe.io.matrix import Flows

_NAMES_SHOWN = 8


def _text(help_text: str, metavar: str = "COL") -> Any:
    return typer.Option(help=help_text, metavar=metavar)


def generate(
    output: Annotated[
        Path, typer.Option("--output", "-o", help=".parquet, .csv, .omx, or .gpkg or .geojson desire lines.")
    ],
    zones: Annotated[
        Path | None, typer.Argument(help="Polygons or points in any GIS format, or a CSV with lon and lat.")
    ] = None,
    id: Annotated[str, _text("Zone ids.")] = "zone",
    population: Annotated[str | None, _text("Residents, if the column is not named population.")] = None,
    jobs: Annotated[str | None, _text("All jobs in a zone. Sets shares and upper bounds.")] = None,
    workers: Annotated[str | None, _text("All employed residents. Sets shares and upper bounds.")] = None,
    origin_totals: Annotated[str | None, _text("The matrix's row sums, met exactly.")] = None,
    destination_totals: Annotated[str | None, _text("The matrix's column sums, met exactly.")] = None,
    total: Annotated[float | None, _text("The matrix's sum, met exactly.", "N")] = None,
    observed: Annotated[
        Path | None, _text("Known pairs: origin, destination, flow. An absent pair is unknown.", "FILE")
    ] = None,
    diagonal: Annotated[
        bool, typer.Option(help="Count commuters who stay inside their zone, or not.")
    ] = True,
    intervals: Annotated[bool, typer.Option("--intervals", help="Add an 80% interval: low, high.")] = False,
    integer: Annotated[bool, typer.Option("--integer", help="Round, keeping the totals.")] = False,
    model: Annotated[
        str | None, _text("A fit's folder, or a model's name, instead of the shipped weights.", "FIT")
    ] = None,
    crs: Annotated[str | None, _text("The zones' CRS, if the file lacks it.", "CODE")] = None,
    layer: Annotated[str | None, _text("The zones' layer, if the file has several.", "NAME")] = None,
    county: Annotated[str | None, _text("A county of the store, instead of a file.", "FIPS")] = None,
    dataset: Annotated[str | None, _text("Instead of ODPIPE_DATASET.", "NAME")] = None,
) -> None:
    """Estimate the commuting flows of people who both live and work in the given zones."""
    options = {name: value for name, value in locals().items() if name != "output"}
    from odpipe.generation.request import Request
    from odpipe.generation.steps import input_paths, make_flows
    from odpipe.io.exports import check_output, write_flows

    request = Request(**options)
    check_output(output, input_paths(request))
    flows = make_flows(request)
    write_flows(flows, output)
    print(_summary(flows, output))
    if warning := flows.label["warning"]:
        print(f"Warning: {warning}", file=sys.stderr)


def _summary(flows: "Flows", output: Path) -> str:
    label = flows.label
    given = ", ".join(f"{name.replace('_', ' ')} = {value}" for name, value in label["given"].items())
    zones = f"{len(flows.zones):,} zone{'s' if len(flows.zones) > 1 else ''}"
    blend = f", blended with {label['gravity_weight']:.0%} gravity" if label["gravity_weight"] else ""
    lines = [
        f"Wrote {output}: {flows.matrix.sum():,.0f} commuters in {zones}.",
        f"Model: {label['model']}{blend}",
        f"Columns used: {_listed(label['features']) or 'none; population is inferred'}",
        *([f"Columns that this model cannot use: {_listed(label['ignored'])}"] if label["ignored"] else []),
        f"Given: {given}"
        if given
        else "No totals were given, so the number of commuters is an estimate too.",
        label["scope"],
        *(["The zones or the fit are synthetic, so these flows are too."] if label["synthetic"] else []),
    ]
    return "\n".join(lines)


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more
