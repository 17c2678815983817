"""The base matrix, observed or generated, on the zones of a comparison."""

from typing import Any, NamedTuple

import numpy as np

from odpipe.area import Floats
from odpipe.errors import InputError
from odpipe.generation.estimate import estimate
from odpipe.generation.scenarios.comparison import Comparison
from odpipe.io.flows import FlowTable
from odpipe.io.numbering import is_external
from odpipe.models.base import Model


class Base(NamedTuple):
    """`matrix` has the comparison's zones, and then the zones `outside`, or else one for all that is outside.

    Attributes:
        source: The name of the user's flows, or None if they are generated.
    """

    matrix: Floats
    outside: tuple[str, ...] = ()
    source: str | None = None
    synthetic: bool = False


def generated_base(model: Model[Any], comparison: Comparison) -> Base:
    """What `odpipe generate` gives for the base."""
    base = comparison.base
    return Base(np.pad(base.spread(estimate(model, base.area, base.inputs.given)), (0, 1)))


def listed_base(flows: FlowTable, comparison: Comparison, *, synthetic: bool) -> Base:
    """A pair that is not listed is 0. External zones, as `odpipe lodes` writes them, are kept."""
    base, size = comparison.base, len(comparison.zones)
    outside = tuple(zone for zone in flows.zones if is_external(zone) and zone not in base.area.zones)
    places = np.r_[base.places, size + np.arange(len(outside))]
    origin, destination = (places[end] for end in flows.locate((*base.area.zones, *outside), "the base"))
    flows.source.refuse(
        "flow",
        (origin == destination) & (origin < size) & (flows.flow > 0) & (not base.inputs.given.diagonal),
        "is a flow inside a zone, which --no-diagonal rules out",
    )
    matrix = np.zeros((size + max(len(outside), 1),) * 2)
    matrix[origin, destination] = flows.flow
    if not matrix[:size, :size].any():
        raise InputError(f"{flows.source.name} has no commuters between the zones of the base.")
    return Base(matrix, outside, flows.source.name, synthetic)
