import dagster as dg
import pandas as pd
import pytest
from odpipe.assets.launchpad import Refusal, as_config, from_config

from odpipe.settings import load_settings
from tests.assets.support import choose, materialize
from tests.support import vermont, write_archive


@pytest.fixture
def published(tmp_path, monkeypatch):
    write_archive(tmp_path / "mirror", vermont())
    choose(monkeypatch, dataset="published", mirror=tmp_path / "mirror", states="VT", models="gm_e")
    return tmp_path / "data" / "published"


@pytest.mark.parametrize(
    "typed",
    [
        {"seeds": 2, "models": ["gm_p", "radiation"], "model_options": {"gm_p": {"origins_per_area": 2}}},
        {"seeds": "2", "models": {"env": "CHOSEN"}, "model_options": '{"gm_p": {"origins_per_area": 2}}'},
    ],
)
def test_values_may_be_typed_or_text(published, typed, monkeypatch):
    monkeypatch.setenv("CHOSEN", "gm_p,radiation")
    assert materialize(["benchmark_table"], **typed).success
    table = pd.read_csv(published / "benchmark" / "table.csv")
    assert (set(table["model"]), set(table["seeds"])) == ({"gm_p", "radiation"}, {2})
    assert "origins_per_area" in (published / "benchmark" / "table.md").read_text()


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ({"seeds": "many"}, "ODPIPE_SEEDS='many' is not valid"),
        ({"models": ["gbtr"]}, "Unknown model 'gbtr'"),
        ({"model_options": {"gm_p": {"trees": 1}}}, "Unknown option 'trees'"),
        ({"states": ["Vermont"]}, "Unknown state 'Vermont'"),
        ({"models": {"env": "NO_SUCH_VARIABLE"}}, "names the variable NO_SUCH_VARIABLE, which is not set"),
        ({"scenarios": ["nyc-paris"]}, "Unknown scenario"),
        ({"mirror": "https://me:hunter2@127.0.0.1/files"}, "Put the whole URL in ODPIPE_MIRROR"),
        ({"mirror": "HTTP://me:hunter2/x@127.0.0.1"}, "Put the whole URL in ODPIPE_MIRROR"),
    ],
)
def test_a_mistake_is_refused_before_a_run_exists(published, typed, message):
    with dg.DagsterInstance.ephemeral() as instance:
        with pytest.raises(Refusal, match=message) as raised:
            materialize(["trained_models"], "gm_p", instance, **typed)
        assert instance.get_run_records() == []
    assert "hunter2" not in str(raised.value)


def test_options_replace_those_of_the_environment(monkeypatch):
    choose(monkeypatch, model_options='{"rf": {"trees": 3}}', states="VT")
    settings = from_config({"model_options": {"gbrt": {"trees": 5}}, "states": []})
    assert (settings.model_options, settings.states) == ({"gbrt": {"trees": 5}}, ())


def test_the_config_holds_no_secret_and_gives_the_same_settings(monkeypatch):
    mirror = "https://me:hunter2@mirror.example/files"
    choose(monkeypatch, mirror=mirror, year="latest", osm_date="2020-01-01", areas="bay=44001,44003")
    monkeypatch.setenv("CENSUS_API_KEY", "hunter2")
    config = as_config(load_settings())
    assert "hunter2" not in str(config)
    assert from_config(config) == load_settings()


def test_paths_in_the_config_hold_in_any_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    config = as_config(from_config({"data": "here", "mirror": "there"}))
    assert (config["data"], config["mirror"]) == (str(tmp_path / "here"), str(tmp_path / "there"))


def test_an_area_may_be_called_env(monkeypatch):
    choose(monkeypatch, areas="env=44001,44003")
    assert from_config(as_config(load_settings())).areas == {"env": ("44001", "44003")}
