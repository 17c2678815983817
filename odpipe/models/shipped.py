"""The `odnet` weights that come with the package. `make weights` rebuilds them; see their model card."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from odpipe.area import Area
from odpipe.features import FEATURE_NAMES
from odpipe.models.base import Runtime
from odpipe.models.odnet import OdNet
from odpipe.models.odnet_network import OdNetConfig

WEIGHTS = Path(__file__).parent / "weights"
CONFIG = OdNetConfig(steps=12_000, members=4, max_cells=200_000, origins=64)

# Counties of the train part that are kept for outside checks: Chicago's and Seattle's.
WITHHELD = ("17031", "17043", "53033", "53053", "53061")

# The published data has these for a few large tracts only, so a model would read their mere presence as a
# sign of size, and be misled by data that has them everywhere.
UNUSED = ("median_earnings", "mean_travel_time")


def load_shipped(runtime: Runtime | None = None) -> OdNet:
    return OdNet.load(WEIGHTS, runtime)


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
