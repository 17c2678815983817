import json
import re
import shutil

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image
from scipy import sparse
from typer.testing import CliRunner

from odpipe.commands.app import app
from odpipe.errors import InputError, StoreError
from odpipe.geometry import WGS84
from odpipe.io.limits import MAX_ZONES
from odpipe.io.zones import read_zones
from odpipe.maps import towns
from odpipe.maps.classes import change_classes, count_classes, width_classes
from odpipe.maps.flow_map import FlowMap
from odpipe.maps.ground import Ground
from odpipe.maps.labels import Labels
from odpipe.maps.names import Names, area_title
from odpipe.maps.page import write_page
from odpipe.maps.picture import make_picture
from odpipe.maps.reading import county_map, stored_names, zones_map
from odpipe.maps.style import SYNTHETIC, house_style
from odpipe.settings import load_settings
from odpipe.storage.store import Store, with_provenance
from odpipe.tables.places import PlacesDataset
from tests.support import REPO, write_places


def draw(*arguments):
    return CliRunner().invoke(app, ["map", *map(str, arguments)], catch_exceptions=False)


def page_data(path):
    return json.loads(re.search(r'application/json">(.*?)</script>', path.read_text(encoding="utf-8"))[1])


def totals(path, measure="flow"):
    return {name: total["values"] for name, total in page_data(path)["measures"][measure]["totals"].items()}


def points_map(lon, lat, flows, title="Points", names=None):
    ids = [f"{n:011d}" for n in range(len(lon))]
    ground = Ground.of(shapely.points(lon, lat))
    return FlowMap(title, Names(ids, ground, names), sparse.csr_array(flows, dtype=float))


def drawn_picture(flow_map):
    with house_style():
        FigureCanvasAgg(figure := make_picture(flow_map)).draw()
    return figure


@pytest.fixture
def in_sample(sample, monkeypatch):
    monkeypatch.setenv("ODPIPE_DATA", str(sample.settings.data))
    monkeypatch.setenv("ODPIPE_DATASET", "sample")
    return Store(sample.root)


def test_the_page_holds_the_totals_and_each_direction(town, tmp_path):
    result = draw(*town(), "-o", tmp_path / "map.html")
    data = page_data(tmp_path / "map.html")["measures"]["flow"]
    assert "3 zones, 200 commuters, 50% of them inside one zone" in result.output
    assert totals(tmp_path / "map.html") == {"inflow": [110, 30, 60], "outflow": [190, 10, 0]}
    assert (data["inside"], data["lines"]) == ([100, 0, 0], [[0, 2, 60], [0, 1, 30], [1, 0, 10]])
    assert (data["destinations"][0], data["origins"][0]) == ([[2, 1], [60, 30], 0, 90], [[1], [10], 0, 10])


def test_partners_that_the_page_leaves_out_are_counted(tmp_path):
    flows = np.zeros((131, 131))
    flows[0] = np.arange(131)
    write_page(points_map(np.linspace(0, 1, 131), np.zeros(131), flows), tmp_path / "map.html")
    zones, _, rest, whole = page_data(tmp_path / "map.html")["measures"]["flow"]["destinations"][0]
    assert (len(zones), rest, whole) == (100, sum(range(31)), sum(range(131)))


def test_a_scenario_with_external_and_removed_zones(town, tmp_path):
    (zones, flows), page = town(), tmp_path / "map.html"
    rows = ["01,02,9,5,-4", "01,gone,3,0,-3", "03,01,2,0,-2", "external:25,01,6,7,1", "02,external,0,2,2"]
    flows.write_text("\n".join(["origin,destination,base,flow,change", *rows]))
    result = draw(zones, flows, "-o", page)
    assert "5 commuters in the plan (-9 on the base)" in result.output
    assert "another 7 come in and 2 go out" in result.output
    assert (totals(page, "base")["outflow"], totals(page, "plan")["inflow"]) == ([12, 0, 2], [0, 5, 0])
    assert totals(page, "change") == {
        "inflow": [-2, -4, 0],
        "outflow": [-7, 0, -2],
        "entering": [1, 0, 0],
        "leaving": [0, 2, 0],
    }
    assert page_data(page)["captions"][3:] == [
        "Outside the area",
        "Massachusetts (outside)",
        "gone (removed)",
    ]


@pytest.mark.parametrize("suffix", ["csv", "omx"])
def test_the_file_of_a_scenario_is_drawn_on_its_plan(tmp_path, suffix):
    today, plan, path = REPO / "examples/zones.csv", REPO / "examples/plan.csv", tmp_path / f"change.{suffix}"
    CliRunner().invoke(app, ["scenario", *map(str, (today, plan, "-o", path))], catch_exceptions=False)
    flow_map = zones_map(read_zones(plan), path)
    change = flow_map.shown
    assert change.inflow.sum() == pytest.approx(flow_map.flows.sum() - flow_map.base.sum())
    assert (flow_map.ids[change.inflow.argmax()], change.inflow.min() < 0) == ("synthetic-03", True)
    with pytest.raises(InputError, match="a scenario needs the zones of its plan"):
        zones_map(read_zones(today), path)


def test_census_codes_get_names_only_in_the_us():
    def captions(ids, lon, lat):
        return Names(ids, Ground.of(shapely.buffer(shapely.points(lon, lat), 0.02))).captions()

    assert area_title("53033") == "King County, Washington"
    assert captions(["53033008100", "53033023804"], [-122.334, -122.2], [47.606, 47.615]) == [
        "Tract 81, near Seattle",
        "Tract 238.04, near Bellevue",
    ]
    assert captions(["36001", "36029"], [-73.76, -78.88], [42.65, 42.89]) == ["Albany County", "Erie County"]
    assert captions(["01001", "01003"], [9.44, 10.69], [54.78, 53.87]) == [
        "01001, near Flensburg",
        "01003, near Lübeck",
    ]


def test_a_city_is_labelled_before_its_many_zones_but_not_before_its_only_one():
    def first_label(columns):
        edges = np.linspace(174.6, 174.9, columns + 1)
        ids = [f"Ward {number}" for number in range(columns)]
        ground = Ground.of(shapely.box(edges[:-1], -37, edges[1:], -36.8))
        return Names(ids, ground, ids).labels(np.ones(columns))[0].text

    assert (first_label(40), first_label(1)) == ("Auckland", "Ward 0")


def test_a_place_keeps_its_zone_names(tmp_path):
    write_places(tmp_path / "places")
    settings = load_settings(dataset="places", places=tmp_path / "places")
    dataset = PlacesDataset(settings)
    state = dataset.states[0]
    path = dataset.places[state.name].zones_file
    zones = pd.read_csv(path, dtype={"zone": str}).sort_values("zone")
    zones.assign(name="Ward " + zones["zone"]).to_csv(path, index=False)
    dataset.build([state])
    assert stored_names(settings, state.name).own == list("Ward " + zones["zone"])


@pytest.mark.slow
def test_the_towns_need_no_cache_folder(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setattr(towns, "user_cache_path", lambda name: tmp_path / "file" / name)
    assert "Utrecht" in set(towns._all_towns.__wrapped__()["name"])


def test_new_yorks_flows_spread_over_the_classes_of_width(samples):
    folder = samples / "ny_counties_2011"
    zones = read_zones(folder / "NY_counties_2011.geojson", "tile_id")
    flows = zones_map(zones, folder / "NY_commuting_flows_2011.csv").lines(124).flow
    classes = pd.Series(flows).groupby(width_classes(flows).of(flows))
    assert len(classes) == 5
    assert (classes.max() < 5 * classes.min()).all()


@pytest.mark.parametrize("classify", [width_classes, count_classes, change_classes])
@pytest.mark.parametrize("values", [[7], [100, 140], [1, 1, 5, 50, 1416, 39296, 429343]])
def test_every_value_lies_in_the_range_of_its_class(classify, values):
    values = np.array(values + [-value for value in values[1:]] * (classify is change_classes), float)
    classes = classify(values)
    assert len(set(classes.looks)) == len(classes.labels) == len(classes.breaks) + 1
    for value, position in zip(values, classes.of(values), strict=True):
        label = classes.labels[position]
        ends = [float(end.replace(",", "")) for end in re.findall(r"[\d,]+", label)]
        assert ends[0] <= abs(value) <= ends[-1]
        assert label.startswith("loses") == (value < 0)


def test_the_picture_keeps_a_long_title_and_draws_chinese(caplog, recwarn):
    title = "北京市通勤流量图" * 12 + " and " + "WIDE WORDS " * 12 + "end"
    flows = [[1, 20, 0], [3, 4, 0], [0, 0, 1]]
    figure = drawn_picture(
        points_map([116.3, 116.6, 116.45], [39.9, 39.9, 40.1], flows, title, ["海淀区", "朝阳区", ""])
    )
    heading = [text for text in figure.texts if text.get_fontsize() == 16]
    assert "".join(text.get_text() for text in heading).replace(" ", "") == title.replace(" ", "")
    top = figure.axes[0].title.get_window_extent().y1
    for box in (text.get_window_extent() for text in figure.texts):
        assert (box.x1 < figure.bbox.x1, top < box.y0, box.y1 < figure.bbox.y1) == (True, True, True)
    labels = figure.findobj(Labels)[0].drawn
    assert {"海淀区", "朝阳区", "Beijing"} <= {label.text for label in labels}
    assert all(box.count_overlaps(list(labels.values())) == 1 for box in labels.values())
    assert (caplog.text, [str(warning.message) for warning in recwarn]) == ("", [])


def test_point_zones_do_not_hide_each_other():
    lon = np.r_[np.tile(np.arange(4) / 1000, 4), 0, 0, 0.5, 1, 2, 3]
    lat = np.r_[np.repeat(np.arange(4) / 1000, 4), 0, 0, 0.5, 1, 2, 3]
    ground = Ground.of(shapely.points(lon, lat))
    assert shapely.contains_xy(ground.shapes, *ground.centres.T).all()
    assert shapely.area(ground.shapes).sum() == pytest.approx(shapely.union_all(ground.shapes).area)


def test_a_point_in_the_middle_of_a_polygon_lies_on_top():
    ground = Ground.of(np.array([shapely.Point(0, 0), shapely.box(-0.1, -0.1, 0.1, 0.1)]))
    assert (list(ground.drawing_order), ground.sizes.min() > 0) == ([1, 0], True)


def test_a_zone_of_very_many_points_becomes_a_disc():
    cloud = shapely.multipoints(np.random.default_rng(0).random((400_001, 2)))
    ground = Ground.of(np.array([cloud, shapely.box(1, 0, 2, 1)]))
    assert (list(ground.is_disc), ground.lon[0]) == ([True, False], pytest.approx(0.5, abs=0.01))


@pytest.mark.parametrize("suffix", ["html", "png"])
def test_antipodes_are_a_map(tmp_path, suffix):
    (tmp_path / "zones.csv").write_text("zone,lon,lat\na,10,40\nb,10,40\nc,-170,-40\n")
    (tmp_path / "flows.csv").write_text("origin,destination,flow\na,c,5\n")
    draw(tmp_path / "zones.csv", tmp_path / "flows.csv", "-o", tmp_path / f"map.{suffix}")
    flow_map = zones_map(read_zones(tmp_path / "zones.csv"), tmp_path / "flows.csv")
    assert flow_map.trip_lengths().mean_km == pytest.approx(20_004, abs=1)


def test_zones_across_the_antimeridian_lie_side_by_side():
    cut = shapely.MultiPolygon([shapely.box(179.9, -17, 180, -16.9), shapely.box(-180, -17, -179.9, -16.9)])
    ground = Ground.of(np.array([cut, shapely.box(-179.9, -17, -179.8, -16.9)]))
    assert ground.bounds[2] - ground.bounds[0] == pytest.approx(0.3 * 111.32, rel=1e-3)
    assert shapely.intersects_xy(shapely.buffer(ground.shapes, 0.01), *ground.centres.T).all()


def test_names_are_trimmed_and_may_be_missing_or_repeated(town):
    zones, flows = town(Name=[" Docks ", None, "Docks"])
    first, second, third = zones_map(read_zones(zones), flows).names.captions()
    assert (first, second[:2], third) == ("Docks (01)", "02", "Docks (03)")


def test_trip_lengths_are_those_between_zones(town):
    zones, flows = town()
    trips = zones_map(read_zones(zones), flows).trip_lengths()
    assert trips.mean_km == pytest.approx(11.132 * (0.4 + 2 * 0.6), rel=1e-3)
    assert trips.shares[trips.shares > 0] == pytest.approx([0.4, 0.6])
    assert trips.edges_km[np.flatnonzero(trips.shares)[0]] == 11


@pytest.mark.parametrize(
    ("lon", "lat"), [((179.9, -179.9), (-17, -17)), ((-122, -71), (47, 42)), ((20, 26), (68, 70))]
)
def test_lengths_hold_anywhere(lon, lat):
    geodesic_km = WGS84.inv(lon[0], lat[0], lon[1], lat[1])[2] / 1000
    assert points_map(lon, lat, [[0, 5], [0, 0]]).trip_lengths().mean_km == pytest.approx(
        geodesic_km, rel=1e-3
    )


@pytest.mark.parametrize("suffix", ["html", "PNG"])
@pytest.mark.parametrize("flow", [0, 7])
def test_one_point_is_a_map(tmp_path, suffix, flow):
    (tmp_path / "zones.csv").write_text("zone,lon,lat\na,5,52\n")
    (tmp_path / "flows.csv").write_text(f"origin,destination,flow\na,a,{flow}\n")
    output = tmp_path / f"map.{suffix}"
    result = draw(tmp_path / "zones.csv", tmp_path / "flows.csv", "-o", output, "--title", r"$\frac{ $")
    assert f"1 zone, {flow} commuters" in result.output
    assert page_data(output)["shapes"][0] if suffix == "html" else Image.open(output).width == 1500


def test_a_polygon_that_crosses_itself_is_drawn_whole():
    shapes = np.array(
        [shapely.Polygon([(0, 0), (0.1, 0.1), (0.1, 0), (0, 0.1)]), shapely.box(0.1, 0, 0.2, 0.1)]
    )
    bow_tie, square = shapely.area(Ground.of(shapes).shapes)
    assert bow_tie == pytest.approx(square / 2, rel=0.01)


def test_fractions_inside_zones_leave_no_trips_between_them():
    flows = np.diag(np.random.default_rng(0).random(200))
    assert points_map(np.linspace(0, 1, 200), np.zeros(200), flows).between == 0


def test_the_map_opens_on_the_busy_part():
    lon = np.r_[np.tile(np.linspace(0, 0.1, 11), 11), 3]
    lat = np.r_[np.repeat(np.linspace(0, 0.1, 11), 11), 3]
    west, _, east, _ = points_map(lon, lat, np.eye(len(lon))).focus()
    assert 11 < east - west < 15


@pytest.mark.slow
def test_the_page_of_the_most_zones_is_under_15_mb(tmp_path):
    rng = np.random.default_rng(0)
    lon, lat = rng.uniform(0, 2, (2, MAX_ZONES))
    ground = Ground.of(shapely.buffer(shapely.points(lon, lat), 0.005, quad_segs=32))
    flows = sparse.random_array((MAX_ZONES + 1,) * 2, density=0.002, rng=rng, format="csr")
    ids = [f"{number:011d}" for number in range(MAX_ZONES)]
    names = Names(ids, ground, [f"Census tract {zone}" for zone in ids])
    write_page(FlowMap("Many", names, flows, ["external"], base=0.9 * flows), tmp_path / "map.html")
    assert (tmp_path / "map.html").stat().st_size < 15e6


def test_an_unknown_id_is_refused_and_the_old_map_kept(town, tmp_path):
    zones, flows = town()
    flows.write_text("origin,destination,flow\n01,02,5\n01,x,5\n")
    (output := tmp_path / "map.html").write_text("earlier")
    with pytest.raises(InputError, match=r"'destination', row 3: 'x' is not a zone .* look like '01'"):
        draw(zones, flows, "-o", output)
    assert output.read_text() == "earlier"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("ZONES FLOWS -o map.pdf", "End its name with .html or .png"),
        ("ZONES FLOWS --tiles https://tiles/{s}/{z}/{x}/{y} -o map.html", "no other field"),
        ("ZONES FLOWS --tiles https://tiles/{z}/{x}/{y} -o map.png", "A picture has no base map"),
        (f"ZONES FLOWS --title {'x' * 501} -o map.png", "Shorten it to 500"),
        ("ZONES -o map.html", "Give ZONES and FLOWS"),
        ("ZONES FLOWS --county 99001 -o map.html", "Give ZONES and FLOWS"),
        ("ZONES FLOWS --name label -o map.html", "no column 'label'.*--name"),
    ],
)
def test_mistaken_arguments_are_explained(town, arguments, message):
    files = dict(zip(("ZONES", "FLOWS"), town(), strict=True))
    with pytest.raises(InputError, match=message):
        draw(*(files.get(word, word) for word in arguments.split()))


def test_a_county_of_the_store_is_labelled_synthetic(in_sample, tmp_path):
    draw("--county", "99001", "-o", tmp_path / "county.html")
    draw(in_sample.path("zones", "99001"), in_sample.path("od", "99001"), "-o", tmp_path / "files.png")
    assert totals(tmp_path / "county.html")["inflow"] == list(in_sample.load_area("99001").flows.sum(axis=0))
    assert SYNTHETIC in (tmp_path / "county.html").read_text(encoding="utf-8")
    assert Image.open(tmp_path / "files.png").info["Warning"] == SYNTHETIC


def test_a_generated_csv_keeps_its_label_on_the_map(sample, monkeypatch, tmp_path):
    monkeypatch.setenv("ODPIPE_DATA", str(sample.settings.data))
    county, flows = ["--county", "99001", "--dataset", "sample"], tmp_path / "flows.csv"
    CliRunner().invoke(app, ["generate", *county, "-o", str(flows)], catch_exceptions=False)
    for zones in (county, [Store(sample.root).path("zones", "99001")]):
        draw(*zones, flows, "-o", tmp_path / "map.html")
        page = (tmp_path / "map.html").read_text(encoding="utf-8")
        assert SYNTHETIC in page
        assert "Generated flows, not observed ones." in page


def test_a_county_without_flows_takes_a_file_or_its_generated_flows(in_sample, tmp_path, monkeypatch):

    root = shutil.copytree(in_sample.root / "zones", tmp_path / "sample" / "zones").parent
    monkeypatch.setenv("ODPIPE_DATA", str(tmp_path))
    with pytest.raises(StoreError, match="odpipe generate"):
        county_map("99161")
    ids = in_sample.read("zones", "99161")["zone"]
    flows = pa.table({"origin": ids[:1], "destination": ids[1:2], "flow": [2.5]})
    (root / "generated_od").mkdir()
    pq.write_table(with_provenance(flows, {"generated": True}), root / "generated_od" / "99161.parquet")
    pq.write_table(flows, tmp_path / "mine.parquet")
    assert (county_map("99161").between, county_map("99161").note) == (
        2.5,
        "Generated flows, not observed ones.",
    )
    assert county_map("99161", tmp_path / "mine.parquet").note == "Flows from mine.parquet."
