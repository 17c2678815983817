import geopandas as gpd
import pandas as pd
import pytest
import shapely


@pytest.fixture
def town(tmp_path):
    """Writes three square zones in a row on the equator, 11.1 km apart, with their flows."""

    def write(ids=("01", "02", "03"), **columns):
        squares = [shapely.box(west, -0.05, west + 0.1, 0.05) for west in (10, 10.1, 10.2)]
        gpd.GeoDataFrame({"zone": ids, **columns}, geometry=squares, crs=4326).to_file(
            tmp_path / "zones.gpkg"
        )
        cells = [(0, 0, 100), (0, 1, 30), (1, 0, 10), (0, 2, 60)]
        rows = [(ids[home], ids[work], flow) for home, work, flow in cells]
        pd.DataFrame(rows, columns=["origin", "destination", "flow"]).to_csv(
            tmp_path / "flows.csv", index=False
        )
        return tmp_path / "zones.gpkg", tmp_path / "flows.csv"

    return write
