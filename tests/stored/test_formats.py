"""Tables and fits that a release wrote must open, and predict the same, in every later one.

The folder `v<N>` holds synthetic examples of format N. Never rewrite one: for a new format, run this file as
`python -m tests.stored.test_formats v<N>`, and keep the old folders passing.
"""

import json
import sys
import tempfile
from dataclasses import dataclass, fields, replace
from pathlib import Path
from shutil import copytree

import numpy as np
import pytest

from odpipe.errors import StoreError
from odpipe.features import FEATURE_NAMES
from odpipe.models import registry
from odpipe.models.gravity import GravityConfig, PowerGravity
from odpipe.models.inputs import zones
from odpipe.settings import load_settings
from odpipe.storage.store import Store
from odpipe.tables.published import PublishedDataset
from tests.support import make_area, write_archive

HERE = Path(__file__).parent
COUNTY = "50001"
TINY = {"steps": 20, "width": 8, "pair_width": 8, "layers": 2, "trees": 5, "leaves": 7, "landmarks": 8}
# One feature of each kind keeps the fits small.
KNOWN = (
    "population",
    "households",
    "avg_household_size",
    "age_20_24_male_pct",
    "median_earnings",
    "poi_restaurant",
    "poi_residential",
)


@pytest.mark.parametrize("version", sorted(HERE.glob("v*")), ids=lambda path: path.name)
def test_tables_open_whole(version):
    area, expected = Store(version).load_area(COUNTY), np.load(version / "expected.npz")
    for name in ("flows", "features", "distance_m", "adjacent", "lon", "lat", "land_area_m2"):
        np.testing.assert_array_equal(getattr(area, name), expected[name])


@pytest.mark.parametrize(
    "fit", sorted(HERE.glob("v*/fits/*")), ids=lambda path: f"{path.parts[-3]}-{path.name}"
)
def test_fits_predict_what_they_did(fit):
    area = Store(fit.parents[1]).load_area(COUNTY).without_flows()
    expected = np.load(fit.parents[1] / "expected.npz")[fit.name]
    np.testing.assert_allclose(registry.load_fit(fit).predict(area), expected, rtol=0.01, atol=0.01)


@pytest.mark.parametrize("fit", sorted(HERE.glob("v1/fits/*")), ids=lambda path: path.name)
def test_a_migrated_fit_is_saved_under_stable_names(fit, tmp_path):
    model, area = registry.load_fit(fit), make_area(6).without_flows()
    model.save(tmp_path)
    stored = json.loads((tmp_path / "model.json").read_text())
    assert (stored["format"], stored["model"]) == (2, fit.name)
    assert "odpipe.models" not in json.dumps(stored)
    assert stored["config"].keys() == {field.name for field in fields(model.config)}
    assert stored["libraries"]["numpy"] == np.__version__
    np.testing.assert_array_equal(registry.load_fit(tmp_path).predict(area), model.predict(area))


def test_a_neural_fit_records_the_version_of_torch():
    assert "torch" in json.loads((HERE / "v2/fits/odnet/model.json").read_text())["libraries"]


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_a_new_input_in_front_of_the_others_changes_no_stored_fit(version, monkeypatch):
    model, area = registry.load_fit(HERE / version / "fits/gbrt"), make_area(6).without_flows()
    before, raw_inputs = model.predict(area), zones._raw_inputs

    def with_another(area, seen):
        names, values = raw_inputs(area, seen)
        return ["place/new", *names], np.c_[np.arange(len(area)), values]

    monkeypatch.setattr(zones, "_raw_inputs", with_another)
    np.testing.assert_array_equal(model.predict(area), before)


def test_a_new_option_never_takes_its_default_silently():
    @dataclass(frozen=True)
    class Config(GravityConfig):
        offset: bool = True

    class Later(PowerGravity):
        config_type = Config

    with pytest.raises(StoreError, match="disagree on the option 'offset'"):
        Later.load(HERE / "v2/fits/gm_p")
    Later.config_before = PowerGravity.config_before | {"offset": False}
    assert Later.load(HERE / "v2/fits/gm_p").config.offset is False


def write_examples(folder):
    with tempfile.TemporaryDirectory() as scratch:
        write_archive(scratch, [make_area(6, county=COUNTY)])
        dataset = PublishedDataset(
            load_settings(dataset="published", data=scratch, mirror=scratch, states="VT")
        )
        dataset.build(dataset.states)
        copytree(
            dataset.settings.dataset_dir, folder, ignore=lambda _, names: [n for n in names if n[0] == "."]
        )
    area = Store(folder).load_area(COUNTY)
    expected = {name: value for name, value in vars(area).items() if isinstance(value, np.ndarray)}
    areas = [make_area(4 + seed, seed) for seed in range(12)]
    areas = [replace(a, features=np.where(np.isin(FEATURE_NAMES, KNOWN), a.features, np.nan)) for a in areas]
    for name, entry in registry.entries().items():
        options = {
            field.name: TINY[field.name]
            for field in fields(entry.model_type().config_type)
            if field.name in TINY
        }
        model = entry.model_type()(entry.config(options, schedule="short"))
        model.fit(areas[2:], areas[:2])
        model.save(folder / "fits" / name)
        expected[name] = model.predict(area.without_flows())
    np.savez_compressed(folder / "expected.npz", **expected)


if __name__ == "__main__":
    write_examples(HERE / sys.argv[1])
