"""The learners' offset as a model of its own. It learns nothing, so a learner's gain is its lead on this.

    flow(i, j) = 0.2 × (population(i) + 20) / N

A fifth of each zone's residents commute, and they spread evenly over the area's N zones. The 20 residents
that are added keep the offset of an empty zone above 0. Populations (N,) give flows (N, N). The baseline is
odpipe's own.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from odpipe.area import Area, Arrays, Floats
from odpipe.models.base import Model
from odpipe.models.inputs.pairs import even_flow


@dataclass(frozen=True)
class OffsetConfig:
    """The offset has no options."""


class Offset(Model[OffsetConfig]):
    """The model `offset`."""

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
