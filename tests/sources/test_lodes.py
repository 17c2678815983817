import gzip
import hashlib

import pytest

from odpipe.errors import SourceError
from odpipe.sample.mirror import Mirror
from odpipe.sources import lodes
from odpipe.states import STATES, select_states
from tests.sources.lodes_files import HEADER, A, B, gzipped, od_text
from tests.sources.server import HTML, answer, kept_files

(ALABAMA,) = select_states(["AL"], STATES)


def test_the_version_follows_the_year():
    base = "https://lehd.ces.census.gov/data/lodes"
    assert lodes.od_url(ALABAMA, 2019, "JT00") == f"{base}/LODES7/al/od/al_od_main_JT00_2019.csv.gz"
    assert lodes.od_url(ALABAMA, 2020, "JT01", "aux") == f"{base}/LODES8/al/od/al_od_aux_JT01_2020.csv.gz"


class TestDownload:
    TEXT = od_text((A, B, 3))

    @pytest.fixture(autouse=True)
    def _files(self, server, downloader):
        mirror = Mirror(server.folder, ALABAMA, 2018)
        self.remote = lodes.od_file(downloader, ALABAMA, 2018, "JT00", "main")
        self.path = gzipped(mirror.path(self.remote.url), self.TEXT)
        self.checksums = mirror.path(lodes.checksums_url(ALABAMA, 2018))

    def list_checksum(self, text):
        digest = hashlib.sha256(text.encode()).hexdigest()
        self.checksums.write_text(f"{'0' * 64}  al_xwalk.csv\n{digest}  al_od_main_JT00_2018.csv\n")

    def test_the_checksum_is_of_the_decompressed_file_and_read_afresh(self, downloader):
        for text in (self.TEXT, od_text((A, B, 4))):
            gzipped(self.path, text)
            self.list_checksum(text)
            assert (
                gzip.decompress(downloader.get(self.remote, refresh=True).path.read_bytes()).decode() == text
            )

    def test_a_wrong_checksum(self, downloader):
        self.list_checksum("another file")
        with pytest.raises(SourceError, match=r"checksum is not the one in .*lodes_al\.sha256sum"):
            downloader.get(self.remote)
        assert kept_files(downloader.root) == []

    @pytest.mark.parametrize(
        "after", ["", "  -\n", "  al_od_main_JT00_2018.csv\n", " *od/al_od_main_JT00_2018.csv"]
    )
    def test_the_files_own_checksum_comes_before_the_list(self, downloader, after):
        own = self.path.with_name("al_od_main_JT00_2018.csv.sha256sum")
        own.write_text("0" * 64 + after)
        with pytest.raises(SourceError, match=r"checksum is not the one in .*2018\.csv\.sha256sum"):
            downloader.get(self.remote)
        self.list_checksum("an earlier issue")
        own.write_text(hashlib.sha256(self.TEXT.encode()).hexdigest() + after)
        assert lodes.has_rows(downloader.get(self.remote).path)

    def test_a_page_in_place_of_the_checksums(self, server, downloader):
        server.script("sha256sum", answer(200, HTML))
        with pytest.raises(SourceError, match=r"lists no checksums.*DOCTYPE"):
            downloader.get(self.remote)

    @pytest.mark.parametrize(
        ("body", "message"),
        [
            (HTML, "not a gzip file"),
            (b"", "header lacks"),
            (gzip.compress(TEXT.encode())[:-9], "truncated"),
            (gzip.compress(b"w_geocode,C000\n010010001001000,4\n"), "header lacks S000, h_geocode"),
            (gzip.compress(TEXT.replace("\n0", "\n").encode()), "'10010002001000' is no 15-digit"),
            (gzip.compress(TEXT.replace(f"{A}1000", "1.00100E+13").encode()), "no 15-digit"),
            (gzip.compress(od_text((A, B, -3)).encode()), "invalid value '-3'"),
            (gzip.compress(od_text((A, B, "")).encode()), "invalid value ''"),
            (gzip.compress(TEXT.replace(",", ";").encode()), "header lacks .* begins 'w_geocode;h_geocode"),
            (gzip.compress(TEXT[:-20].encode()), "Expected 13 columns"),
        ],
        ids=range(10),
    )
    def test_a_file_of_another_shape(self, downloader, body, message):
        self.path.write_bytes(body)
        with pytest.raises(SourceError, match=message):
            downloader.get(self.remote)
        assert (kept_files(downloader.root), downloader.digest(self.remote.url)) == ([], None)

    @pytest.mark.parametrize("header", [HEADER, HEADER.strip()])
    def test_a_header_alone_is_no_data(self, downloader, header):
        gzipped(self.path, header)
        assert not lodes.has_rows(downloader.get(self.remote).path)

    def test_a_header_alone_does_not_replace_jobs(self, downloader):
        kept = downloader.get(self.remote)
        gzipped(self.path, HEADER)
        with pytest.raises(SourceError, match="only a header"):
            downloader.get(self.remote, refresh=True)
        assert lodes.has_rows(kept.path)
