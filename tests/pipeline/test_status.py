import os

from typer.testing import CliRunner

from odpipe.benchmark.selection import Selection
from odpipe.benchmark.table import ensure_table
from odpipe.commands.app import app
from odpipe.pipeline.status import folder_size
from odpipe.settings import load_settings
from tests.support import write_places


def status(*options):
    result = CliRunner().invoke(app, ["status", *options])
    assert result.exit_code == 0, result.exception
    return result.output


def test_the_advice_builds_the_dataset_that_is_shown(monkeypatch):
    monkeypatch.setenv("ODPIPE_STATES", "VT")
    monkeypatch.setenv("ODPIPE_MODELS", "gm_p")
    assert "stale: ODPIPE_DATASET=published dagster asset materialize" in status("--dataset", "published")


def test_names_are_shown_as_they_are_and_a_built_dataset_needs_no_advice(tmp_path, monkeypatch):
    places = write_places(tmp_path / "places")
    (places / "aa-south").rename(places / "aa-[old]")
    for name, value in {"DATASET": "places", "PLACES": places, "MODELS": "radiation"}.items():
        monkeypatch.setenv(f"ODPIPE_{name}", str(value))
    selection = Selection(load_settings())
    selection.prepare(selection.dataset.states)
    ensure_table(selection)
    output = status()
    assert "aa-[old]" in output
    assert "To build" not in output


def test_a_file_that_a_build_removes_meanwhile_is_left_out_of_the_size(tmp_path, monkeypatch):
    (tmp_path / "kept").write_bytes(bytes(7))
    monkeypatch.setattr(os, "walk", lambda folder: [(folder, [], ["kept", "renamed"])])
    assert folder_size(tmp_path) == 7
