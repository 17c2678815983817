import csv
import gzip
from collections import Counter

import numpy as np
import pyogrio
import pytest
from hypothesis import given
from hypothesis import strategies as st

from odpipe.sources.lodes_jobs import check_rows, sum_jobs
from tests.sources.lodes_files import A, B, C, gzipped, od_text


def test_rows_are_homes_and_ids_keep_their_zero(tmp_path):
    rows = [(A, B, 3), (f"{A}2001", f"{B}3004", 4), (B, B, 1), (A, C, 20), ("01005000100", A, 100)]
    jobs = sum_jobs([gzipped(tmp_path / "od.gz", od_text(*rows))], [A, B, C], {"01001": [A, B], "01003": [C]})
    assert {area: flows.tolist() for area, flows in jobs.matrices.items()} == {
        "01001": [[0, 7], [0, 1]],
        "01003": [[0]],
    }
    assert (jobs.elsewhere, jobs.unmatched, jobs.total) == (20, {"01005000100": 100}, 128)


@given(
    st.lists(st.tuples(*[st.sampled_from([A, B, C, "01005000100"])] * 2, st.integers(1, 5000)), min_size=1)
)
def test_every_job_is_counted_once(tmp_path_factory, rows):
    path = gzipped(tmp_path_factory.getbasetemp() / "od.gz", od_text(*rows))
    jobs = sum_jobs([path], [A, B, C], {"01001": [A, B]})
    placed = jobs.matrices["01001"]
    assert placed[1, 0] == sum(count for *pair, count in rows if pair == [B, A])
    assert placed.sum() + jobs.elsewhere + jobs.unmatched.total() == jobs.total == sum(row[2] for row in rows)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("06037930401", "06037137000"),
        ("04019470500", "04019005300"),
        ("36053940700", "36053030402"),
        ("36065940000", "36065024800"),
        ("02270000100", "02158000100"),
        ("46113940800", "46102940800"),
        ("51515050100", "51019050100"),
    ],
)
def test_a_recoded_tract_keeps_its_jobs(tmp_path, old, new):
    other = f"{new[:5]}990000"
    path = gzipped(tmp_path / "od.gz", od_text((old, other, 2), (other, old, 3), (old, old, 5)))
    assert sum_jobs([path], [new, other], {"county": [new, other]}).matrices["county"].tolist() == [
        [5, 2],
        [3, 0],
    ]


def test_connecticut_has_counties_until_2021_and_then_planning_regions(samples, tmp_path):
    with (samples / "geo/ct_2022tractcrosswalk.csv").open(encoding="utf-8-sig") as file:
        region_of = {row["tract_fips_2020"]: row["Tract_fips_2022"] for row in csv.DictReader(file)}
    lines = "".join(f'{old}1000,"Añ, CT",{new}\n' for old, new in region_of.items())
    crosswalk = gzipped(tmp_path / "xwalk.gz", f"tabblk2020,ctyname,trct\n{lines}")
    path = gzipped(tmp_path / "od.gz", od_text(*((old, old, n) for n, old in enumerate(region_of, 1))))
    for tracts in (list(region_of), list(region_of.values())):
        jobs = sum_jobs([path], tracts, {"all": tracts}, [crosswalk])
        np.testing.assert_array_equal(jobs.matrices["all"], np.diag(np.arange(1, len(tracts) + 1)))


def test_the_real_aux_file_against_a_plain_loop(samples):
    path, pairs = samples / "lodes/pa_od_aux_JT00_2015.csv.gz", Counter()
    with gzip.open(path, "rt") as file:
        for row in csv.DictReader(file):
            pairs[row["h_geocode"][:11], row["w_geocode"][:11]] += int(row["S000"])
    tracts = sorted({tract for pair in pairs for tract in pair})
    city = [tract for tract in tracts if tract[:5] in ("34007", "42101")]
    check_rows(path)
    jobs = sum_jobs([path], tracts, {"philadelphia": city}, outside=["36"])
    assert jobs.matrices["philadelphia"].tolist() == [[pairs[home, work] for work in city] for home in city]
    assert jobs.total == 313_995 - sum(count for (home, _), count in pairs.items() if home[:2] == "36")


def test_real_workplace_blocks_all_lie_in_real_tracts(samples, tmp_path):
    with gzip.open(samples / "lodes/dc_wac_S000_JT00_2013.csv.gz", "rt") as file:
        rows = [(row["w_geocode"], row["w_geocode"], int(row["C000"])) for row in csv.DictReader(file)]
    blocks = pyogrio.read_dataframe(samples / "geo/tl_2015_11_tabblock10.zip", read_geometry=False)
    tracts = sorted(set("11001" + blocks.TRACTCE10))
    jobs = sum_jobs([gzipped(tmp_path / "od.gz", od_text(*rows))], tracts, {"11001": tracts})
    assert jobs.matrices["11001"].trace() == sum(row[2] for row in rows)
