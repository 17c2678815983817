import zipfile

import numpy as np
import pytest

from odpipe.errors import SourceError
from odpipe.sample.mirror import Mirror
from odpipe.sources.acs_estimates import join_estimates
from odpipe.sources.acs_summary import SequenceFiles, TableFiles, read_layout
from odpipe.states import STATES, select_states
from tests.sources.server import HTML, kept_files

DC, NEW_YORK = select_states(["DC", "NY"], STATES)
LOOKUP = "acs/ACS_5yr_Seq_Table_Number_Lookup_2018.txt"


def test_urls(downloader):
    base = "https://www2.census.gov/programs-surveys/acs/summary_file"
    assert SequenceFiles(DC, 2018, downloader).sequence_url(2) == (
        f"{base}/2018/data/5_year_seq_by_state/DistrictOfColumbia/Tracts_Block_Groups_Only/20185dc0002000.zip"
    )
    assert SequenceFiles(NEW_YORK, 2015, downloader).geography_url.endswith(
        "/NewYork/Tracts_Block_Groups_Only/g20155ny.csv"
    )
    assert (
        TableFiles(DC, 2021).url("B01001")
        == f"{base}/2021/table-based-SF/data/5YRData/acsdt5y2021-b01001.dat"
    )


def test_the_real_lookup(samples):
    layout = read_layout(samples / LOOKUP)
    assert sorted(layout) == [2, 3, 23, 25, 26, 28, 36, 41, 43, 48, 112]
    assert (layout[2]["B01001_001"], layout[3]["B01002_003"], layout[112]["B25010_001"]) == (6, 101, 102)


def test_sequences_laid_out_by_the_real_lookup(samples, server, downloader):
    """Each value is its own position, as the lookup counts, plus 1,000 times its record number."""
    mirror, files = Mirror(server.folder, DC, 2018), SequenceFiles(DC, 2018, downloader)
    mirror.path(files.lookup.url).write_bytes((samples / LOOKUP).read_bytes())
    places = [("040", "04000US11"), ("140", "14000US11001000200"), ("150", "15000US110010002001")]
    places += [("140", "14000US11001000100")]
    lines = (
        f'ACSSF,DC,{level},00,{n:07d}{"," * 44}{id_},"Peñón, DC",,,' for n, (level, id_) in enumerate(places)
    )
    mirror.path(files.geography_url).write_text("\r\n".join(lines), encoding="latin-1")
    for sequence in read_layout(samples / LOOKUP):
        rows = [
            f"ACSSF,2018e5,dc,000,{sequence:04d},{record:07d},"
            + ",".join("." if at == 103 else str(1000 * record + at) for at in range(7, 260))
            for record in (3, 2, 1)
        ]
        with zipfile.ZipFile(mirror.path(files.sequence_url(sequence)), "w") as archive:
            archive.writestr(f"m20185dc{sequence:04d}000.txt", "margins")
            archive.writestr(f"e20185dc{sequence:04d}000.txt", "\r\n".join(rows))
    downloader.get(files.lookup)
    estimates = files.estimates([downloader.get(remote).path for remote in files.remotes()])
    cells = join_estimates(estimates, ["11001000100", "11001000200"])
    assert cells["B01001_026"].tolist() == [3032, 1032]
    assert cells["B08303_001"].tolist() == [3193, 1193]
    assert cells["B15003_002"].tolist() == [3126, 1126]
    assert np.isnan(cells["B25010_001"]).all()


def test_a_national_table_gives_one_states_tracts(server, downloader):
    files = TableFiles(DC, 2022)
    remote = next(remote for remote in files.remotes() if "b25010" in remote.url)
    Mirror(server.folder, DC, 2022).path(remote.url).write_text(
        "GEO_ID|B25010_E001|B25010_M001\n0400000US11|2.1|0.1\n1400000US11001000200|-666666666|-222222222\n"
        "1400000US11001000100|1.75|0.2\n1500000US110010001001|9|1\n1400000US12001000100|3|1\n"
    )
    estimates = files.read_table("B25010", downloader.get(remote).path)
    assert sorted(estimates.tracts) == ["11001000100", "11001000200"]
    cells = join_estimates([estimates], ["11001000100", "11001000200"])
    np.testing.assert_array_equal(cells["B25010_001"], [1.75, np.nan])


@pytest.mark.parametrize(
    "body", [HTML, b"", b"GEO_ID|B25010_E001\n", b"PK\x03\x04", b"\xff\xfe\x00" * 99_999]
)
@pytest.mark.parametrize("which", ["lookup", "geography", "sequence", "table"])
def test_a_file_of_another_shape_is_refused(server, downloader, which, body):
    mirror, files = Mirror(server.folder, DC, 2018), SequenceFiles(DC, 2018, downloader)
    mirror.write_acs(["11001000100"], {"B01001_001": np.ones(1)})
    if which != "lookup":
        downloader.get(files.lookup)
    remotes = dict(zip(["lookup", "geography", "sequence"], files.remotes(), strict=False))
    remote = remotes.get(which, TableFiles(DC, 2022).remotes()[-1])
    mirror.path(remote.url).write_bytes(body)
    with pytest.raises(SourceError, match=f"{remote.url} is not usable"):
        downloader.get(remote)
    assert remote.url.rpartition("/")[2] not in kept_files(downloader.root)
