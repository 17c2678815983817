import io
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from odpipe.errors import SourceError
from odpipe.features import FEATURE_NAMES
from odpipe.geometry import WGS84
from odpipe.settings import load_settings
from odpipe.sources.published import COMMIT
from odpipe.storage.store import Store
from odpipe.tables.published import PublishedDataset
from odpipe.tables.split import MIN_ZONES, PARTS, part_of
from tests.support import ARCHIVE, make_area, vermont, write_archive


def build(mirror, states, **settings):
    dataset = PublishedDataset(
        load_settings(dataset="published", mirror=mirror and str(mirror), states=states, **settings)
    )
    dataset.build(dataset.states)
    return Store(dataset.settings.dataset_dir)


def test_rows_follow_ascending_ids_and_zeros_that_mean_unknown_become_null(tmp_path):
    area = make_area(6, county="50001")
    column = FEATURE_NAMES.index
    area.features[2, [column("median_earnings"), column("mean_travel_time"), column("poi_cafe")]] = 0
    write_archive(tmp_path, [area, replace(make_area(4, county="50003"), flows=None)])
    store = build(tmp_path, "VT")
    imported = store.load_area("50001")
    assert imported.zones == area.zones
    np.testing.assert_array_equal(imported.flows, area.flows)
    np.testing.assert_allclose(imported.lon, area.lon, atol=1e-5)
    unknown = {
        name for name, value in zip(FEATURE_NAMES, imported.features[2], strict=True) if np.isnan(value)
    }
    assert unknown == {"median_earnings", "mean_travel_time", "poi_sport", "poi_office", "poi_tourism"}
    assert store.load_area("50003").flows is None


def test_a_truncated_archive_is_refused_and_the_tables_stay(tmp_path):
    path = write_archive(tmp_path, vermont()[:2])
    store = build(tmp_path, "VT")
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(SourceError, match=r"^[^\n]*truncated[^\n]*ODPIPE_MIRROR[^\n]*$"):
        build(tmp_path, "VT")
    assert store.load_area("50003").flows.any()


@pytest.fixture(scope="module")
def real(real_mirror, tmp_path_factory):
    store = build(real_mirror, "AK HI RI AZ", data=tmp_path_factory.mktemp("real"))
    with zipfile.ZipFile(real_mirror / ARCHIVE) as archive:
        yield store, lambda county, name: original(archive, county, name)


def original(archive, county, name):
    return np.load(io.BytesIO(archive.read(f"CommutingODGen-Dataset-{COMMIT}/data/{county}/{name}.npy")))


def test_the_aleutians_lie_across_the_antimeridian(real):
    store, _ = real
    area = store.load_area("02016")
    assert area.lon[0] == pytest.approx(-176.01, abs=0.02)
    geodesic_m = WGS84.inv(area.lon[0], area.lat[0], area.lon[1], area.lat[1])[2]
    assert area.distance_m[0, 1] == pytest.approx(geodesic_m, rel=1e-4)
    assert [name for name in ("demographics", "pois", "od") if store.path(name, "02016").exists()] == []


@pytest.mark.parametrize(
    ("county", "low", "high"), [("44007", 0.99, 1.01), ("15003", 2, 4), ("02020", 8, 25)]
)
def test_distances_come_from_the_boundaries(real, county, low, high):
    store, array = real
    area = store.load_area(county)
    apart = ~np.eye(len(area), dtype=bool)
    assert low < np.median(array(county, "dis")[apart] / area.distance_m[apart]) < high
    np.testing.assert_array_equal(area.adjacent, array(county, "adj"))


def test_a_county_without_od_keeps_its_features(real):
    area = real[0].load_area("04013")
    assert area.flows is None
    np.testing.assert_array_equal(area.population, real[1]("04013", "demos")[:, 0])


@pytest.mark.slow
def test_every_od_equals_the_archive_cell_for_cell(real_mirror):
    store = build(real_mirror, "all")
    counties, jobs, parts = store.counties("od"), 0, set()
    with zipfile.ZipFile(real_mirror / ARCHIVE) as archive:
        for county in counties:
            flows = store.load_area(county).flows
            np.testing.assert_array_equal(flows, original(archive, county, "od"))
            jobs += flows.sum()
            if len(flows) >= MIN_ZONES:
                parts.add((county[:2], part_of(county)))
    assert (len(store.counties("zones")), len(counties), jobs) == (3233, 2049, 60_875_686)
    # The check before the download must never refuse a state that would have worked.
    for state in PublishedDataset(load_settings()).states:
        expected = PublishedDataset(load_settings(states=state.postal)).expected_parts()
        assert expected >= {part for part in PARTS if (state.fips, part) in parts}
