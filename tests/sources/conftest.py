import pytest

from odpipe.sources.download import Downloader
from tests.sources.server import QUICK


@pytest.fixture
def downloader(server, tmp_path):
    return Downloader(tmp_path / "raw", server.url, QUICK)
