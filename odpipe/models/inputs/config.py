"""The options that every learner has: what it reads, how that is scaled, and whether it has an offset."""

from dataclasses import dataclass

import numpy as np

from odpipe.area import Area, Floats
from odpipe.models.inputs.pairs import OTHER_PAIR_INPUTS, PAIR_INPUTS, even_flow
from odpipe.models.inputs.scaling import Scaling
from odpipe.models.inputs.zones import OTHER_ZONE_INPUTS, ZONE_INPUTS

# Without an offset, flows are counted in hundreds, so that a network's outputs are of order 1.
_FLOW_UNIT = 100


@dataclass(frozen=True, kw_only=True)
class InputConfig:
    """What a learner reads, and what it predicts.

    Attributes:
        zone_inputs: The groups of inputs about each zone.
        pair_inputs: The inputs about each pair.
        scaling: Whether zone inputs become standard scores, or run from −1 to 1 over the training zones.
        offset: Whether flows are predicted as multiples of the origin's `even_flow`, as with the offset of a
            Poisson regression.
    """

    zone_inputs: tuple[str, ...] = ZONE_INPUTS
    pair_inputs: tuple[str, ...] = PAIR_INPUTS
    scaling: Scaling = "standard"
    offset: bool = True

    def __post_init__(self) -> None:
        choices = {
            "zone_inputs": (*ZONE_INPUTS, *OTHER_ZONE_INPUTS),
            "pair_inputs": (*PAIR_INPUTS, *OTHER_PAIR_INPUTS),
        }
        for field, known in choices.items():
            chosen = tuple(dict.fromkeys(getattr(self, field)))
            if not chosen or set(chosen) - set(known):
                raise ValueError(f"{field} takes one or more of {', '.join(known)}")
            object.__setattr__(self, field, chosen)

    def unit_flow(self, area: Area) -> Floats:
        """(N,): for each origin, the flow in commuters that a learner's output of 1 stands for."""
        return even_flow(area) if self.offset else np.full(len(area), _FLOW_UNIT, dtype=np.float32)


DEFAULT_INPUTS = InputConfig()
INPUTS_BEFORE = {"scaling": "standard", "offset": True}
PAPER_INPUTS = {
    "zone_inputs": ("raw_features",),
    "pair_inputs": ("raw_distance",),
    "scaling": "min_max",
    "offset": False,
}
