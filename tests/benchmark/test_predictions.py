"""A model outside odpipe: its areas, and its folder of predictions."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import odpipe
from odpipe.benchmark.table import ensure_table
from odpipe.commands.app import app
from odpipe.errors import InputError
from odpipe.metrics import METRICS
from odpipe.models.offset import Offset
from odpipe.tables.split import PARTS, part_of
from tests.support import vermont, write_archive


@pytest.fixture
def published(select, tmp_path, monkeypatch):
    for name, value in {"DATASET": "published", "STATES": "VT", "MIRROR": tmp_path / "mirror"}.items():
        monkeypatch.setenv(f"ODPIPE_{name}", str(value))


@pytest.fixture
def folder(published, tmp_path):
    """The offset's predictions for the test counties."""
    (folder := tmp_path / "mine").mkdir()
    for area in odpipe.areas("test"):
        np.save(folder / f"{area.id}.npy", Offset().predict(area))
    return folder


def test_areas_builds_and_gives_each_part(published):
    for part in PARTS:
        expected = {area.id: area.flows.tolist() for area in vermont() if part_of(area.id) == part}
        assert {area.id: area.flows.tolist() for area in odpipe.areas(part)} == expected
    with pytest.raises(InputError, match="train, validation, test, not 'val'"):
        odpipe.areas("val")


@pytest.mark.parametrize("form", ["npy", "csv", "parquet"])
def test_a_folder_scores_exactly_as_the_same_model_does_in_the_table(select, folder, form):
    for area in odpipe.areas("test") if form != "npy" else ():
        (folder / f"{area.id}.npy").unlink()
        rows = replace(area, flows=Offset().predict(area).astype(float)).flow_table()[::-1]
        getattr(rows, f"to_{form}")(folder / f"{area.id}.{form}", index=False)
    (folder / "notes.csv").write_text("no prediction")
    ensure_table(select(models="offset,gm_p"))
    table = odpipe.score_folder(folder).set_index(["model", "diagonal"]).sort_index()
    columns = [*METRICS, "cpc_totals", "cpc_low", "areas"]
    assert set(table.index.get_level_values(0)) == {"offset", "gm_p", "mine"}
    pd.testing.assert_frame_equal(table.loc["mine", columns], table.loc["offset", columns])


def test_the_command_ranks_a_folder_under_its_own_name(select, folder):
    ensure_table(select())
    printed = CliRunner().invoke(app, ["score", str(folder), "--name", "gm_p"]).stdout
    assert "| gm_p (yours) " in printed
    assert "| radiation " in printed
    rows = json.loads(CliRunner().invoke(app, ["score", str(folder), "--json", "--no-diagonal"]).stdout)
    assert {(row["model"], row["diagonal"]) for row in rows} == {
        (m, False) for m in ("gm_p", "radiation", "mine")
    }


def test_a_table_of_other_flows_is_not_set_beside_it(select, folder, tmp_path, caplog):
    ensure_table(select())
    write_archive(tmp_path / "mirror", [replace(area, flows=2 * area.flows) for area in vermont()])
    assert set(odpipe.score_folder(folder)["model"]) == {"mine"}
    assert "no fresh table" in caplog.text


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.unlink(), r"lacks 1 of the \d test areas, such as 50"),
        (lambda path: np.save(path, np.ones((2, 2))), r"shape \(2, 2\) for \d zones"),
        (lambda path: np.save(path, -np.load(path)), "negative or non-finite"),
        (lambda path: np.save(path, np.array([{}])), "no matrix of numbers"),
        (lambda path: path.write_bytes(b""), "no matrix of numbers"),
        (lambda path: path.with_suffix(".csv").write_text(""), "Keep one of them"),
        (
            lambda path: path.rename(path.with_suffix(".csv")).write_text("origin,destination,flow\na,b,1"),
            "not a zone",
        ),
    ],
)
def test_a_faulty_folder_is_refused_by_its_cause(folder, spoil, message):
    spoil(next(folder.iterdir()))
    with pytest.raises(InputError, match=message):
        odpipe.score_folder(folder)


def test_a_file_without_flows_is_named(folder, caplog):
    path = next(folder.iterdir())
    path.rename(path.with_suffix(".csv")).write_text("origin,destination,flow\n")
    odpipe.score_folder(folder)
    assert f"{path.stem}.csv holds no flow" in caplog.text
