import shutil

import geopandas as gpd
import pandas as pd
import pytest

from odpipe.errors import InputError
from odpipe.settings import load_settings
from odpipe.tables.places import PlacesDataset
from tests.support import write_places


@pytest.fixture
def dataset(tmp_path):
    places = write_places(tmp_path / "places")
    return PlacesDataset(load_settings(dataset="places", places=places, states="dd-all"))


def test_an_edit_inside_a_file_geodatabase_makes_the_place_stale(dataset):
    table = pd.read_csv(path := dataset.folder / "dd-all" / "zones.csv", dtype={"zone": "str"})
    zones = gpd.GeoDataFrame(table, geometry=gpd.points_from_xy(table.pop("lon"), table.pop("lat")), crs=4326)
    path.unlink()
    zones.astype({"population": float}).to_file(path.with_suffix(".gdb"))
    dataset.build(dataset.states)
    assert [output.freshness() for output in dataset.outputs(*dataset.states)] == ["built"]
    shutil.rmtree(path.with_suffix(".gdb"))
    zones.assign(population=5.0).to_file(path.with_suffix(".gdb"))
    assert [output.freshness() for output in dataset.outputs(*dataset.states)] == ["stale"]


def test_a_message_advises_no_option_that_places_lack(dataset):
    path = dataset.folder / "dd-all" / "zones.csv"
    pd.read_csv(path).rename(columns={"lon": "a", "lat": "b"}).to_csv(path, index=False)
    with pytest.raises(InputError) as raised:
        dataset.build(dataset.states)
    assert "--" not in str(raised.value)
