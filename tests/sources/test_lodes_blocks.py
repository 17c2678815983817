import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from odpipe.sources.lodes_blocks import read_block_jobs, tracts_of
from tests.sources.lodes_files import gzipped, od_text

BLOCKS = [f"01001000100{number}" for number in (1000, 1001, 2000, 2001, 3000)]


@given(st.lists(st.tuples(*[st.sampled_from(BLOCKS)] * 2, st.integers(1, 100_000))))
def test_rows_in_any_order_are_summed_between_zones(tmp_path_factory, rows):
    pairs, jobs = read_block_jobs(gzipped(tmp_path_factory.getbasetemp() / "od.gz", od_text(*rows)))
    expected = np.zeros((4, 4), dtype=int)
    for home, work, count in rows:
        expected[int(home[11]), int(work[11])] += count
    assert pairs.sum(jobs, pairs.blocks // 1000 % 10, 4).toarray().tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("year", "tracts"),
    [
        (2019, [46102940800, 9001010101, 44007000101]),
        (2021, [46113940800, 9001010101, 44007000101]),
        (2022, [46113940800, 9190010101, 44007000101]),
    ],
)
def test_a_block_lies_in_the_tract_of_its_year(tmp_path, year, tracts):
    crosswalks = {"CT": gzipped(tmp_path / "xwalk.gz", "tabblk2020,trct\n090010101011000,09190010101\n")}
    blocks = np.array([461139408001000, 90010101011000, 440070001011000])
    assert tracts_of(blocks, year, lambda state: crosswalks[state.postal]).tolist() == tracts
