import gzip

import duckdb
import pandas as pd
import pyarrow.parquet as pq
import pytest

from odpipe.benchmark.selection import Selection
from odpipe.errors import SourceError
from odpipe.pipeline.status import CROSS_COUNTY, survey
from odpipe.settings import load_settings
from odpipe.sources import lodes
from odpipe.sources.tract_changes import RECODED_TRACTS
from odpipe.states import STATES, select_states
from odpipe.storage.store import provenance_of
from odpipe.tables.checks import CheckError
from odpipe.tables.cross_county import CrossCounty
from odpipe.tables.datasets import open_dataset
from tests.support import SHARED
from tests.tables.raw_states import write_state


@pytest.fixture
def cross(census):
    return lambda raw: CrossCounty(census(states=raw.state.postal, year=raw.mirror.year).tables(raw.state))


def rows(table):
    table.build()
    return [tuple(row.values()) for row in pq.read_table(table.path).to_pylist()]


def write_crosswalk(raw, state, old, new):
    """It moves every block that the sample's writer can give the tract `old`."""
    lines = "".join(f"{old}{block},{new}\n" for block in range(1000, 4000))
    path = raw.mirror.path(lodes.crosswalk_url(state, raw.mirror.year))
    path.write_bytes(gzip.compress(f"tabblk2020,trct\n{lines}".encode()))


def test_jobs_across_county_and_state_lines_with_todays_ids(server, cross):
    raw = write_state(server.folder, "AL", size=1)
    raw.write_lodes([("06037930401", raw.ids[1], 300), ("04013000100", raw.ids[0], 7)], part="aux")
    assert rows(cross(raw)) == [
        ("01001000100", "01003000100", 12),
        ("01003000100", "01001000100", 21),
        ("04013000100", "01001000100", 7),
        ("06037137000", "01003000100", 300),
    ]
    assert cross(raw).output().details()["jobs_from_other_states"] == 307
    sources = provenance_of(pq.read_table(cross(raw).path))["sources"]
    assert sources["lodes_aux"][0]["url"] == lodes.od_url(raw.state, 2018, "JT00", "aux")
    server.requests.clear()
    cross(raw).build()
    assert (cross(raw).output().freshness(), server.requests) == ("built", [])


def test_crosswalks_place_connecticuts_residents_and_the_states_own_moved_blocks(server, cross):
    raw = write_state(server.folder, "RI", 2022, size=1)
    raw.write_lodes([("44001777700", raw.ids[1], 4), ("44001777700", raw.ids[0], 2)])
    raw.write_lodes([("09011000100", raw.ids[0], 5), ("50001000100", "44001777700", 3)], part="aux")
    write_crosswalk(raw, raw.state, "44001777700", raw.ids[0])
    with pytest.raises(SourceError, match=r"ct_xwalk\.csv\.gz does not exist"):
        cross(raw).build()
    write_crosswalk(raw, *select_states(["CT"], STATES), "09011000100", "09180000100")
    assert rows(cross(raw)) == [("09180000100", raw.ids[0], 5), (*raw.ids, 4), ("50001000100", raw.ids[0], 3)]
    assert cross(raw).output().freshness() == "built"


def test_a_missing_aux_file_is_an_error_and_an_empty_one_is_not(server, cross):
    raw = write_state(server.folder, "DC", counties=1)
    with pytest.raises(SourceError, match=r"dc_od_aux_JT00_2018\.csv\.gz does not exist"):
        cross(raw).build()
    raw.write_lodes([], part="aux")
    assert rows(cross(raw)) == []


def test_a_new_year_that_lacks_the_state_takes_its_file_away(server, census):
    write_state(server.folder, "MI", 2021).write_lodes([], part="aux")

    def refreshed():
        (dataset := census(states="MI", year="latest")).find_year()
        dataset.refresh(*dataset.states)
        (table := CrossCounty(dataset.tables(*dataset.states))).build(refresh=True)
        return table.output().details()["year"], table.path.exists()

    assert refreshed() == (2021, True)
    write_state(server.folder, "RI", 2022)
    write_state(server.folder, "MI", 2022, lodes=False)
    assert refreshed() == (2022, False)


def test_a_state_without_lodes_gets_no_file(server, cross):
    table = cross(write_state(server.folder, "AK", lodes=False))
    table.build()
    assert table.output().freshness() == "built"
    assert not table.path.exists()


@pytest.mark.parametrize(
    ("home", "work", "message"),
    [
        ("25001000100", "44001777700", "such as 44001777700"),
        ("44001000100", "44001000200", "own tables hold"),
        ("44001000100", "44003000100", "own tables hold"),
    ],
)
def test_a_job_that_is_not_counted_once_fails_the_check_and_replaces_nothing(
    server, cross, home, work, message
):
    raw = write_state(server.folder, "RI")
    raw.write_lodes([], part="aux")
    before = rows(table := cross(raw))
    raw.write_lodes([(home, work, 9)], part="aux")
    with pytest.raises(CheckError, match=message):
        table.refresh()
    assert table.failure().check == "jobs_accounted_for"
    assert pq.read_table(table.path).num_rows == len(before)


def test_the_status_lists_them_once_a_state_has_them(server, cross, census):
    def status():
        lines = survey(Selection(census(states="RI,VT").settings))
        return {line.freshness: line.which for line in lines if line.kind == CROSS_COUNTY}

    (raw := write_state(server.folder, "RI")).write_lodes([], part="aux")
    assert status() == {}
    cross(raw).build()
    assert status() == {"built": ["RI"], "missing": ["VT"]}
    raw.write_lodes(raw.commutes()[1:])
    census().refresh(raw.state)
    assert status() == {"stale": ["RI"], "missing": ["VT"]}


@pytest.mark.parametrize("dataset", ["census", "sample"])
def test_with_od_every_job_is_counted_once_as_by_pandas(dataset):
    mirror = SHARED / "mirror-2019"
    if dataset == "census" and not mirror.is_dir():
        pytest.skip("needs the real LODES files in ../shared/mirror-2019")
    states = "RI,CT" if dataset == "census" else "ZZ"
    built = open_dataset(load_settings(dataset=dataset, mirror=str(mirror), year=2019, states=states))
    built.prepare()
    for state in built.states:
        CrossCounty(built.tables(state)).build()
    root = built.settings.dataset_dir
    ours = duckdb.sql(
        f"FROM read_parquet(['{root}/od/[0-9]*.parquet', '{root}/cross_county_flows/*.parquet']) ORDER BY ALL"
    ).df()

    folder = mirror if dataset == "census" else root / "mirror"
    paths = [path for state in built.states for path in folder.rglob(f"{state.postal.lower()}_od_*.gz")]
    blocks = pd.concat(pd.read_csv(path, usecols=range(3), dtype=str) for path in paths)
    theirs = (
        blocks["S000"].astype(int).groupby([blocks["h_geocode"].str[:11], blocks["w_geocode"].str[:11]]).sum()
    )
    # A few commute from tracts that have had another id since the blocks were drawn.
    theirs = theirs.rename(RECODED_TRACTS).sort_index()
    assert len(paths) == 2 * len(built.states)
    assert ours.to_numpy().tolist() == theirs.reset_index().to_numpy().tolist()
