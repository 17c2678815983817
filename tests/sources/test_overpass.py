from datetime import date

import numpy as np
import pytest
import shapely

from odpipe.errors import SettingError, SourceError
from odpipe.sample.write_osm import write_pbf
from odpipe.sources import osm_extract, overpass
from odpipe.sources.pois import count_pois
from tests.sources.osm import EAST, TOWN, TOWN_COUNTS, WEST, free_slots, named, overpass_of
from tests.sources.server import HTML, answer, hang_up, stall

TRACTS = np.array([WEST, EAST])
slow = pytest.mark.slow


@pytest.fixture
def town(tmp_path):
    write_pbf(tmp_path / "town.osm.pbf", [TOWN])
    return tmp_path / "town.osm.pbf"


@pytest.fixture
def ask(server, tmp_path):
    def ask(reply, polygons=TRACTS, login=None):
        server.script("status", *[free_slots] * 4)
        server.script("interpreter", *[reply] * 4)
        path = tmp_path / "answer.parquet"
        overpass.download_pois(polygons, date(2019, 1, 1), path, server.url, login)
        return count_pois(overpass.read_pois(path), polygons)

    return ask


def test_the_counts_are_those_of_the_extract(ask, server, town):
    assert named(ask(overpass_of(town), login=("me", "hunter2"))) == TOWN_COUNTS
    assert {request.headers["Authorization"] for request in server.requests} == {"Basic bWU6aHVudGVyMg=="}
    assert '[date:"2019-01-01T00:00:00Z"]' in server.query


@slow
def test_a_real_place_has_the_same_counts_by_both_routes(ask, samples):
    extract = samples / "osm/seattle_roosevelt.osm.pbf"
    edges = np.linspace(47.658, 47.672, 8)
    strips = shapely.box(-122.32, edges[:-1], -122.316, edges[1:])
    expected = count_pois(osm_extract.read_pois(extract), strips)
    assert expected.sum() > 100
    np.testing.assert_array_equal(ask(overpass_of(extract), strips), expected)


@slow
def test_a_partial_answer_is_a_failure(ask, town, tmp_path):
    with pytest.raises(SourceError, match="runtime error: Query timed out"):
        ask(overpass_of(town, remark="runtime error: Query timed out"))
    assert not list(tmp_path.glob("*answer*"))


@slow
@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (answer(200, b'{"elements": []}'), "No matching features"),
        (answer(200, HTML), "HTTP 200.*DOCTYPE"),
        (answer(500, b'{"elements": []}'), "HTTP 500"),
        (hang_up, "ConnectionError"),
        (answer(429), "no answer within 8 s"),
        (stall, "no answer within 8 s"),
    ],
)
def test_a_failed_query_is_never_zero_pois(ask, monkeypatch, tmp_path, reply, message):
    monkeypatch.setattr(overpass, "DEADLINE_S", 8 if "within" in message else 120)
    with pytest.raises(SourceError, match=message):
        ask(reply)
    assert not list(tmp_path.glob("*answer*"))


def test_the_aleutians_get_a_box_on_each_side():
    islands = shapely.MultiPolygon([shapely.box(179, 51, 180, 52), shapely.box(-179, 51, -178, 52)])
    boxes = overpass._boxes(np.array([islands]))
    np.testing.assert_allclose(boxes, [[-179.002, 50.998, -177.998, 52.002], [178.998, 50.998, 180, 52.002]])


def test_a_mirror_folder_cannot_answer(tmp_path):
    with pytest.raises(SettingError, match="ODPIPE_MIRROR is a folder"):
        overpass.download_pois(TRACTS, "latest", tmp_path / "answer.parquet", str(tmp_path))


def test_a_damaged_answer_is_removed(tmp_path):
    (path := tmp_path / "answer.parquet").write_bytes(bytes(100))
    with pytest.raises(SourceError, match="Run again"):
        overpass.read_pois(path)
    assert not path.exists()
