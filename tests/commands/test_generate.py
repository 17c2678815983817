import geopandas as gpd
import h5py
import pandas as pd
import pytest
from typer.testing import CliRunner

import odpipe
from odpipe.commands.app import app
from tests.generation.town import BOTH, as_points, changed, pairs, town
from tests.support import run


def test_the_command_writes_what_the_function_returns(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    zones, observed = town().rename(columns={"zone": "taz", "population": "pop"}), pairs(("0001", "0002", 9))
    zones.to_file("zones.geojson")
    observed.to_csv("seen.csv", index=False)
    options = "--id taz --population pop --origin-totals sent --destination-totals received --jobs jobs"
    flags = "--workers workers --observed seen.csv --no-diagonal --intervals --integer"
    result = CliRunner().invoke(app, f"generate zones.geojson -o out/flows.parquet {options} {flags}")
    assert result.exit_code == 0, result.output
    assert f"{zones['sent'].sum():,} commuters in 12 zones" in result.stdout
    assert "Columns used: pop\n" in result.stdout
    assert "both live and work in these zones" in result.stdout
    columns = {"id": "taz", "population": "pop", "jobs": "jobs", "workers": "workers", **BOTH}
    expected = odpipe.generate(
        zones, **columns, observed=observed, diagonal=False, intervals=True, integer=True
    )
    pd.testing.assert_frame_equal(pd.read_parquet("out/flows.parquet"), expected)


def test_a_run_ends_with_lines_to_check_and_warns_of_odd_zones(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    town(step=3).assign(poi_office=2, population=2e7).to_file("zones.gpkg")
    result = CliRunner().invoke(app, "generate zones.gpkg -o flows.omx --no-workers")
    assert result.exit_code == 0
    for part in ("commuters per resident", "cannot use: poi_office\n", "Given: jobs = jobs\n", ": CPC 0."):
        assert part in result.stdout
    assert result.stderr.startswith("Warning: These zones are unlike")


@pytest.mark.parametrize(
    ("output", "message"),
    [("flows.csv", "column 'population', row 4: '-3' is negative"), ("zones.csv", "overwrite an input")],
)
def test_a_mistake_is_one_line_and_writes_nothing(tmp_path, output, message):
    text = changed(as_points(town()), 2, population=-3).to_csv(index=False)
    (tmp_path / "zones.csv").write_text(text)
    result = run("odpipe", "generate", tmp_path / "zones.csv", "-o", tmp_path / output)
    assert result.returncode == 1
    assert message in result.stderr
    assert result.stderr.count("\n") == 1
    assert [path.read_text() for path in tmp_path.iterdir()] == [text]


def test_generating_loads_no_library_that_only_training_needs(tmp_path):
    town().to_file(zones := tmp_path / "zones.geojson")
    code = (
        "import sys; from odpipe.commands.app import app; app(sys.argv[1:], standalone_mode=False); "
        "print({'dagster', 'lightgbm', 'sklearn', 'torch_geometric'} & set(sys.modules))"
    )
    assert run("python", "-c", code, "generate", zones, "-o", tmp_path / "flows.csv").stdout.endswith(
        "set()\n"
    )


def test_every_format_and_the_map_take_the_external_zone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    town().assign(zone=range(101, 113)).to_file("zones.geojson")
    commands = [f"generate zones.geojson --external -o flows.{suffix}" for suffix in ("csv", "omx", "gpkg")]
    for command in (*commands, "map zones.geojson flows.csv -o map.html"):
        result = CliRunner().invoke(app, command)
        assert result.exit_code == 0, result.output
    with h5py.File("flows.omx") as file:
        assert file["lookup/main_index"][:].tolist() == list(range(101, 114))
        assert file["lookup/zone"][-1] == b"external"
    assert len(gpd.read_file("flows.gpkg")) == 144
