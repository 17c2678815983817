import pytest

from odpipe.errors import SettingError
from odpipe.models import registry


def test_worldnet_is_benchmarked_only_where_it_is_named():
    assert "worldnet" not in registry.select([])
    assert registry.select(["worldnet", "gm_p"]) == ["gm_p", "worldnet"]


@pytest.mark.parametrize(
    ("name", "option", "value"),
    [
        ("wedan", "sampling_steps", 0),
        ("gm_p", "origins_per_area", 0),
        ("gmel", "trees", 0),
        ("odnet", "rezoned", -1),
    ],
)
def test_a_count_that_cannot_work_is_refused_by_name(name, option, value):
    with pytest.raises(SettingError, match=f"{name}.{option} in ODPIPE_MODEL_OPTIONS .* greater than"):
        registry.find(name).config({option: value})
