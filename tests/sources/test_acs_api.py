import logging

import numpy as np
import pytest

from odpipe.errors import SourceError
from odpipe.sources.acs_api import AcsApi, read_answer
from odpipe.sources.acs_estimates import join_estimates
from odpipe.sources.acs_formulas import CELLS
from odpipe.states import STATES, select_states
from tests.sources.census_api import KEY, TRACTS, census_api, estimate
from tests.sources.server import HTML, answer, hang_up, kept_files

API = AcsApi(*select_states(["AZ"], STATES), 2018, KEY)


def echo(status):
    return lambda handler: handler.reply(status, handler.path[-60:].encode())


def assert_no_key(caplog, root):
    assert "urllib3" in caplog.text
    assert KEY[:12] not in caplog.text
    for path in root.rglob("*"):
        assert KEY not in str(path)
        assert path.is_dir() or KEY.encode() not in path.read_bytes()


def test_shuffled_chunks_are_joined_on_the_tract(server, downloader, caplog):
    caplog.set_level(logging.DEBUG)
    server.script("acs5", hang_up, answer(500), *[census_api] * 8)
    files = [downloader.get(remote) for remote in API.remotes()]
    cells = join_estimates(API.estimates([file.path for file in files]), TRACTS)
    assert {cell: list(values) for cell, values in cells.items()} == {
        cell: [estimate(cell, row) for row in range(8)] for cell in CELLS
    }
    assert [downloader.get(remote, refresh=True) for remote in API.remotes()] == files
    assert_no_key(caplog, downloader.root)
    assert KEY not in repr([API, API.remotes(), files])


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (answer(302, headers={"Location": "/data/missing_key.html"}), "refused the key.*CENSUS_API_KEY"),
        (answer(302, headers={"Location": f"/data/invalid_key.html?key={KEY}"}), "refused the key"),
        (answer(200, HTML), "not a JSON table.*<!DOCTYPE"),
        (answer(204), "got 0 bytes"),
        (answer(200, b'{"error": "busy"}'), "not a JSON table.*busy"),
        (answer(200, b'[["GEO_ID"], ["1400000US04005000100"]]'), "not a JSON table"),
        (answer(400, b"error: unknown variable 'B01001_001E'"), "HTTP 400.*unknown variable"),
        (echo(400), r"key=\*\*\*"),
        (echo(200), r"key=\*\*\*"),
        (answer(404), "HTTP 404"),
        (hang_up, "Cannot reach"),
    ],
)
def test_a_failure_shows_the_url_and_what_came_but_never_the_key(server, downloader, caplog, fault, message):
    caplog.set_level(logging.DEBUG)
    server.script("acs5", *[fault] * 3)
    with pytest.raises(SourceError, match=message) as raised:
        downloader.get(API.remotes()[0])
    assert "api.census.gov/data/2018/acs/acs5?get=" in str(raised.value)
    assert KEY[:12] not in str(raised.value)
    assert raised.value.__context__ is raised.value.__cause__ is None
    assert all("acs5" in request.path for request in server.requests)
    assert kept_files(downloader.root) == []
    assert_no_key(caplog, downloader.root)


def test_real_answers(samples):
    people = read_answer(samples / "acs/api_2019_tract_04005.json", ["B01001_001"])
    assert join_estimates([people], ["04005942201", "04005002200"])["B01001_001"].tolist() == [3712, 6882]
    sizes = read_answer(samples / "acs/api_2022_tract_04005_B25010.json", ["B25010_001"])
    joined = join_estimates([sizes], ["04005000100", "04005980000", "04005999999"])
    np.testing.assert_array_equal(joined["B25010_001"], [2.54, np.nan, np.nan])
