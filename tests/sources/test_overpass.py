import re
from dataclasses import replace
from datetime import date

import numpy as np
import pytest
import shapely

from odpipe.errors import SettingError, SourceError
from odpipe.sample.write_osm import write_pbf
from odpipe.sources import osm_extract, overpass
from odpipe.sources.download import Downloader
from odpipe.sources.poi_tags import KEYS
from odpipe.sources.pois import count_pois
from tests.sources.osm import EAST, TOWN, TOWN_COUNTS, WEST, named, overpass_answer, overpass_of
from tests.sources.server import HTML, answer, hang_up

TRACTS = np.array([WEST, EAST])
CAFE = '<node id="1" lat="0.001" lon="0.001"><tag k="amenity" v="cafe"/></node>'
TIMED_OUT = answer(
    200, overpass_answer(CAFE, end="<remark> runtime error: Query timed out in query </remark>")
)


@pytest.fixture
def town(tmp_path):
    write_pbf(tmp_path / "town.osm.pbf", [TOWN])
    return tmp_path / "town.osm.pbf"


@pytest.fixture
def ask(server, downloader, tmp_path):
    def ask(*replies, polygons=TRACTS, login=""):
        server.script("interpreter", *replies)
        private = replace(downloader, mirror=server.url.replace("//", f"//{login}"))
        overpass.download_pois(private, polygons, date(2019, 1, 1), path := tmp_path / "answer.parquet")
        return count_pois(overpass.read_pois(path), polygons)

    return ask


def test_one_short_query_gives_the_counts_of_the_extract(ask, server, town):
    assert named(ask(overpass_of(town), login="me:hunter2@")) == TOWN_COUNTS
    (request,) = server.requests
    assert request.headers["Authorization"] == "Basic bWU6aHVudGVyMg=="
    assert re.match(r"odpipe/[0-9.]+ \(", request.headers["User-Agent"])
    assert '[date:"2019-01-01T00:00:00Z"]' in server.query
    assert server.query.count("(-0.002000,-0.002000,0.012000,0.022000)") == len(KEYS)
    assert len(server.query) < 2500
    assert server.query.count(">") == 1


def test_a_real_place_has_the_same_counts_by_both_routes(ask, samples):
    extract = samples / "osm/seattle_roosevelt.osm.pbf"
    edges = np.linspace(47.658, 47.672, 8)
    strips = shapely.box(-122.32, edges[:-1], -122.316, edges[1:])
    expected = count_pois(osm_extract.read_pois(extract), strips)
    assert expected.sum() > 100
    np.testing.assert_array_equal(ask(overpass_of(extract), polygons=strips), expected)


def test_a_box_that_times_out_is_asked_for_in_quarters(ask, server, town):
    empty, whole = answer(200, overpass_answer()), overpass_of(town)
    assert named(ask(answer(429), answer(504), TIMED_OUT, empty, whole, empty, whole)) == TOWN_COUNTS
    assert "(0.005000,0.010000,0.012000,0.022000)" in server.query


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (TIMED_OUT, "runtime error: Query timed out"),
        (answer(200, overpass_answer()), "No matching features"),
        (answer(200, overpass_answer(CAFE, end="")), "not whole"),
        (answer(200, overpass_answer(CAFE[:-3])), "not XML"),
        (answer(200, HTML), "not whole.*DOCTYPE"),
        (answer(500), "HTTP 500"),
        (answer(429), "limits the rate"),
        (hang_up, "ConnectionError"),
    ],
)
def test_a_failed_query_is_never_zero_pois(ask, tmp_path, reply, message):
    with pytest.raises(SourceError, match=f"{message}.*unset ODPIPE_POI_SOURCE"):
        ask(*[reply] * 9)
    assert not list(tmp_path.glob("*answer*"))


def test_answers_that_earlier_releases_kept_are_still_found():
    assert overpass.question_digest().startswith("0915217546b72531")


def test_the_aleutians_get_a_box_on_each_side():
    islands = shapely.MultiPolygon([shapely.box(179, 51, 180, 52), shapely.box(-179, 51, -178, 52)])
    boxes = overpass._boxes(np.array([islands]))
    np.testing.assert_allclose(boxes, [[-179.002, 50.998, -177.998, 52.002], [178.998, 50.998, 180, 52.002]])


def test_a_mirror_folder_cannot_answer(tmp_path):
    with pytest.raises(SettingError, match="ODPIPE_MIRROR is a folder"):
        overpass.download_pois(Downloader(tmp_path, str(tmp_path)), TRACTS, "latest", tmp_path / "answer")


def test_a_damaged_answer_is_removed(tmp_path):
    (path := tmp_path / "answer.parquet").write_bytes(bytes(100))
    with pytest.raises(SourceError, match="Run again"):
        overpass.read_pois(path)
    assert not path.exists()
