"""A synthetic town of square zones, with every kind of column that `generate` takes."""

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

BOTH = {"origin_totals": "sent", "destination_totals": "received"}


def town(size=12, step=0.03, west=-72.0):
    rng = np.random.default_rng(size)
    north, east = np.divmod(np.arange(size), 4)
    lon, lat = west + east * step, 44 + north * step
    population = rng.integers(2500, 6000, size)
    sent = population // 5
    received = rng.multinomial(sent.sum(), rng.dirichlet(np.full(size, 3)))
    columns = {
        "zone": [f"{number + 1:04d}" for number in range(size)],
        "population": population,
        "sent": sent,
        "received": received,
        "workers": population // 2,
        "jobs": 2 * received + 50,
    }
    squares = shapely.box(lon, lat, west + (east + 1) * step, 44 + (north + 1) * step)
    return gpd.GeoDataFrame(columns, geometry=squares, crs=4326)


def as_points(zones):
    lon, lat = shapely.get_coordinates(shapely.centroid(zones.geometry.to_numpy())).round(5).T
    return pd.DataFrame(zones.drop(columns="geometry")).assign(lon=lon, lat=lat)


def changed(zones, row, **values):
    zones = zones.astype({name: object for name in values if name != "geometry"})
    for name, value in values.items():
        zones.at[row, name] = value
    return zones


def pairs(*rows):
    return pd.DataFrame(rows, columns=["origin", "destination", "flow"])


def matrix(flows, zones, column="flow"):
    table = flows.pivot(index="origin", columns="destination", values=column)
    return table.reindex(index=zones["zone"], columns=zones["zone"]).fillna(0).to_numpy()
