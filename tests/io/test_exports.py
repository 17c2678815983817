import errno
import json

import geopandas as gpd
import h5py
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pyogrio
import pytest

from odpipe.errors import InputError, StoreError
from odpipe.generation.request import Request
from odpipe.generation.steps import make_flows
from odpipe.io import exports
from odpipe.io.exports import check_output, write_flows
from odpipe.io.flows import read_flows
from tests.generation.town import BOTH, matrix, town

TOWN = town()
SUFFIXES = [".parquet", ".csv", ".omx", ".gpkg", ".geojson"]


@pytest.fixture(autouse=True)
def _several_blocks(monkeypatch):
    monkeypatch.setattr("odpipe.io.matrix._CELLS_PER_BLOCK", 50)


def read(path):
    if path.suffix == ".parquet":
        return pd.read_parquet(path), pq.read_metadata(path).metadata[b"odpipe"]
    if path.suffix == ".csv":
        return pd.read_csv(path, dtype={"origin": str, "destination": str}), path.with_suffix(
            ".csv.json"
        ).read_text()
    label = pyogrio.read_info(path)["layer_metadata"]["DESCRIPTION"]
    return pyogrio.read_dataframe(path, read_geometry=False), label


@pytest.mark.parametrize("integer", [False, True])
@pytest.mark.parametrize("suffix", [".parquet", ".csv", ".gpkg", ".geojson"])
def test_a_table_comes_back_whole_and_labelled(tmp_path, suffix, integer):
    generated = make_flows(Request(TOWN, intervals=True, integer=integer))
    write_flows(generated, tmp_path / f"flows{suffix}")
    table, label = read(tmp_path / f"flows{suffix}")
    pd.testing.assert_frame_equal(table, generated.frame(), check_dtype=suffix != ".geojson", rtol=1e-12)
    assert json.loads(label)["generated"] is True


def test_omx_has_the_matrices_and_both_lookups(tmp_path):
    generated = make_flows(Request(TOWN, intervals=True))
    write_flows(generated, tmp_path / "flows.omx")
    with h5py.File(tmp_path / "flows.omx") as file:
        assert (file.attrs["OMX_VERSION"], file.attrs["SHAPE"].tolist()) == (b"0.2", [12, 12])
        assert json.loads(file.attrs["odpipe"])["generated"] is True
        assert file["lookup/zone"].asstr()[:].tolist() == TOWN["zone"].tolist()
        assert file["lookup/main_index"][:].tolist() == list(range(1, 13))
        for name in ("flow", "low", "high"):
            assert file["data"][name].chunks
            np.testing.assert_array_equal(file["data"][name], matrix(generated.frame(), TOWN, name))


@pytest.mark.parametrize(
    ("ids", "numbers"),
    [
        (["2", "10", "101"], [2, 10, 101]),
        (["10", "2", "east"], [1, 2, 3]),
        (["01", "1", "2"], [1, 2, 3]),
        (["36061000100", "36061000200", "36061000300"], [1, 2, 3]),
    ],
)
def test_omx_keeps_the_numbers_of_numbered_zones_in_their_order(tmp_path, ids, numbers):
    zones = TOWN[:3].assign(zone=ids)
    generated = make_flows(Request(zones))
    write_flows(generated, tmp_path / "flows.omx")
    with h5py.File(tmp_path / "flows.omx") as file:
        assert file["lookup/zone"].asstr()[:].tolist() == ids
        assert file["lookup/main_index"][:].tolist() == numbers
        np.testing.assert_array_equal(file["data/flow"], matrix(generated.frame(), zones))


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_no_flows_at_all_can_be_written(tmp_path, suffix):
    write_flows(make_flows(Request(TOWN, total=0)), tmp_path / f"flows{suffix}")
    assert (tmp_path / f"flows{suffix}").stat().st_size


def test_csv_ids_never_run_as_formulas_and_come_back_unchanged(tmp_path):
    ids = ["=1+1", "+A1", "-B2", "@SUM(A1)", "'=x", "'plain", "-7", "007", 'a,"b";c', "NA", "Zürich", "x\ny"]
    write_flows(make_flows(Request(TOWN.assign(zone=ids))), tmp_path / "flows.csv")
    cells = set(pd.read_csv(tmp_path / "flows.csv", dtype=str, keep_default_na=False)["origin"])
    assert cells == {"'=1+1", "'+A1", "'-B2", "'@SUM(A1)", "''=x", *ids[5:]}
    assert set(read_flows(tmp_path / "flows.csv", "flows").zones) == set(ids)


def test_desire_lines_are_valid_and_take_the_short_way(tmp_path):
    zones = pd.DataFrame({"zone": ["a", "b"], "lon": [179.99, -179.99], "lat": -17, "population": 4000})
    write_flows(make_flows(Request(zones)), tmp_path / "flows.geojson")
    lines = gpd.read_file(tmp_path / "flows.geojson")
    assert lines.is_valid.all()
    np.testing.assert_allclose(lines.geometry[1].coords, [(179.99, -17), (180.01, -17)])


def test_of_too_many_lines_the_largest_are_kept_and_the_file_says_so(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(exports, "MAX_LINES", 20)
    generated = make_flows(Request(TOWN, **BOTH))
    write_flows(generated, tmp_path / "flows.gpkg")
    table, label = read(tmp_path / "flows.gpkg")
    assert sorted(table["flow"]) == sorted(generated.matrix.ravel())[-20:]
    assert "Only the 20 largest" in json.loads(label)["omitted"]
    assert "Only the 20 largest" in caplog.text


def test_a_failed_write_leaves_the_earlier_file(tmp_path, monkeypatch):
    def fill_the_disk(_, path):
        path.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setitem(exports._WRITERS, ".csv", fill_the_disk)
    (tmp_path / "flows.csv").write_text("earlier")
    with pytest.raises(StoreError, match="disk is full"):
        write_flows(make_flows(Request(TOWN)), tmp_path / "flows.csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_outputs_that_would_destroy_something_are_refused(tmp_path):
    TOWN.to_file(source := tmp_path / "zones.gpkg")
    (tmp_path / "link.gpkg").symlink_to(source)
    (tmp_path / "folder.csv").mkdir()
    with h5py.File(tmp_path / "skims.omx", "w") as file:
        file["data/minutes"] = np.ones((2, 2))
    for name, inputs, message in (
        ("zones.gpkg", [source], "overwrite an input"),
        ("link.gpkg", [source], "overwrite an input"),
        ("zones.csv", [tmp_path / "zones.csv.json"], "overwrite an input"),
        ("zones.gpkg", [], "holds 'zones'"),
        ("skims.omx", [], "holds 'minutes'"),
        ("folder.csv", [], "is a folder"),
        ("zones.gpkg/flows.csv", [], "is a file"),
        ("flows.xlsx", [], r"End its name in \.parquet"),
    ):
        with pytest.raises(InputError, match=message):
            check_output(tmp_path / name, inputs)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_earlier_output_is_replaced_but_not_while_it_is_an_input(tmp_path, suffix):
    path = tmp_path / f"flows{suffix}"
    write_flows(make_flows(Request(TOWN)), path)
    check_output(path, [])
    with pytest.raises(InputError, match="overwrite an input"):
        check_output(path, [path])
