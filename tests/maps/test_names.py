import numpy as np
import pytest
import shapely

from odpipe.io.zones import read_zones
from odpipe.maps import towns
from odpipe.maps.ground import Ground
from odpipe.maps.names import Names, area_title
from odpipe.maps.reading import zones_map


def test_census_codes_get_names_only_in_the_us():
    def captions(ids, lon, lat):
        return Names(ids, Ground.of(shapely.buffer(shapely.points(lon, lat), 0.02))).captions()

    assert area_title("53033") == "King County, Washington"
    assert captions(["53033008100", "53033023804"], [-122.334, -122.2], [47.606, 47.615]) == [
        "Tract 81, near Seattle",
        "Tract 238.04, near Bellevue",
    ]
    assert captions(["02185000200"], [-153], [69]) == ["Tract 2"]
    assert captions(["36001", "36029"], [-73.76, -78.88], [42.65, 42.89]) == ["Albany County", "Erie County"]
    assert captions(["01001", "01003"], [9.44, 10.69], [54.78, 53.87]) == [
        "01001, near Flensburg",
        "01003, near Lübeck",
    ]


def test_a_city_is_labelled_before_its_many_zones_but_not_before_its_only_one():
    def first_label(columns):
        edges = np.linspace(174.6, 174.9, columns + 1)
        ids = [f"Ward {number}" for number in range(columns)]
        ground = Ground.of(shapely.box(edges[:-1], -37, edges[1:], -36.8))
        names = Names(ids, ground, ids)
        return names.labels(np.ones(columns), names.towns)[0].text

    assert (first_label(40), first_label(1)) == ("Auckland", "Ward 0")


def test_names_are_trimmed_and_may_be_missing_or_repeated(town):
    zones, flows = town(Name=[" Docks ", None, "Docks"])
    first, second, third = zones_map(read_zones(zones), flows).names.captions()
    assert (first, second[:2], third) == ("Docks (01)", "02", "Docks (03)")


@pytest.mark.slow
def test_the_towns_need_no_cache_folder(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setattr(towns, "user_cache_path", lambda name: tmp_path / "file" / name)
    assert "Utrecht" in set(towns._all_towns.__wrapped__()["name"])


@pytest.mark.parametrize(
    ("bounds", "region"),
    [
        ((166, -47.5, 179, -34), "New Zealand"),
        ((-109.05, 37, -102.05, 41), "Colorado"),
        ((-105.3, 39.5, -104.6, 40.1), None),
        ((3, 49.4, 7.3, 53.6), None),
        ((-30, 0, -29, 1), None),
    ],
)
def test_only_the_whole_of_one_country_or_state_gets_its_name(bounds, region):
    ground = Ground.of(np.array([shapely.box(*bounds)]))
    assert towns.region_of(towns.towns_within(ground, towns.towns_of(ground), np.array([True]))) == region
