"""Every writer, on a disk that fills at its first byte, midway or at its very end."""

import numpy as np
import pytest

from odpipe.errors import StoreError
from odpipe.generation.request import Request
from odpipe.generation.steps import make_flows
from odpipe.io.exports import write_flows
from odpipe.maps.page import write_page
from odpipe.maps.picture import write_picture
from odpipe.sample.mirror import Mirror
from odpipe.sample.write_lodes import TractFlows
from odpipe.sources.tiger import Tracts
from odpipe.states import SAMPLE_STATE
from odpipe.storage.files import writing
from odpipe.storage.fit_files import write_fit
from odpipe.storage.store import Store
from odpipe.tables.layout import zones_table
from tests.disk import contents, size_limit
from tests.generation.town import town
from tests.maps.support import points_map

TOWN = town()
TRACTS = Tracts([f"99001{number:06d}" for number in range(12)], TOWN.geometry.to_numpy(), np.ones(12))


def assert_fails_cleanly(folder, write):
    before = contents(folder)
    size = max(map(len, before.values()))
    for limit in (0, 100, size // 2, size * 9 // 10, size - 1):
        with pytest.raises(StoreError, match=r"^Cannot write [^\n]*$"), size_limit(limit):
            write()
        assert contents(folder) == before


@pytest.mark.parametrize("suffix", [".parquet", ".csv", ".omx", ".gpkg", ".geojson"])
def test_flows_and_their_label(tmp_path, suffix):
    path, later = tmp_path / f"flows{suffix}", make_flows(Request(TOWN, intervals=True))
    write_flows(make_flows(Request(TOWN, total=500)), path)
    assert_fails_cleanly(tmp_path, lambda: write_flows(later, path))
    write_flows(later, path)
    assert_fails_cleanly(tmp_path, lambda: write_flows(later, path))


@pytest.mark.parametrize(("name", "write"), [("map.html", write_page), ("map.png", write_picture)])
def test_a_map(tmp_path, name, write):
    flow_map = points_map([0, 0.1], [50, 50], [[1, 2], [3, 4]])
    write(flow_map, tmp_path / name)
    assert_fails_cleanly(tmp_path, lambda: write(flow_map, tmp_path / name))


@pytest.mark.parametrize(
    "write",
    [
        lambda mirror: Store(mirror.root).write("zones", "99001", zones_table(*TRACTS), TRACTS.ids, {}),
        lambda mirror: write_fit(mirror.root, {}, {"weights": np.ones(1000)}),
        lambda mirror: mirror.write_boundaries(TRACTS),
        lambda mirror: mirror.write_osm(TRACTS.polygons, np.ones((12, 5), int)),
        lambda mirror: mirror.write_lodes(TractFlows(*[np.arange(1, 50)] * 3)),
        lambda mirror: mirror.write_acs(TRACTS.ids, {"B01001_001": np.ones(12)}),
    ],
    ids=["table", "fit", "boundaries", "osm", "lodes", "acs"],
)
def test_a_staged_file_is_whole_or_an_error(tmp_path, write):
    write(Mirror(tmp_path / "whole", SAMPLE_STATE, 2018))
    whole = contents(tmp_path / "whole")
    size = max(map(len, whole.values()))
    for limit in (0, size // 2, size - 1, *range(1000, 2000, 150)):
        try:
            with writing(tmp_path), size_limit(limit):
                write(Mirror(tmp_path / f"limit{limit}", SAMPLE_STATE, 2018))
        except StoreError:
            continue
        assert contents(tmp_path / f"limit{limit}") == whole
