"""How the pairs of a table of observed flows were chosen, which says what its absent pairs are.

A list of the largest flows, or a table whose small cells are suppressed, leaves out only what is below its
smallest flow. A list of random pairs says nothing of the others.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from odpipe.area import Floats, Integers
from odpipe.generation.evidence import Pairs

RANDOM, WITHIN = "random", "within"
KINDS = {
    "largest": "all flows of {least} or more, so absent pairs are smaller",
    WITHIN: "all flows of {least} or more between the zones that it has, so the other zones are unknown",
    "by-origin": "the largest flows from each origin that it has, so their other pairs are smaller",
    "by-destination": "the largest flows to each destination that it has, so their other pairs are smaller",
    RANDOM: "some pairs among many, so absent pairs are unknown",
}

# A list of each zone's largest flows has the usual length for over this share of the zones. Others have ties.
_SHARE_OF_EVEN_ZONES = 0.75


@dataclass(frozen=True, eq=False)
class Listing:
    """An absent pair is below its origin's and its destination's ceiling. `WITHIN` needs both to be finite.

    Attributes:
        least: The smallest flow that is listed and not 0.
        diagonal: Whether the ceilings hold inside zones, which many lists leave out.
    """

    kind: str
    least: float
    from_origin: Floats
    to_destination: Floats
    diagonal: bool

    @classmethod
    def of_kind(cls, kind: str, observed: Pairs, size: int) -> Self:
        """The ceilings that the `observed` pairs set among `size` zones, if they were chosen in this way."""
        origin, destination, flow = observed
        positive = np.where(flow > 0, flow, np.inf)
        from_origin, to_destination = np.full((2, size), np.inf)
        if kind == "largest":
            from_origin[:] = positive.min()
        elif kind == WITHIN:
            from_origin[origin] = to_destination[origin] = to_destination[destination] = positive.min()
        elif kind == "by-origin":
            np.minimum.at(from_origin, origin, positive)
        elif kind == "by-destination":
            np.minimum.at(to_destination, destination, positive)
        return cls(
            kind, float(positive.min()), from_origin, to_destination, bool((origin == destination).any())
        )

    def among(self, index: Integers, size: int) -> Self:
        """For an area of `size` zones, in which these stand at `index`."""
        ceilings = np.full((2, size), np.inf)
        ceilings[:, index] = self.from_origin, self.to_destination
        return replace(self, from_origin=ceilings[0], to_destination=ceilings[1])

    @property
    def meaning(self) -> str:
        """What the list was taken for, as a clause for the command's summary."""
        if self.kind == "largest" and self.least <= 1:
            return "all flows, so absent pairs are 0"
        return KINDS[self.kind].format(least=f"{self.least:,.6g}")

    def ceiling(self, origin: Integers, destination: Integers) -> Floats:
        """For the pairs of two arrays that broadcast against each other."""
        combine = np.maximum if self.kind == WITHIN else np.minimum
        ceiling = combine(self.from_origin[origin], self.to_destination[destination])
        return ceiling if self.diagonal else np.where(origin == destination, np.inf, ceiling)


def pairs_per_zone(listed: Pairs) -> dict[str, Integers]:
    """How many pairs each origin of the list has, and each destination, under the kind that goes by them."""
    ends = {"by-origin": listed.origin, "by-destination": listed.destination}
    return {kind: np.unique(end, return_counts=True)[1] for kind, end in ends.items()}


def even_kinds(listed: Pairs, size: int) -> list[str]:
    """The kinds by which nearly all of `size` zones have the same few pairs, as in a top 3 of each origin.

    A length of three or more may be off by one. A list with half of each row is no selection of the largest.
    """
    lengths = pairs_per_zone(listed)
    usual = {kind: np.median(counts) for kind, counts in lengths.items()}
    if max(usual.values()) >= size / 2:
        return []
    alike = {kind: np.abs(counts - usual[kind]) <= (usual[kind] > 2) for kind, counts in lengths.items()}
    return [kind for kind in lengths if alike[kind].sum() > _SHARE_OF_EVEN_ZONES * size]
