"""The learners' offset as a model of its own. It learns nothing, so a learner's gain is its lead on this.

A fifth of each zone's residents commute, and they spread evenly over the area's zones.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from odpipe.area import Area, Arrays, Floats
from odpipe.models.base import Model
from odpipe.models.inputs.pairs import even_flow


@dataclass(frozen=True)
class OffsetConfig:
    pass


class Offset(Model[OffsetConfig]):
    config_type = OffsetConfig
    columns_read = ("population",)

    def fit(self, train: Sequence[Area], validation: Sequence[Area]) -> None:
        """There is nothing to fit."""

    def predict(self, area: Area) -> Floats:
        return np.repeat(even_flow(area)[:, None], len(area), axis=1)

    def state(self) -> Arrays:
        return {}

    def restore(self, state: Arrays) -> None:
        """There is nothing to restore."""
