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
