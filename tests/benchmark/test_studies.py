from dataclasses import asdict
from itertools import pairwise

import pytest

from odpipe.benchmark import studies
from odpipe.models import registry


def test_every_learner_has_a_valid_long_schedule(select):
    learners = studies.on_long_schedule(select()).models
    assert set(registry.select([])) - set(learners) == {"offset", "gm_p", "gm_e", "radiation"}
    for entry in map(registry.find, learners):
        assert entry.config({}, schedule="long") != entry.config({})


@pytest.mark.parametrize("model", studies.LADDER_MODELS)
def test_a_ladder_ends_at_our_model_and_no_rung_hides_a_change(model):
    entry = registry.find(model)
    configs = [
        asdict(entry.config(options, protocol="paper")) for _, options in studies.ladder_options(model)
    ]
    ours = asdict(entry.config({}))
    assert configs[-1] == ours
    # A rung changes something, and only ever to our value.
    for before, after in pairwise(configs):
        changed = {name for name in ours if before[name] != after[name]} - {"zone_inputs", "pair_inputs"}
        assert before != after
        assert all(after[name] == ours[name] for name in changed)
