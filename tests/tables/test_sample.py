import numpy as np

from odpipe.sample.synthetic import COUNTY_WITHOUT_FLOWS, write_sample
from odpipe.settings import load_settings
from odpipe.storage.files import file_digest
from odpipe.storage.schemas import SCHEMAS
from odpipe.storage.store import Store, provenance_of
from odpipe.tables.datasets import counties_without_flows, open_dataset
from odpipe.tables.split import MIN_ZONES, PARTS, part_of


def digests(folder):
    return {path.name: file_digest(path) for path in folder.rglob("*") if path.is_file()}


def test_the_sample_is_plausible_repeatable_and_labelled(server, tmp_path):
    settings = load_settings(dataset="sample", mirror=server.url, year="latest", poi_source="overpass")
    dataset, store = open_dataset(settings), Store(settings.dataset_dir)
    assert {output.freshness() for output in dataset.outputs(*dataset.states)} == {"missing"}
    dataset.build(*dataset.plan(dataset.states))
    assert server.requests == []

    areas = [store.load_area(county) for county in store.counties("od")]
    assert len(areas) == 80
    assert min(map(len, areas)) >= MIN_ZONES
    assert all(sum(part_of(area.id) == part for area in areas) >= 5 for part in PARTS)
    assert counties_without_flows(settings) == [COUNTY_WITHOUT_FLOWS]
    assert all(area.adjacent.any(axis=1).all() for area in areas)
    assert all(np.isfinite(area.features[area.population > 0]).all() for area in areas)
    assert 0.2 < sum(area.flows.sum() for area in areas) / sum(area.population.sum() for area in areas) < 0.45
    city = max(areas, key=len)
    near = city.distance_m < np.median(city.distance_m)
    assert city.flows[near].mean() > 2 * city.flows[~near].mean()

    assert all(provenance_of(store.read(name, city.id))["synthetic"] for name in SCHEMAS)
    assert "SYNTHETIC" in (store.root / "SYNTHETIC.txt").read_text()
    write_sample(tmp_path / "again", 2018)
    assert digests(tmp_path / "again") == digests(store.root / "mirror")
