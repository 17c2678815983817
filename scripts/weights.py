"""Retrain the `odnet` weights that come with the package, on the published dataset. Run by `make weights`."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from odpipe.area import Area
from odpipe.benchmark.selection import Selection
from odpipe.compute.runtime import Runtime, claim
from odpipe.features import FEATURE_NAMES
from odpipe.generation.shipped import WEIGHTS, WITHHELD
from odpipe.models.nn.odnet_network import OdNetConfig
from odpipe.models.odnet import OdNet
from odpipe.settings import load_settings

CONFIG = OdNetConfig(steps=12_000, members=4, max_cells=200_000, origins=64)

# The published data has these for a few large tracts only, so a model would read their mere presence as a
# sign of size, and be misled by data that has them everywhere.
UNUSED = ("median_earnings", "mean_travel_time")


def train_shipped(train: Sequence[Area], validation: Sequence[Area], runtime: Runtime) -> OdNet:
    unused = np.isin(FEATURE_NAMES, UNUSED)
    areas = [
        replace(area, features=np.where(unused, np.nan, area.features))
        for area in train
        if area.id not in WITHHELD
    ]
    model = OdNet(CONFIG, runtime=runtime)
    model.fit(areas, validation)
    return model


def main() -> None:
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    selection = Selection(load_settings(dataset="published", states="all"))
    selection.prepare(selection.dataset.states)
    with claim(selection.settings.device, neural=True) as runtime:
        train_shipped(selection.areas("train"), selection.areas("validation"), runtime).save(WEIGHTS)


if __name__ == "__main__":
    main()
