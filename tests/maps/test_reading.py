import shutil

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image
from typer.testing import CliRunner

from odpipe.commands.app import app
from odpipe.errors import InputError, StoreError
from odpipe.io.zones import read_zones
from odpipe.maps.reading import zones_map
from odpipe.maps.stored import county_map, stored_names
from odpipe.maps.style import SYNTHETIC
from odpipe.settings import load_settings
from odpipe.storage.store import Store, with_provenance
from odpipe.tables.datasets import open_dataset
from odpipe.tables.places import PlacesDataset
from tests.maps.support import draw, page_data, totals
from tests.support import REPO, write_places


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    """The settings of a store that has the synthetic state's tables."""
    settings = load_settings(data=tmp_path_factory.mktemp("maps"), dataset="sample")
    dataset = open_dataset(settings)
    dataset.build(dataset.states)
    return settings


@pytest.fixture
def in_sample(sample, monkeypatch):
    monkeypatch.setenv("ODPIPE_DATA", str(sample.data))
    monkeypatch.setenv("ODPIPE_DATASET", "sample")
    return Store(sample.dataset_dir)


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


def test_an_unknown_id_is_refused_and_the_old_map_kept(town, tmp_path):
    zones, flows = town()
    flows.write_text("origin,destination,flow\n01,02,5\n01,x,5\n")
    (output := tmp_path / "map.html").write_text("earlier")
    with pytest.raises(InputError, match=r"'destination', row 3: 'x' is not a zone .* look like '01'"):
        draw(zones, flows, "-o", output)
    assert output.read_text() == "earlier"


def test_a_county_of_the_store_is_labelled_synthetic(in_sample, tmp_path):
    draw("--county", "99001", "-o", tmp_path / "county.html")
    draw(in_sample.path("zones", "99001"), in_sample.path("od", "99001"), "-o", tmp_path / "files.png")
    assert totals(tmp_path / "county.html")["inflow"] == list(in_sample.load_area("99001").flows.sum(axis=0))
    assert SYNTHETIC in (tmp_path / "county.html").read_text(encoding="utf-8")
    assert Image.open(tmp_path / "files.png").info["Warning"] == SYNTHETIC


def test_synthetic_zones_label_the_map_of_any_flows(in_sample, tmp_path):
    in_sample.read("od", "99001").to_pandas().to_csv(tmp_path / "plain.csv", index=False)
    draw(in_sample.path("zones", "99001"), tmp_path / "plain.csv", "-o", tmp_path / "map.html")
    assert SYNTHETIC in (tmp_path / "map.html").read_text(encoding="utf-8")


def test_a_generated_csv_keeps_its_label_on_the_map(sample, monkeypatch, tmp_path):
    monkeypatch.setenv("ODPIPE_DATA", str(sample.data))
    county, flows = ["--county", "99001", "--dataset", "sample"], tmp_path / "flows.csv"
    CliRunner().invoke(app, ["generate", *county, "-o", str(flows)], catch_exceptions=False)
    for zones in (county, [Store(sample.dataset_dir).path("zones", "99001")]):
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
