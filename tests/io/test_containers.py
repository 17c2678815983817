import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import h5py
import pyogrio
import pytest

from odpipe.errors import InputError
from odpipe.generation.request import Request
from odpipe.generation.steps import make_flows
from odpipe.io import exports
from odpipe.io.exports import check_output, write_flows
from tests.disk import contents
from tests.generation.town import town


@pytest.fixture(scope="module")
def flows():
    return make_flows(Request(town()))


@pytest.fixture
def omx(tmp_path, flows):
    write_flows(flows, tmp_path / "flows.omx")
    return tmp_path / "flows.omx"


@pytest.fixture
def gpkg(tmp_path, flows):
    write_flows(flows, tmp_path / "flows #1.gpkg")
    return tmp_path / "flows #1.gpkg"


def assert_refused(flows, path, message):
    """Both before the work, and at its end."""
    before = contents(path.parent)
    with pytest.raises(InputError, match=message):
        check_output(path, [])
    with pytest.raises(InputError, match=message):
        write_flows(flows, path)
    assert contents(path.parent) == before


@pytest.mark.parametrize("name", ["data/minutes", "data/low", "lookup/district", "notes/author"])
def test_additions_to_an_omx_are_kept(flows, omx, name):
    with h5py.File(omx, "a") as file:
        file[name] = [1]
    assert_refused(flows, omx, "would be lost")


@pytest.mark.parametrize("name", ["/", "data/flow"])
def test_attributes_added_to_an_omx_are_kept(flows, omx, name):
    with h5py.File(omx, "a") as file:
        file[name].attrs["purpose"] = "work"
    assert_refused(flows, omx, "@purpose")


def test_a_users_own_flows_are_kept(flows, tmp_path):
    with h5py.File(tmp_path / "own.omx", "w") as file:
        file["data/flow"] = [[1]]
    town()[["geometry"]].assign(flow=1).to_file(tmp_path / "own.gpkg", layer="flows")
    assert_refused(flows, tmp_path / "own.omx", "holds 'flow'")
    assert_refused(flows, tmp_path / "own.gpkg", "holds 'flows'")


@pytest.mark.parametrize(
    ("change", "name"),
    [
        ("CREATE TABLE layer_styles (qml)", "layer_styles"),
        ("CREATE VIEW large AS SELECT * FROM flows", "large"),
        ("INSERT INTO gpkg_contents (table_name, data_type) VALUES ('aerial', 'tiles')", "aerial"),
        ("ALTER TABLE flows ADD COLUMN remark", "remark"),
        ("ALTER TABLE flows ADD COLUMN high", "high"),
    ],
)
def test_additions_to_a_geopackage_are_kept(flows, gpkg, change, name):
    with closing(sqlite3.connect(gpkg)) as database:
        database.executescript(change)
    assert_refused(flows, gpkg, f"holds '{name}'")


def test_what_cannot_be_read_is_kept(flows, omx, gpkg):
    for path in (omx, gpkg):
        for content in (path.read_bytes()[:-2000], b"origin,destination"):
            path.write_bytes(content)
            assert_refused(flows, path, "Cannot tell what")
        path.write_bytes(b"")
        write_flows(flows, path)


@pytest.mark.parametrize(
    "opening",
    [
        "import h5py; file = h5py.File(omx, 'a')",
        "file = sqlite3.connect(gpkg); file.execute('BEGIN IMMEDIATE')",
        "file = sqlite3.connect(gpkg); file.executescript('PRAGMA journal_mode=WAL; SELECT * FROM flows')",
        "file = sqlite3.connect(gpkg); file.executescript('PRAGMA journal_mode=WAL; CREATE TABLE roads (a)')",
    ],
)
def test_what_another_program_has_open_is_kept(flows, omx, gpkg, opening):
    script = f"import sqlite3, sys; _, omx, gpkg = sys.argv; {opening}; print(flush=True); sys.stdin.read()"
    command = [sys.executable, "-c", script, omx, gpkg]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as program:
        program.stdout.readline()
        assert_refused(flows, omx if "omx" in opening else gpkg, "open in another program")


def crashed_copy(gpkg, change):
    """The files as a program leaves them that dies with `change` in its write-ahead log."""
    with closing(sqlite3.connect(gpkg)) as database:
        database.executescript(f"PRAGMA journal_mode=WAL; {change}")
        return shutil.copytree(gpkg.parent, gpkg.parent / "crashed") / gpkg.name


def test_a_table_in_a_stale_log_is_kept(flows, gpkg):
    path = crashed_copy(gpkg, "CREATE TABLE roads (a)")
    with pytest.raises(InputError, match="holds 'roads'"):
        write_flows(flows, path)
    with closing(sqlite3.connect(path)) as database:
        database.execute("SELECT * FROM roads")


@pytest.mark.parametrize("removed", [False, True])
def test_a_stale_log_does_not_reach_the_new_file(flows, gpkg, removed):
    path = crashed_copy(gpkg, "DELETE FROM flows")
    if removed:
        path.unlink()
    write_flows(flows, path)
    assert list(path.parent.iterdir()) == [path]
    assert len(pyogrio.read_dataframe(path)) == len(flows.frame())


@pytest.mark.parametrize("name", ["flows.omx", "flows.gpkg"])
def test_the_first_releases_outputs_are_replaced(flows, tmp_path, monkeypatch, name):
    with monkeypatch.context() as patch:
        patch.setattr(exports, "_label", lambda flows: {"format": 1, **flows.label})
        write_flows(make_flows(Request(town(), intervals=True)), tmp_path / name)
    write_flows(flows, tmp_path / name)
    assert list(tmp_path.iterdir()) == [tmp_path / name]
