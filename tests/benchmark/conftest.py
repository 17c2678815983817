import pytest

from odpipe.benchmark.selection import Selection
from odpipe.settings import load_settings
from tests.support import vermont, write_archive


@pytest.fixture
def select(tmp_path):
    """Gives the selection of two quick models on a synthetic archive, with any other settings."""
    write_archive(tmp_path / "mirror", vermont())
    defaults = {
        "dataset": "published",
        "mirror": str(tmp_path / "mirror"),
        "states": "VT",
        "models": "gm_p,radiation",
    }
    return lambda **settings: Selection(load_settings(**defaults | settings))
