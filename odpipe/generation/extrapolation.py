"""Zones unlike the census tracts that the shipped model learned from: larger, smaller, or spread wider.

Counts are scaled into the model's range and the flows scaled back. The further out the zones lie, the more
the result is then blended, in logs, with a gravity model. Everything changes gradually, and not at all inside
the range. `docs/generating.md` has the evidence.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from odpipe.area import Area, Floats
from odpipe.compute.blocks import row_blocks
from odpipe.features import IS_COUNT
from odpipe.generation import estimate
from odpipe.generation.evidence import Evidence
from odpipe.generation.intervals import measured
from odpipe.models.base import Model
from odpipe.models.inputs.pairs import PairGeometry, residents, spacing_m

# CPC on the counties of Kansas and of New York, without totals and with both. No weights take part there.
COUNTY_CPC = (0.675, 0.769, 0.855, 0.890)

# Nearly all training counties have a mean population in the first range, and distances below the second.
_RESIDENTS = (2000, 7500)
_WIDE_M = (55_000, 110_000)
_SPARSE_M = (15_000, 30_000)
_FAR_SCALE = 1.6
_DECAY_PER_M = 5e-5
_LONG_TRIP_M = 200_000
_CPC = "CPC (the share of commuters placed right)"


@dataclass(frozen=True)
class Extrapolation:
    """How far an area lies outside the training range.

    Attributes:
        scale: Its mean population over the nearest one in the range.
        wide: From 0 to 1, as the median distance goes from a county's to a state's.
        county_sized: From 0 to 1, as the zones of a wide area become as far apart as counties.
    """

    scale: float
    wide: float
    county_sized: float

    @classmethod
    def of(cls, area: Area) -> Self:
        people = residents(area)
        mean = float(people[people > 0].mean()) if people.any() else _RESIDENTS[0]
        some = np.lexsort([area.lat, area.lon])[:: 1 + len(area) // 200]
        wide = float(np.interp(np.median(area.distance_m[some]), _WIDE_M, (0, 1)))
        sparse = float(np.interp(np.median(spacing_m(area)), _SPARSE_M, (0, 1))) if wide else 0
        return cls(mean / float(np.clip(mean, *_RESIDENTS)), wide, wide * sparse)

    @property
    def large(self) -> bool:
        return self.scale > _FAR_SCALE

    @property
    def gravity_weight(self) -> float:
        return max(min(abs(float(np.log2(self.scale))) / 4, 0.5), (self.wide + self.county_sized) / 2)

    def predict(self, model: Model[Any], area: Area, given: Evidence) -> Floats:
        weight = self.gravity_weight
        if weight < 1:
            scaled = replace(area, features=np.where(IS_COUNT, area.features / self.scale, area.features))
            flows = estimate.predict(model, scaled, given)
            flows *= self.scale
            _curb_long_trips(flows, area)
        else:
            flows = np.ones((len(area), len(area)))
        if weight:
            self._blend(flows, area, weight)
        return flows

    def _blend(self, flows: Floats, area: Area, weight: float) -> None:
        geometry, zones, people = PairGeometry(area), np.arange(len(area)), residents(area)
        # Zones without residents have jobs too.
        log_mass = np.log(people + 0.1 * people.mean() + 1)
        # In a county about half of the workers have their job inside it; in a state nearly all.
        log_sent = np.log((0.22 + 0.23 * self.wide) * (people + 1e-6))
        power = 0.5 + 0.75 * self.county_sized
        for rows in row_blocks(len(area)):
            trip_m = geometry.trip_m(zones[rows, None], zones)
            own = np.maximum(flows[rows], 1e-30)
            pull = weight * (log_mass - power * np.log(trip_m) - _DECAY_PER_M * trip_m) + (
                1 - weight
            ) * np.log(own)
            shares = np.exp(pull - pull.max(axis=1, keepdims=True))
            sent = np.exp(weight * log_sent[rows] + (1 - weight) * np.log(own.sum(axis=1)))
            flows[rows] = shares * (sent / shares.sum(axis=1))[:, None]

    def warning(self, *, shipped: bool) -> str | None:
        counties = "{:.3f} and {:.3f} without totals, {:.3f} and {:.3f} with both".format(*COUNTY_CPC)
        counties = f"On the counties of Kansas and New York, {_CPC} was {counties}"
        unmeasured = f"No error has been measured on such zones; on tracts, {_CPC} is {_scores('population')}"
        if self.county_sized > 0.5:
            cause, error = "These zones are county-sized", f"{counties}; intervals are only a rough guide"
        elif self.large:
            cause, error = (
                "These zones are very populous",
                f"{counties}; on merged tracts, {_scores('large')}",
            )
        elif self.scale < 1 / _FAR_SCALE:
            cause, error = "These zones have few residents", unmeasured
        elif self.wide > 0.5:
            cause, error = "These zones span far more than a county", unmeasured
        else:
            return None
        if not shipped:
            error = "This fit's error on such zones is unknown; the default model adapts to them"
        return f"{cause}, unlike the census tracts that the model was trained on. {error}."


def _curb_long_trips(flows: Floats, area: Area) -> None:
    """The network has hardly seen such distances, and would have a remote island commute to the mainland."""
    for row in np.flatnonzero(area.distance_m.max(axis=1) > _LONG_TRIP_M):
        kept = flows[row] * np.exp(-_DECAY_PER_M * np.maximum(area.distance_m[row] - _LONG_TRIP_M, 0))
        flows[row] = kept * (flows[row].sum() / max(kept.sum(), 1e-30))


def _scores(zones: str) -> str:
    return "{none:.3f} without totals and {both:.3f} with both".format(**measured()["cpc"][zones])
