import json
from dataclasses import replace

import pandas as pd
import pyarrow.parquet as pq
import pytest

import odpipe
from odpipe.benchmark.selection import Selection
from odpipe.errors import InputError, StoreError
from odpipe.generation.inputs import input_paths
from odpipe.generation.request import Request
from odpipe.io.exports import check_output
from odpipe.settings import load_settings
from tests.assets.support import choose, events, materialize
from tests.support import vermont, write_archive
from tests.tables.raw_states import write_state, write_year


def generated():
    return events(materialize(["generated_od"]))["generated_od", None].metadata


def test_only_counties_without_flows_are_filled_and_none_of_them_is_scored(tmp_path, monkeypatch):
    first, *others = vermont()
    write_archive(tmp_path / "mirror", [replace(first, flows=None), *others])
    choose(monkeypatch, mirror=tmp_path / "mirror", dataset="published", states="VT")
    assert generated()["counties"].value == 1
    (path,) = (tmp_path / "data/published/generated_od").iterdir()
    assert path.name == "50001.parquet"
    assert json.loads(pq.read_metadata(path).metadata[b"odpipe"])["generated"] is True
    pd.testing.assert_frame_equal(pd.read_parquet(path), odpipe.generate(county="50001", intervals=True))

    written = path.stat().st_mtime_ns
    generated()
    assert path.stat().st_mtime_ns == written

    selection = Selection(load_settings())
    selection.prepare(selection.dataset.states)
    assert sorted(selection.counties) == [area.id for area in others]
    assert odpipe.load_area("50001").flows is None
    with pytest.raises(InputError, match="overwrite an input"):
        check_output(selection.root / "od/50001.parquet", input_paths(Request(county=50001)))
    with pytest.raises(StoreError, match="no zones table for 02020"):
        odpipe.generate(county=2020)


def test_the_metadata_says_from_which_year_each_county_starts(tmp_path, monkeypatch):
    write_year(write_state(tmp_path / "mirror", "AK", lodes=False), 2016, jobs=6)
    choose(monkeypatch, mirror=tmp_path / "mirror", states="AK")
    metadata = generated()
    assert metadata["earlier_years"].value == {"02001": 2016}
    *_, first, second = metadata["summary"].value.strip().splitlines()
    assert "LODES 2016" in first
    assert "Its zones alone" in second


@pytest.mark.slow
def test_flows_for_the_sample_state_are_labelled_synthetic(tmp_path, monkeypatch):
    monkeypatch.setenv("ODPIPE_DATASET", "sample")
    assert generated()["synthetic"].value is True
    (path,) = (tmp_path / "data/sample/generated_od").iterdir()
    assert json.loads(pq.read_metadata(path).metadata[b"odpipe"])["synthetic"] is True
