import json

import pytest
from typer.testing import CliRunner

from odpipe.commands.app import app
from odpipe.metrics import METRICS


@pytest.fixture
def score(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "truth.csv").write_text("origin,destination,flow\n01,01,6\n01,02,4\n")
    (tmp_path / "guess.csv").write_text("origin,destination,flow\n01,02,2\n02,01,8\n")
    (tmp_path / "lone.csv").write_text("origin,destination,flow\n01,01,2\n")
    return lambda arguments: CliRunner().invoke(app, f"score {arguments}", catch_exceptions=False).stdout


def test_json_has_the_keys_of_the_table(score):
    scores = json.loads(score("truth.csv guess.csv --json"))
    assert tuple(scores) == METRICS
    assert scores["cpc"] == 0.2
    assert json.loads(score("truth.csv guess.csv --json --no-diagonal"))["cpc"] == 2 / 7


def test_text_has_a_line_a_metric(score):
    assert score("truth.csv guess.csv").split()[:4] == ["cpc", "0.2000", "rmse", "5.0990"]


def test_an_undefined_metric_is_valid_json(score):
    assert json.loads(score("lone.csv lone.csv --json"))["nrmse"] is None
    assert "undefined" in score("lone.csv lone.csv")
