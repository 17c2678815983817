import subprocess
import sys

import geopandas as gpd
import h5py
import pandas as pd
import pytest
from typer.testing import CliRunner

import odpipe
from odpipe.commands.app import app
from odpipe.errors import InputError
from tests.observed.border import kent, write_states


@pytest.fixture(autouse=True)
def _folder(_own_settings, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_states(tmp_path / "mirror")
    monkeypatch.setenv("ODPIPE_MIRROR", "mirror")
    kent().rename(columns={"zone": "taz"}).to_file("taz.gpkg")


def lodes(arguments):
    return CliRunner().invoke(app, f"lodes {arguments}", catch_exceptions=False)


def test_the_command_writes_what_the_function_returns_and_says_who_crosses_the_edge():
    result = lodes("taz.gpkg --id taz -o flows.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet("flows.parquet"), odpipe.lodes("taz.gpkg", id="taz"))
    assert result.stdout.splitlines()[:4] == [
        "Wrote flows.parquet: 7 jobs with home and work in 2 zones.",
        "Observed: LODES7, 2018, JT00 (all jobs), in RI.",
        "Commuting in: 208 jobs, 97% of all in the zones.",
        "Commuting out: 8 jobs elsewhere in RI, and those in other states, which were not read.",
    ]


def test_an_omx_file_has_a_matrix_for_each_segment_and_can_be_written_again():
    for _ in range(2):
        result = lodes("taz.gpkg --id taz --external state --segments --zones-output jobs.gpkg -o hbw.omx")
    assert result.stderr.startswith("Warning: LODES has no aux file of 2018 for AL,")
    with h5py.File("hbw.omx") as file:
        zones = [zone.decode() for zone in file["lookup/zone"]]
        assert zones == ["a", "b", "external:09", "external:25", "external:44", "external:46"]
        assert file["data/flow"][0].tolist() == file["data/se02"][0].tolist() == [1, 6, 0, 2048, 0, 0]


def test_the_zones_can_be_written_alone_but_something_must_be(tmp_path):
    with pytest.raises(InputError, match="with -o, or one for the zones with --zones-output"):
        lodes("taz.gpkg --id taz")
    result = lodes("taz.gpkg --id taz --zones-output jobs.gpkg")
    assert result.stdout.startswith("Wrote jobs.gpkg: 2 zones with workers and jobs from LODES 2018")
    assert gpd.read_file("jobs.gpkg")["jobs"].tolist() == [1 + 16 + 64, 6 + 128]
    assert {path.name for path in tmp_path.iterdir() if path.is_file()} == {"taz.gpkg", "jobs.gpkg"}


@pytest.mark.parametrize("name", ["hbw.omx", "hbw.csv", "hbw.parquet"])
def test_score_map_and_export_read_the_outputs(name):
    lodes(f"taz.gpkg --id taz --external county --segments --zones-output jobs.gpkg -o {name}")
    for command in (f"export jobs.gpkg {name} -o copy.parquet", f"map jobs.gpkg {name} -o map.html"):
        result = CliRunner().invoke(app, command, catch_exceptions=False)
    assert "2 zones, 7 commuters" in result.stdout
    with pytest.warns(UserWarning, match="no aux file"):
        flows = odpipe.lodes("taz.gpkg", id="taz", external="county", segments=True)
    pd.testing.assert_frame_equal(pd.read_parquet("copy.parquet"), flows)
    assert odpipe.score(name, flows)["cpc"] == 1


@pytest.mark.parametrize(
    ("outputs", "message"),
    [
        ("-o out.gpkg --zones-output out.gpkg", "both name out.gpkg"),
        ("-o out.csv --zones-output taz.gpkg", "would overwrite an input"),
    ],
)
@pytest.mark.parametrize("zones", ["taz.gpkg", "taz.gpkg:taz"])
def test_no_output_overwrites_another_file(tmp_path, zones, outputs, message):
    with pytest.raises(InputError, match=message):
        lodes(f"{zones} --id taz {outputs}")
    assert not (tmp_path / "data").exists()


def test_neither_torch_nor_the_benchmark_is_imported():
    code = "import odpipe, sys; odpipe.lodes; assert not {'torch', 'odpipe.benchmark'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.slow
def test_on_the_sample_generate_reads_the_zones_and_polygons_agree_with_ids():
    result = lodes("--area 99001 --area 99003 --dataset sample --zones-output zones.gpkg -o flows.parquet")
    assert ("synthetic" in result.stdout, result.stderr) == (True, "")
    observed = pd.read_parquet("flows.parquet")
    pd.testing.assert_frame_equal(odpipe.lodes("zones.gpkg", dataset="sample"), observed)
    with pytest.warns(UserWarning, match="The sample has only the year 2018"):
        assert odpipe.lodes("zones.gpkg", dataset="sample", year=2012).attrs["year"] == 2018
    generated = odpipe.generate("zones.gpkg")
    assert {"workers", "jobs"} <= generated.attrs["given"].keys()
    assert set(generated["origin"]) == set(observed["origin"])
