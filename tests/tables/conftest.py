import pytest

from odpipe.settings import load_settings
from odpipe.tables.datasets import open_dataset


@pytest.fixture
def census(server):
    """Opens the census dataset on the loopback mirror, with Rhode Island selected."""
    return lambda **settings: open_dataset(load_settings(**{"mirror": server.url, "states": "RI"} | settings))


@pytest.fixture
def build(census):
    def build(**settings):
        dataset = census(**settings)
        for group in dataset.plan(dataset.states):
            dataset.build(group)
        return dataset

    return build
