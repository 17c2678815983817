import sys

import pandas as pd
import pytest

import odpipe
from odpipe.errors import InputError, SettingError
from tests.zoning.inputs import SQUARE, boxes, raster


def test_what_is_made_from_synthetic_zones_is_synthetic(tmp_path):
    path = tmp_path / "cells.gpkg"
    odpipe.zones(SQUARE, grid=2000, population=raster(tmp_path / "people.tif", [[1.0]]), output=path)
    assert odpipe.zones(SQUARE, population=path).attrs["synthetic"]
    assert odpipe.zones(path).attrs["synthetic"]
    assert not odpipe.zones(path, population=boxes((0, 0, 4, 4), population=[9])).attrs["synthetic"]


@pytest.mark.parametrize(
    ("boundary", "options", "message"),
    [
        (SQUARE, {"grid": 100, "h3": 8}, "contradict"),
        (SQUARE, {"grid": 0.01}, "in metres"),
        (SQUARE, {"grid": 0}, "in metres"),
        (SQUARE, {"h3": 500}, "from 3 to 15"),
        (SQUARE, {"grid": 1}, "more than 20,000 cells"),
        (SQUARE, {"h3": 15}, "more than 20,000 cells"),
        (SQUARE, {"id": "taz"}, "no column 'taz'"),
        (SQUARE, {"population": SQUARE}, "--population-column"),
        (SQUARE, {"population": "absent.tif"}, "no such file"),
        (SQUARE.set_geometry(SQUARE.boundary), {"grid": 100}, "has no polygon"),
        (pd.DataFrame({"zone": ["a"], "lon": 7.0, "lat": 45.0}), {}, "'a' of The zones is no polygon"),
    ],
)
def test_bad_requests_name_their_cause(boundary, options, message):
    with pytest.raises(InputError, match=message):
        odpipe.zones(boundary, **options)


def test_a_missing_library_names_the_extra(tmp_path, monkeypatch):
    path = raster(tmp_path / "people.tif", [[1.0]])
    for library, options in (("h3", {"h3": 8}), ("rasterio", {"population": path})):
        monkeypatch.setitem(sys.modules, library, None)
        with pytest.raises(SettingError, match=r"\[zones\]"):
            odpipe.zones(SQUARE, **options)
