import numpy as np
import pandas as pd
import pytest

from odpipe.generation.counties import ensure_generated, generated_outputs
from odpipe.generation.earlier import from_earlier_year
from odpipe.generation.model_choice import choose_model
from odpipe.io.labels import read_label
from odpipe.metrics import cpc
from odpipe.settings import load_settings
from odpipe.tables.datasets import open_dataset
from tests.support import make_area
from tests.tables.raw_states import write_state, write_year


def test_an_earlier_matrix_loses_noise_and_keeps_its_total():
    area = make_area(60)
    rng = np.random.default_rng(0)
    earlier, today = rng.poisson(area.flows / 4, (2, 60, 60))
    flows = from_earlier_year(area, earlier, 2016, choose_model(None))
    assert flows.matrix.sum() == pytest.approx(earlier.sum())
    assert cpc(today, flows.matrix) > cpc(today, earlier) + 0.02


def test_a_state_without_the_year_starts_from_its_newest_earlier_one(tmp_path):
    raw = write_state(tmp_path / "mirror", "AK", lodes=False)
    write_year(raw, 2016, 600)
    settings = load_settings(mirror=str(tmp_path / "mirror"), states="AK")
    dataset = open_dataset(settings)
    dataset.build(dataset.states)
    ensure_generated(settings)
    (output,) = generated_outputs(settings)
    assert output.freshness() == "built"
    assert {county: facts["earlier_year"] for county, facts in output.details().items()} == {
        "02001": 2016,
        "02003": None,
    }
    path = settings.dataset_dir / "generated_od/02001.parquet"
    assert pd.read_parquet(path)["flow"].sum() == pytest.approx(600)
    assert "Generated from LODES 2016" in read_label(path)["scope"]
