import csv

import numpy as np
import osmium
import pytest
import shapely

from odpipe.errors import SourceError
from odpipe.features import POI_NAMES
from odpipe.sample.write_osm import write_pbf
from odpipe.sources import osm_extract, overpass_answer
from odpipe.sources.poi_tags import CATEGORY_OF
from odpipe.sources.pois import count_pois
from tests.sources.osm import EAST, TOWN, TOWN_COUNTS, WEST, named


def rows(pois):
    return np.array(sorted(zip(pois.categories, pois.lon.round(6), pois.lat.round(6), strict=True)))


@pytest.mark.parametrize("large_from", [0, 10**9])
def test_nodes_areas_and_open_ways_count_once_each(tmp_path, monkeypatch, large_from):
    monkeypatch.setattr(osm_extract, "_LARGE_EXTRACT_BYTES", large_from)
    write_pbf(path := tmp_path / "town.osm.pbf", [TOWN])
    assert named(count_pois(osm_extract.read_pois(path), np.array([WEST, EAST]))) == TOWN_COUNTS


def test_ways_before_their_nodes_are_refused_and_not_dropped(tmp_path):
    write_pbf(path := tmp_path / "town.osm.pbf", ["w1 Tamenity=parking Nn10,n11,n12,n10\n", TOWN])
    with pytest.raises(SourceError, match="osmium sort"):
        osm_extract.read_pois(path)


def test_a_real_file_with_ids_out_of_order_reads_as_if_sorted(samples, tmp_path):
    merged = osmium.MergeInputReader()
    merged.add_file(str(samples / "osm/columbus_unsorted.osm.pbf"))
    with osmium.SimpleWriter(tmp_path / "sorted.osm.pbf") as writer:
        merged.apply(writer)
    expected = rows(osm_extract.read_pois(tmp_path / "sorted.osm.pbf"))
    assert len(expected) == 17
    np.testing.assert_array_equal(
        rows(osm_extract.read_pois(samples / "osm/columbus_unsorted.osm.pbf")), expected
    )


@pytest.mark.parametrize("name", ["seattle_roosevelt", pytest.param("monaco", marks=pytest.mark.slow)])
def test_real_extracts_give_the_pois_that_osmnx_finds(samples, tmp_path, name):
    import osmnx

    extract = samples / f"osm/{name}.osm.pbf"
    with osmium.SimpleWriter(tmp_path / "same.osm") as writer:
        osmium.apply(extract, writer)
    features = osmnx.features_from_xml(tmp_path / "same.osm", tags=overpass_answer.osmnx_tags())
    ours = osm_extract.read_pois(extract)
    assert len(ours.lon) == len(features) > 100
    np.testing.assert_allclose(rows(ours), rows(overpass_answer.from_features(features)), rtol=0, atol=2e-6)
    counts = count_pois(ours, np.array([shapely.box(-180, -90, 180, 90)]))[0]
    assert counts[POI_NAMES.index("poi_restaurant")] == (features.amenity == "restaurant").sum()


def test_the_mapping_is_the_written_one(samples):
    with (samples.parent / "facts/poi_categories.csv").open() as file:
        written = list(csv.DictReader(file))
    assert {
        (r["key"], value): int(r["index"]) for r in written for value in r["values"].split("|")
    } == CATEGORY_OF
