"""A fit's errors on places that it never saw, which `scripts/intervals.py` puts in `uncertainty.json`."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from odpipe.area import Area, Floats
from odpipe.errors import SettingError
from odpipe.features import DEMOGRAPHIC_NAMES
from odpipe.generation.evidence import Evidence
from odpipe.models.inputs.pairs import residents, spacing_m

UNCERTAINTY_FILE = "uncertainty.json"

# The median residents of a zone at which one kind of zones ends, and the next begins.
_KINDS = {"jobs": {"small": 0, "tracts": 2000, "large": 8000}, "people": {"small": 0, "large": 15_000}}
_SIMILAR_PLACES = 3


class Profile(NamedTuple):
    """What the error depends on.

    Attributes:
        described: Whether most of the catalogue's features are known.
        traits: Logs of a zone's residents, of the zones' spacing and of the area's residents, and how unequal
            the zones are. Each is scaled so that a difference of 1 is a clear one.
    """

    counts: str
    described: bool
    traits: tuple[float, ...]

    @classmethod
    def of(cls, area: Area) -> Self:
        """The area's profile, from the zones that have residents."""
        people, spacing = residents(area), spacing_m(area)
        known = np.split(np.isfinite(area.features), [len(DEMOGRAPHIC_NAMES)], axis=1)
        lived_in = people > 0 if people.any() else people == 0
        sizes = np.log1p(people[lived_in])
        traits = (
            np.median(sizes),
            np.log(np.median(spacing[lived_in])),
            np.log1p(people.sum()) / 2,
            2 * sizes.std(),
        )
        described = min(part[lived_in].mean() for part in known) > 0.5
        return cls(area.counts, bool(described), tuple(round(float(trait), 2) for trait in traits))

    @property
    def kind(self) -> str:
        """Places of one kind share their intervals. Features were measured on tracts only."""
        size = [name for name, least in _KINDS[self.counts].items() if np.expm1(self.traits[0]) >= least][-1]
        return f"{self.counts}/{'described' if self.described and size == 'tracts' else size}"


def setting_of(given: Evidence) -> str:
    """The kind of totals that are given."""
    if given.destinations.totals is not None:
        return "destinations" if given.origins.totals is None else "both"
    if given.destinations.bounds is None:
        return "none" if given.total is None else "total"
    if given.total is not None:
        return "jobs_and_total"
    return "jobs" if given.origins.bounds is None else "workers_and_jobs"


@dataclass(frozen=True)
class Measured:
    """`places` have a `name`, a `profile`, and by setting a `cpc` and a relative `total_error`.

    `intervals` are curves of `flow`, `low` and `high`, by `<kind>/<setting>`.
    """

    places: list[dict[str, Any]]
    intervals: dict[str, dict[str, list[float]]]

    @classmethod
    def beside(cls, fit: Path) -> Self | None:
        """The errors in a fit's folder, or None if none were measured."""
        if not (fit / UNCERTAINTY_FILE).exists():
            return None
        figures = json.loads((fit / UNCERTAINTY_FILE).read_bytes())
        return cls(figures["places"], figures["intervals"])

    def curve(self, profile: Profile, setting: str) -> Floats:
        """The rows flow, low and high."""
        curve = self.intervals.get(f"{profile.kind}/{setting}")
        if curve is None:
            raise SettingError(
                "This fit has no intervals for zones of this kind. Leave out --intervals or --model."
            )
        return np.array([curve[name] for name in ("flow", "low", "high")])

    def similar(self, profile: Profile, setting: str) -> list[dict[str, Any]]:
        """The places most like `profile` that count the same, with their errors in `setting`."""
        described = profile.kind.endswith("described")
        found = [
            {
                "place": place["name"],
                "cpc": place["cpc"][setting],
                "total_error": place["total_error"][setting],
                "unlikeness": round(float(np.linalg.norm(np.subtract(other.traits, profile.traits))), 1),
            }
            for place in self.places
            if (other := Profile(*place["profile"]))[:2] == (profile.counts, described)
        ]
        return sorted(found, key=lambda place: place["unlikeness"])[:_SIMILAR_PLACES]
