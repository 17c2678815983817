"""Files of the kinds behind public bug reports against OD tools, each with its right result."""

import json
import os
import shutil
from pathlib import Path

import geopandas as gpd
import h5py
import pandas as pd
import pytest
import shapely
from typer.testing import CliRunner

import odpipe
from odpipe.commands.app import app
from odpipe.errors import InputError
from odpipe.io.attributes import with_attributes
from odpipe.io.zones import read_zones
from tests.io.files import (
    FLOWS,
    IDS,
    MATRIX,
    SQUARE,
    ZONES,
    rows_of,
    write_book,
    write_csv,
    write_omx,
    write_text,
)
from tests.support import run

pytestmark = pytest.mark.usefixtures("in_tmp_path")

BOXES = shapely.box(ZONES["lon"] - 0.012, ZONES["lat"] - 0.008, ZONES["lon"] + 0.012, ZONES["lat"] + 0.008)
POLYGONS = gpd.GeoDataFrame(ZONES[["zone", "population", "jobs"]], geometry=BOXES, crs=4326)
WHOLE_MAP = "4 zones, 880 commuters, 56% of them inside one zone"


def command(line):
    result = CliRunner().invoke(app, line, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def cpc(truth, prediction=FLOWS, **options):
    return odpipe.score(truth, prediction, **options)["cpc"]


def assert_zones(zones, clean=ZONES):
    """All that a model gets of the zones is what it gets of the clean table."""
    expected = read_zones(clean)
    assert zones.ids == tuple(IDS)
    assert shapely.hausdorff_distance(zones.shapes, expected.shapes).max() < 1e-9
    for column in ("population", "jobs"):
        assert zones.table.counts(column).tolist() == ZONES[column].tolist()


@pytest.mark.parametrize(
    ("lon", "lat", "others"),
    [("x_coord", "y_coord", {}), ("x_coord", "y_coord", {"geometry": ""}), ("INTPTLONG", "INTPTLAT", {})],
)
def test_coordinate_column_names(lon, lat, others):
    table = ZONES.rename(columns={"zone": "GEOID", "lon": lon, "lat": lat}).assign(**others)
    assert_zones(read_zones(write_csv("zones.txt", table, sep="\t"), "GEOID", crs="EPSG:4326"))


def test_coordinates_of_any_name():
    write_csv("zones.csv", ZONES.rename(columns={"lon": "Länge", "lat": "Breite"}))
    with pytest.raises(InputError, match="--lon and --lat"):
        read_zones("zones.csv")
    assert_zones(read_zones("zones.csv", lon="Länge", lat="Breite"))
    write_csv("flows.csv", FLOWS)
    assert WHOLE_MAP in command("map zones.csv flows.csv --lon Länge --lat Breite -o map.html")


@pytest.mark.parametrize(("encoding", "sep"), [("utf-8", ","), ("cp1252", ","), ("utf-16", "\t")])
def test_excel_encodings(encoding, sep):
    names = ["Cañon Park", "Mill End", "Côte Sud", "L\u2019Œil"]
    zones = read_zones(write_csv("zones.txt", ZONES.assign(name=names), encoding=encoding, sep=sep))
    assert_zones(zones)
    assert zones.table.column("name").tolist() == names
    named = FLOWS.replace(
        {end: dict(zip(ZONES["zone"], names, strict=True)) for end in ("origin", "destination")}
    )
    assert cpc(write_csv("flows.txt", named, encoding=encoding, sep=sep), named) == 1


@pytest.mark.parametrize(
    "names",
    [
        ("origin", "dest", "count"),
        ("o_zone_id", "d_zone_id", "volume"),
        ("geo_code1", "geo_code2", "all"),
        ("row", "column", "flow"),
        ("h_geocode", "w_geocode", "S000"),
        ("h_BoroCT2010", "w_BoroCT2010", "count"),
        ("Zone from", "Zone to", "Trips"),
    ],
)
@pytest.mark.parametrize("order", [[0, 1, 2], [1, 0, 2]], ids=["home first", "work first"])
def test_flow_column_names(names, order):
    assert cpc(write_csv("truth.csv", FLOWS.set_axis(names, axis=1).iloc[:, order])) == 1


def test_flow_columns_of_any_name():
    write_csv("truth.csv", FLOWS.set_axis(["Wohnort", "Arbeitsort", "Pendler"], axis=1).iloc[:, ::-1])
    write_csv("flows.csv", FLOWS)
    write_csv("zones.csv", ZONES)
    with pytest.raises(InputError, match="--columns ORIGIN,DESTINATION,FLOW"):
        cpc("truth.csv")
    option = "--columns Wohnort,Arbeitsort,Pendler"
    assert json.loads(command(f"score truth.csv flows.csv {option} --json"))["cpc"] == 1
    assert WHOLE_MAP in command(f"map zones.csv truth.csv {option} -o map.html")
    with pytest.raises(InputError, match="no file has them all"):
        cpc("flows.csv", columns="Wohnort,Arbeitsort,Pendler")


def test_flow_formats():
    square = SQUARE.reset_index(names="from/to")
    write_csv("zones.csv", ZONES)
    for name in (
        write_csv("square.csv", square),
        write_book("square.xlsx", rows_of(square)),
        write_book("long.xlsx", rows_of(FLOWS)),
        write_omx("trips.omx", {"taz": ZONES["zone"]}, trips=MATRIX),
    ):
        assert cpc(name) == 1
        assert WHOLE_MAP in command(f"map zones.csv {name} -o map.html")


def test_id_is_feature_id():
    POLYGONS.to_file("zones.gpkg", FID="zone")
    assert_zones(read_zones("zones.gpkg"), POLYGONS)
    collection = json.loads(POLYGONS.drop(columns="zone").to_json())
    for feature, zone in zip(collection["features"], IDS, strict=True):
        feature["id"] = int(zone)
    assert_zones(read_zones(write_text("zones.geojson", json.dumps(collection)), "id"), POLYGONS)


def test_ids_with_a_decimal_point_keep_their_numbers_in_omx():
    write_csv("zones.csv", ZONES.assign(zone=[1.0, 2.0, 3.0, 10.0]))
    write_text("flows.csv", "origin,destination,flow\n10.0,2.0,7\n")
    command("export zones.csv flows.csv -o flows.omx")
    with h5py.File("flows.omx") as file:
        assert file["lookup/main_index"][:].tolist() == [1, 2, 3, 10]
        assert file["data/flow"][3, 1] == 7


@pytest.mark.parametrize("retype", [float, lambda zone: zone.lstrip("0")], ids=["floats", "lost zeros"])
@pytest.mark.parametrize("columns", [["origin"], ["destination"], ["origin", "destination"]])
def test_score_with_retyped_columns(retype, columns, caplog):
    padded = FLOWS.assign(**{end: FLOWS[end].map("{:05d}".format) for end in ("origin", "destination")})
    write_csv("truth.csv", padded.assign(**{column: padded[column].map(retype) for column in columns}))
    assert odpipe.score("truth.csv", padded) == odpipe.score(padded, padded)
    assert not caplog.records


def test_score_with_total_margins(caplog):
    margins = FLOWS.pivot_table("flow", "origin", "destination", "sum", 0, margins=True, margins_name="Total")
    assert cpc(write_csv("truth.csv", margins.stack().reset_index(name="flow"))) == 1
    assert "'Total' is a total, not a zone" in caplog.text


def test_score_with_unmatched_zones(caplog):
    prefixed = FLOWS.assign(**{end: "TAZ" + FLOWS[end].astype(str) for end in ("origin", "destination")})
    with pytest.raises(InputError, match=r"share no zone.*'TAZ101'.*'101'"):
        cpc(write_csv("prefixed.csv", prefixed))
    write_text("outside.csv", FLOWS.to_csv(index=False) + "101,9001,500\n9001,102,700\n")
    assert cpc("outside.csv") == 2 * 880 / (2080 + 880)
    assert "Only outside.csv has 1 zone, '9001', with 57.7% of its flow" in caplog.text


def test_shapes_and_table_apart():
    POLYGONS[["zone", "geometry"]].to_file("taz.geojson")
    land_use = ZONES[["zone", "population", "jobs"]].assign(name=["North", "Mill End", "South", "East"])
    write_csv("land_use.csv", land_use[::-1])
    with pytest.raises(InputError, match="--table"):
        read_zones("land_use.csv")
    assert_zones(read_zones("taz.geojson", table="land_use.csv"), POLYGONS)
    command(f"map taz.geojson {write_csv('flows.csv', FLOWS)} --table land_use.csv -o map.html")
    assert "Mill End" in Path("map.html").read_text(encoding="utf-8")
    with pytest.raises(InputError, match="'310' has no row in short"):
        read_zones("taz.geojson", table=write_csv("short.csv", land_use[:3]))


@pytest.mark.parametrize("marks", [",.", ".,", " ,"], ids=["commas", "points", "spaces"])
@pytest.mark.parametrize("form", [",", ";", "workbook"])
def test_thousands_separators(marks, form):
    local = ZONES.map(lambda number: f"{number:,}".translate(str.maketrans(",.", marks)))
    name = write_book("z.xlsx", rows_of(local)) if form == "workbook" else write_csv("z.csv", local, sep=form)
    assert_zones(read_zones(name))


@pytest.mark.parametrize("column", ["WKT", "boundary"])
def test_polygons_win_over_lon_and_lat(column):
    table = ZONES.assign(**{column: shapely.to_wkt(BOXES)})
    assert_zones(read_zones(write_csv("zones.csv", table), crs="EPSG:4326"), POLYGONS)
    table.loc[3, column] = ""
    shapes = read_zones(write_csv("gate.csv", table)).shapes
    assert [shape.geom_type for shape in shapes] == ["Polygon"] * 3 + ["Point"]


def test_shapes_as_postgis_writes_them():
    projected = shapely.set_srid(POLYGONS.to_crs(32615).geometry.to_numpy(), 32615)
    as_text = ["SRID=32615;" + text for text in shapely.to_wkt(projected)]
    for cells in (as_text, shapely.to_wkb(projected, hex=True, include_srid=True)):
        assert_zones(read_zones(write_csv("zones.csv", ZONES.assign(geom=cells))), POLYGONS)


def test_wkt_of_any_length():
    coast = shapely.segmentize(BOXES, [2e-7, 1, 1, 1])
    write_csv("zones.csv", ZONES.assign(WKT=shapely.to_wkt(coast, rounding_precision=-1)))
    assert Path("zones.csv").stat().st_size > 9e6
    assert shapely.equals_exact(read_zones("zones.csv").shapes, coast, 1e-9).all()


def test_ids_are_as_a_workbook_shows_them():
    zones = read_zones(write_book("zones.xlsx", rows_of(ZONES), formats={"A": "00000"}))
    assert zones.ids == ("00101", "00102", "00205", "00310")


@pytest.mark.parametrize(
    "rows",
    [
        rows_of(ZONES),
        [[], *rows_of(ZONES)],
        [["Zones of 2020"], [], *rows_of(ZONES)],
        [[None, *row] for row in rows_of(ZONES)],
        [[*row, "", ""] for row in rows_of(ZONES)],
        rows_of(ZONES.astype(str)),
        rows_of(
            ZONES.set_axis([" Zone", "LON", "Lat ", "Population\n", "Jobs"], axis=1).assign(**{"2020": 1})
        ),
        [*rows_of(ZONES), ["Total", None, None, 12150, 6150], [], ["Source: the city"]],
    ],
    ids=["plain", "blank", "title", "column B", "empty headers", "text", "odd headers", "notes"],
)
def test_the_header_of_a_workbook(rows):
    assert_zones(read_zones(write_book("zones.xlsx", rows)))


def test_percent_cells():
    def poverty(values, formats=None):
        zones = read_zones(write_book("zones.xlsx", rows_of(ZONES.assign(poverty_male_pct=values)), formats))
        features = with_attributes(zones, zones.table.counts("population"))[0].features
        return pd.DataFrame(features).dropna(axis=1).iloc[:, -1].tolist()

    assert poverty([0.12, 0.31, 0.08, 0.2], {"F": "0%"}) == poverty([12, 31, 8, 20]) == [12, 31, 8, 20]
    with pytest.raises(InputError, match="may be a share or a percentage"):
        poverty([0.12, 0.31, 0.08, 0.2])


@pytest.mark.parametrize("name", ["taz.shp", "taz.csv"])
def test_zip_with_folder(name):
    Path("taz").mkdir()
    write_text("taz/readme.txt", "The zones of 2020")
    clean = POLYGONS if name.endswith("shp") else ZONES
    if clean is POLYGONS:
        clean.to_file(f"taz/{name}")
    else:
        write_csv(f"taz/{name}", clean, sep=";", decimal=",")
    assert_zones(read_zones(shutil.make_archive("taz", "zip", ".", "taz")), clean)


def test_an_old_label_does_not_make_a_survey_generated():
    write_csv("zones.csv", ZONES)
    generated = FLOWS.copy()
    generated.attrs["generated"] = True
    odpipe.export("zones.csv", generated, "flows.csv")
    command("map zones.csv flows.csv -o map.html")
    assert "Generated flows" in Path("map.html").read_text(encoding="utf-8")
    write_csv("flows.csv", FLOWS.assign(flow=3))
    command("map zones.csv flows.csv -o map.html")
    assert Path("flows.csv.json").exists()
    assert "Generated flows" not in Path("map.html").read_text(encoding="utf-8")


def test_output_survives_a_cp1252_console(tmp_path):
    files = [tmp_path / name for name in (write_csv("zones.csv", ZONES), write_csv("flows.csv", FLOWS))]
    console = os.environ | {"PYTHONIOENCODING": "cp1252"}
    result = run("odpipe", "export", *files, "-o", tmp_path / "東京.csv", env=console)
    assert result.returncode == 0, result.stderr
    assert "880 commuters" in result.stdout
