import errno
import json

import geopandas as gpd
import h5py
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pyogrio
import pytest
from scipy.sparse import coo_array

from odpipe.errors import InputError, StoreError
from odpipe.generation.request import Request
from odpipe.generation.steps import make_flows
from odpipe.io import desire_lines, exports
from odpipe.io.exports import check_output, write_flows
from odpipe.io.flows import read_flows
from odpipe.io.labels import read_label
from odpipe.io.matrix import Flows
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
    ("ids", "numbers", "moved"),
    [
        (["2", "10", "101"], [2, 10, 101], None),
        (["1.0", "2.0", "10.0"], [1, 2, 10], None),
        (["002", "3,00", "+10"], [2, 3, 10], None),
        (["2", "10", "E1"], [2, 10, 11], "'E1' is 11"),
        (["1", "2", "01"], [1, 2, 3], "'01' is 3"),
        (["Z1", "Z2", "Z10"], [1, 2, 3], "'Z10' is 3"),
        (["7", "north", "external:09", "external:25"], [7, 8, 9, 10], "'external:09' is 9"),
        (["9001000100", "36061000200", "36061000300"], [1, 2, 3], "'9001000100' is 1"),
    ],
)
def test_omx_keeps_the_numbers_of_numbered_zones_and_names_the_others(tmp_path, caplog, ids, numbers, moved):
    values, text_order = np.arange(len(ids) ** 2.0).reshape(len(ids), -1), np.argsort(ids)
    place = np.zeros(len(ids))
    flows = Flows(tuple(sorted(ids)), place, place, {"flow": values[np.ix_(text_order, text_order)]})
    write_flows(flows, tmp_path / "flows.omx")
    with h5py.File(tmp_path / "flows.omx") as file:
        assert file["lookup/zone"].asstr()[:].tolist() == ids
        assert file["lookup/main_index"][:].tolist() == numbers
        np.testing.assert_array_equal(file["data/flow"], values)
    if moved:
        assert all(words in caplog.text for words in ("renumbered", moved, "lookup zone"))
    else:
        assert not caplog.text


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_no_flows_at_all_can_be_written(tmp_path, suffix):
    write_flows(make_flows(Request(TOWN, total=0)), path := tmp_path / f"flows{suffix}")
    assert read_label(path)["figures"]["commuters"] == 0
    if suffix == ".omx":
        with h5py.File(path) as file:
            np.testing.assert_array_equal(file["data/flow"], np.zeros((12, 12)))
    else:
        assert read(path)[0].empty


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
    monkeypatch.setattr(desire_lines, "MAX_LINES", 20)
    generated = make_flows(Request(TOWN, **BOTH))
    write_flows(generated, tmp_path / "flows.gpkg")
    table, label = read(tmp_path / "flows.gpkg")
    assert sorted(table["flow"]) == sorted(generated.matrix.ravel())[-20:]
    assert "Only the 20 largest" in json.loads(label)["omitted"]
    assert "Only the 20 largest" in caplog.text


def test_a_failed_write_leaves_the_earlier_file(tmp_path, monkeypatch):
    def fill_the_disk(_flows, _label, path):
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


def scenario(sparse):
    """A pair that ends, one that begins and one that stays, and commuters from two external zones."""
    zones = ("10", "2", "external:09", "external:25")
    origin, destination = np.array([[3, 0, 1, 1, 2], [0, 1, 0, 1, 1]])
    base, flow = np.array([[5, 4, 0, 2, 1], [6, 0, 3, 2, 1]])
    values = {"base": base, "flow": flow / 1, "change": (flow - base) / 1}
    lon = np.array([1, 2, np.nan, np.nan])
    table = pd.DataFrame(
        {"origin": np.take(zones, origin), "destination": np.take(zones, destination), **values}
    )
    table = table.sort_values(["origin", "destination"], ignore_index=True)
    if sparse:
        return Flows.from_pairs(zones, lon, lon, origin, destination, values, {"observed": True}), table
    matrices = {
        name: coo_array((column, (origin, destination)), (4, 4)).toarray() for name, column in values.items()
    }
    return Flows(zones, lon, lon, matrices, label={"observed": True}), table


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_named_columns_are_written_and_replaced(tmp_path, suffix, sparse):
    flows, table = scenario(sparse)
    pd.testing.assert_frame_equal(flows.frame(), table)
    for _ in range(2):
        write_flows(flows, path := tmp_path / f"flows{suffix}")
    assert read_label(path)["observed"]
    if suffix == ".omx":
        with h5py.File(path) as file:
            zones = pd.DataFrame({"zone": file["lookup/zone"].asstr()[:]})
            assert file["lookup/main_index"][:].tolist() == [2, 10, 11, 12]
            for name in ("base", "flow", "change"):
                np.testing.assert_array_equal(file["data"][name], matrix(table, zones, name))
    else:
        drawn = table if suffix in (".parquet", ".csv") else table[:3]
        pd.testing.assert_frame_equal(read(path)[0], drawn, check_dtype=suffix == ".parquet")


def test_repeated_pairs_are_added_up():
    ends, place = np.array([1, 0, 1]), np.zeros(2)
    flows = Flows.from_pairs("ab", place, place, ends, ends, {"flow": np.array([200, 1, 100], np.uint8)}, {})
    assert flows.frame().to_numpy().tolist() == [["a", "a", 1], ["b", "b", 300]]


def test_many_zones_stay_sparse_and_omx_refuses_them(tmp_path):
    zones, place, ends = list(map(str, range(200_000))), np.zeros(200_000), np.array([5, 199_999])
    flows = Flows.from_pairs(zones, place, place, ends, ends[::-1], {"flow": np.array([1, 2])}, {})
    for suffix in (".parquet", ".csv", ".gpkg"):
        write_flows(flows, tmp_path / f"flows{suffix}")
        assert read(tmp_path / f"flows{suffix}")[0].to_numpy().tolist() == [
            ["5", "199999", 1],
            ["199999", "5", 2],
        ]
    with pytest.raises(InputError, match="200,000 zones, and the limit is 25,000"):
        write_flows(flows, tmp_path / "flows.omx")


def test_a_csvs_label_holds_for_that_very_file_only(tmp_path):
    write_flows(make_flows(Request(TOWN)), path := tmp_path / "flows.csv")
    assert read_label(path)["generated"]
    path.write_text("origin,destination,flow\na,b,1\n")
    assert read_label(path) == {}


@pytest.mark.parametrize("size", [3, 6000])
@pytest.mark.parametrize("rows", [2, 120])
def test_the_returned_table_can_be_edited_without_changing_the_flows(size, rows):
    place, (origin, destination) = np.zeros(size), np.divmod(np.arange(min(rows, size**2)), size)
    values = {"flow": np.ones(len(origin))}
    frame = Flows.from_pairs(
        list(map(str, range(size))), place, place, origin, destination, values, {}
    ).frame()
    frame.loc[0, "flow"] = 7
    assert (frame["flow"][0], values["flow"][0]) == (7, 1)
