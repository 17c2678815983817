import pytest

from odpipe.errors import SourceError
from odpipe.tables.earlier_flows import EarlierFlows
from tests.sources.server import answer
from tests.tables.raw_states import write_state, write_year


@pytest.mark.parametrize("year", [2018, 2022])
def test_the_newest_year_with_jobs_on_the_same_blocks(server, build, year):
    raw = write_state(server.folder, "AK", year, lodes=False)
    for earlier_year, jobs in {2015: 5, 2016: 6, 2017: 0}.items():
        write_year(raw, earlier_year, jobs)
    # This file is of the other LODES version, and must not be read.
    write_year(raw, 2017, 99, blocks_of=2022 if year == 2018 else 2018)
    dataset = build(states="AK", year=year)
    earlier = EarlierFlows(dataset.tables(raw.state).files)
    assert earlier.version() is None
    found = earlier.read()
    assert (found.year, list(found.flows)) == (2016, ["02001"])
    assert found.flows["02001"].tolist() == [[0, 6], [0, 0]]
    server.requests.clear()
    version = earlier.version()
    assert version
    assert earlier.read().year == 2016
    assert server.requests == []
    write_year(raw, 2017, 7)
    dataset.refresh(raw.state)
    assert earlier.version() not in (version, None)
    assert earlier.read().year == 2017


def test_a_state_that_has_the_year_needs_no_other(server, build):
    raw = write_state(server.folder, "RI")
    write_year(raw, 2017, 7)
    earlier = EarlierFlows(build().tables(raw.state).files)
    server.requests.clear()
    assert earlier.version()
    assert earlier.read() is None
    assert server.requests == []


def test_a_source_that_fails_is_not_taken_for_no_year(server, build):
    raw = write_state(server.folder, "RI", lodes=False)
    earlier = EarlierFlows(build().tables(raw.state).files)
    server.script("2016.csv.gz", answer(400))
    with pytest.raises(SourceError, match="HTTP 400"):
        earlier.read()
    assert earlier.version() is None
    assert earlier.read() is None
    assert earlier.version()
