import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely

import odpipe
from odpipe.errors import StoreError
from odpipe.storage import store as store_module
from odpipe.storage.store import Store
from odpipe.tables import layout

ZONES = ["01001000100", "01001000200"]
SOURCES = {"sources": {"tiger": {"sha256": "a"}}}


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path / "data" / "published")
    zones = layout.zones_table(ZONES, shapely.box([0, 1], 0, [1, 2], 1), np.array([5.0, 6.0]))
    tables = {
        "zones": zones,
        "distances": layout.distances_table(zones),
        "od": layout.od_table(ZONES, np.array([[3, 0], [1, 2]])),
    }
    for name, table in tables.items():
        store.write(name, "01001", table, ZONES, SOURCES)
    return store


def test_load_area_gives_matrices_with_homes_as_rows(store):
    area = odpipe.load_area(1001, dataset="published")
    assert area.flows.tolist() == [[3, 0], [1, 2]]
    assert area.flow_table().values.tolist() == pd.read_parquet(store.path("od", "01001")).values.tolist()
    assert area.zone_table()["population"].isna().all()
    assert area.adjacent.tolist() == [[False, True], [True, False]]


def test_zones_are_geoparquet(store):
    zones = gpd.read_parquet(store.path("zones", "01001"))
    assert zones.crs.is_geographic
    assert list(zones["zone"]) == ZONES
    assert list(zones.geom_type) == ["Polygon"] * 2


@pytest.mark.parametrize(
    ("zones", "sources", "subject"),
    [
        (["01001000100", "01001000300"], SOURCES, "zones"),
        (ZONES, {"sources": {"tiger": {"sha256": "b"}}}, "tiger"),
    ],
)
def test_tables_that_disagree_are_not_read_together(store, zones, sources, subject):
    store.write("od", "01001", layout.od_table(zones, np.eye(2)), zones, sources)
    with pytest.raises(StoreError, match=f"disagree on {subject}"):
        store.load_area("01001")


def test_a_value_out_of_range_is_not_written(store):
    with pytest.raises(StoreError, match="flow from -1"):
        store.write("od", "01001", layout.od_table(ZONES, -np.eye(2)), ZONES, SOURCES)
    assert store.load_area("01001").flows.sum() == 6


def test_missing_damaged_and_newer_files_say_so(store, monkeypatch):
    with pytest.raises(StoreError, match="no zones table for 99999"):
        store.load_area("99999")
    store.path("od", "01001").write_bytes(b"PAR1")
    with pytest.raises(StoreError, match="is damaged"):
        store.load_area("01001")
    monkeypatch.setattr(store_module, "FORMAT_VERSION", 0)
    with pytest.raises(StoreError, match="newer odpipe"):
        store.load_area("01001")
