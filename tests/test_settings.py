import pytest

from odpipe.errors import SettingError
from odpipe.settings import load_settings
from odpipe.states import STATES, select_states


def test_values_as_people_type_them(monkeypatch):
    for name, value in {"DATASET": " Published", "STATES": "ri, 9,,RI Vt", "SEEDS": ""}.items():
        monkeypatch.setenv(f"ODPIPE_{name}", value)
    settings = load_settings()
    assert (settings.dataset, settings.seeds) == ("published", 1)
    assert [state.postal for state in select_states(settings.states, STATES)] == ["CT", "RI", "VT"]


@pytest.mark.parametrize(
    ("name", "value"), [("SEEDS", "0"), ("DEVICE", "tpu"), ("DATASET", "x"), ("MODEL_OPTIONS", "{a")]
)
def test_a_bad_value_names_its_variable(monkeypatch, name, value):
    monkeypatch.setenv(f"ODPIPE_{name}", value)
    with pytest.raises(SettingError, match=f"^ODPIPE_{name}=[^\n]*$"):
        load_settings()


def test_an_unknown_state_lists_the_valid_ones():
    with pytest.raises(SettingError, match=r"'Narnia'.*AL, AK, .*WY"):
        select_states(["Narnia"], STATES)


@pytest.mark.parametrize("name", ["MIRROR", "DATASET"])
@pytest.mark.parametrize("value", ["htp://me:hunter@host", "me:hunter@host", "https://me:1/hunter@host"])
def test_a_refused_value_is_shown_without_its_password(monkeypatch, name, value):
    monkeypatch.setenv(f"ODPIPE_{name}", value)
    with pytest.raises(SettingError, match=f"^ODPIPE_{name}=.*host") as raised:
        load_settings()
    assert "hunter" not in str(raised.value)


def test_settings_do_not_show_a_mirrors_password():
    assert "hunter" not in repr(load_settings(mirror="https://me:hunter@host"))


@pytest.fixture
def settings_of(monkeypatch):
    def read(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(f"ODPIPE_{name.upper()}", value)
        return load_settings()

    return read


@pytest.mark.parametrize(
    ("variables", "folder"),
    [
        ({}, "census-2018"),
        ({"year": " 2021 "}, "census-2021"),
        ({"year": "Latest"}, "census-latest"),
        ({"osm_date": "2019-01-01", "poi_source": "Overpass", "job_type": "jt00"}, "census-2018"),
        ({"osm_date": "2020-06-01", "job_type": "jt01"}, "census-2018-jt01-osm-2020-06-01"),
        ({"osm_date": "LATEST"}, "census-2018-osm-latest"),
        ({"poi_source": "overpass", "overpass_counties": "53033"}, "census-2018-overpass"),
        ({"dataset": "sample", "year": "2020"}, "sample"),
    ],
)
def test_what_changes_the_datas_meaning_changes_its_folder(settings_of, variables, folder):
    assert settings_of(**variables).dataset_dir.name == folder


@pytest.mark.parametrize(
    "text",
    ["bay=06001,06075;dc=11001", " Bay = 6075, 6001 ; dc=11001; ", '{"bay": ["06075", 6001], "dc": "11001"}'],
)
def test_areas_as_people_type_them(settings_of, text):
    assert settings_of(areas=text).areas == {"bay": ("06001", "06075"), "dc": ("11001",)}


def test_an_area_may_have_cbsas_beside_counties(settings_of):
    assert settings_of(areas="bay=CBSA: 41860, 6085").areas == {"bay": ("06085", "cbsa:41860")}


@pytest.mark.parametrize(
    ("name", "value", "remedy"),
    [
        ("year", "2014", "from 2015 on"),
        ("year", "20180", "from 2015 on"),
        ("osm_date", "01/02/2019", "such as 2019-01-01"),
        ("job_type", "all", "JT00"),
        ("poi_source", "pbf", "extract"),
        ("areas", "36061,36047", "name=county"),
        ("areas", "../up=36061", "name=county"),
        ("areas", "36061=36061", "name=county"),
        ("areas", "nyc=Manhattan", "'Manhattan' is not a county's"),
        ("areas", "nyc=36061;NYC=36047", "two areas have one name"),
        ("areas", '{"nyc": null}', "not a county's"),
    ],
)
def test_a_bad_value_names_the_variable_and_the_remedy(settings_of, name, value, remedy):
    with pytest.raises(SettingError, match=f"^ODPIPE_{name.upper()}=.*{remedy}"):
        settings_of(**{name: value})


def test_the_key_is_not_shown(monkeypatch):
    monkeypatch.setenv("CENSUS_API_KEY", "s3cret")
    settings = load_settings()
    assert settings.census_api_key.get_secret_value() == "s3cret"
    assert "s3cret" not in f"{settings} {settings!r} {settings.model_dump_json()}"
