"""The options that say what a learner reads."""

from dataclasses import replace

import numpy as np
import pytest

from odpipe.errors import SettingError
from odpipe.models import registry
from tests.support import make_area

LEARNERS = [name for name in registry.select([]) if name not in ("offset", "gm_p", "gm_e", "radiation")]


@pytest.mark.parametrize("name", LEARNERS)
def test_a_learner_reads_only_the_inputs_that_its_config_names(name, tmp_path):
    entry, areas = registry.find(name), [make_area(5 + seed % 4, seed) for seed in range(12)]
    options = {"zone_inputs": ["features"], "pair_inputs": ["distance", "same_zone"]}
    model = entry.model_type()(
        entry.config(options | ({"steps": 5} if entry.neural else {}), schedule="short")
    )
    model.fit(areas[2:], areas[:2])
    model.save(tmp_path)
    loaded, area = registry.load_fit(tmp_path), make_area(7).without_flows()
    assert loaded.config.pair_inputs == ("distance", "same_zone")
    assert {column.partition("/")[0] for column in loaded.preprocessor.inputs} == {"features"}
    # The land area reaches a learner through the other groups alone.
    np.testing.assert_allclose(
        loaded.predict(replace(area, land_area_m2=area.land_area_m2 * 50)), model.predict(area), rtol=1e-6
    )


@pytest.mark.parametrize("name", ["gbrt", "gmel", "wedan"])
@pytest.mark.parametrize("options", [{"zone_inputs": ["feature"]}, {"pair_inputs": []}])
def test_an_unknown_input_is_refused_with_the_known_ones(name, options):
    with pytest.raises(SettingError, match=r"takes one or more of (features, place|distance, same_zone)"):
        registry.find(name).config(options)
