import hashlib
from dataclasses import replace
from datetime import date

import pytest

from odpipe.errors import SourceError
from odpipe.sample.mirror import Mirror
from odpipe.sample.write_osm import write_pbf
from odpipe.sources import geofabrik
from odpipe.states import STATES, select_states
from tests.sources.osm import TOWN
from tests.sources.server import HTML, answer, kept_files

(DC,) = select_states(["DC"], STATES)


class TestDownload:
    DATED = geofabrik.extract_url(DC, date(2019, 1, 1))

    @pytest.fixture(autouse=True)
    def _extract(self, server):
        self.path = Mirror(server.folder, DC, 2018).path(self.DATED)
        write_pbf(self.path, [TOWN])

    def test_the_url(self):
        folder = "https://download.geofabrik.de/north-america/us/district-of-columbia"
        assert f"{folder}/district-of-columbia-190101.osm.pbf" == self.DATED

    def move_to_the_old_address(self):
        return self.path.rename(self.path.parent.with_name(self.path.name))

    @pytest.mark.parametrize("route", ["404", "home page", "folder"])
    def test_the_old_address_comes_second(self, server, downloader, route):
        self.move_to_the_old_address()
        if route == "home page":
            server.script("columbia/district", *[answer(302, headers={"Location": "/"})] * 2)
        if route == "folder":
            downloader = replace(downloader, mirror=str(server.folder))
        remote = geofabrik.extract_file(downloader, DC, date(2019, 1, 1))
        assert downloader.size(remote) == downloader.get(remote).size
        assert downloader.cached(remote.url).source["url"].endswith("/us/district-of-columbia-190101.osm.pbf")

    def test_a_store_keeps_what_it_has_under_the_old_address(self, server, downloader):
        old = self.move_to_the_old_address()
        kept = downloader.fetch(geofabrik.extract_urls(DC, date(2019, 1, 1))[1], lambda _: None)
        old.rename(self.path)
        server.requests.clear()
        remote = geofabrik.extract_file(downloader, DC, date(2019, 1, 1))
        assert (downloader.get(remote), server.requests) == (kept, [])
        assert downloader.get(remote, refresh=True) == kept
        assert [request.path[1:] for request in server.requests] == [self.DATED.removeprefix("https://")]

    @pytest.mark.parametrize("home", [answer(302, headers={"Location": "/"}), answer(200, HTML)])
    def test_the_home_page_in_place_of_a_checksum_means_none(self, server, downloader, home):
        server.script(".md5", home)
        kept = downloader.get(geofabrik.extract_file(downloader, DC, date(2019, 1, 1)))
        assert kept.path.read_bytes() == self.path.read_bytes()

    def test_latest_is_followed_recorded_and_checked_under_its_dated_name(self, server, downloader):
        self.path.with_suffix(".pbf.md5").write_text(
            f"{hashlib.md5(self.path.read_bytes()).hexdigest()}  name"
        )
        server.script("latest.osm.pbf", answer(302, headers={"Location": self.DATED}))
        kept = downloader.get(geofabrik.extract_file(downloader, DC, "latest"))
        assert kept.source["final_url"].endswith("-190101.osm.pbf")
        assert server.requests[-1].path.endswith("-190101.osm.pbf.md5")

    def test_a_missing_date_is_not_replaced_by_another(self, server, downloader):
        with pytest.raises(SourceError, match=r"190102\.osm\.pbf does not exist"):
            downloader.get(geofabrik.extract_file(downloader, DC, date(2019, 1, 2)))
        assert ["190102" in request.path for request in server.requests] == [True, True]

    @pytest.mark.parametrize("fault", ["checksum", "truncated", "page", "empty"])
    def test_a_bad_extract_is_not_kept(self, downloader, fault):
        if fault == "checksum":
            self.path.with_suffix(".pbf.md5").write_text("0" * 32)
        else:
            self.path.write_bytes(
                {"truncated": self.path.read_bytes()[:-20], "page": HTML, "empty": b""}[fault]
            )
        with pytest.raises(SourceError, match="is not usable"):
            downloader.get(geofabrik.extract_file(downloader, DC, date(2019, 1, 1)))
        assert kept_files(downloader.root) == []
