"""Which counties play the data-rich and the data-scarce city, and what the second is allowed to show."""

import re
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from odpipe.errors import SettingError
from odpipe.settings import Settings
from odpipe.transfer.cities import City, Source, Task


class Scenario(NamedTuple):
    """The counties of the data-rich city, and the county that plays the data-scarce one, by FIPS code."""

    name: str
    sources: tuple[str, ...]
    target: str

    @property
    def counties(self) -> tuple[str, ...]:
        return (*self.sources, self.target)


_NEW_YORK = ("36005", "36047", "36061", "36081", "36085")
_REAL = (
    Scenario("nyc-seattle", _NEW_YORK, "53033"),
    Scenario("nyc-chicago", _NEW_YORK, "17031"),
    Scenario("nyc-dupage", _NEW_YORK, "17043"),
)
_SYNTHETIC = (Scenario("synthetic", ("99007", "99049", "99051", "99107", "99157"), "99159"),)
_CITY_NAMES = {_NEW_YORK: "nyc", ("53033",): "seattle", ("17031",): "chicago", ("17043",): "dupage"}


def city_name(counties: tuple[str, ...]) -> str:
    """A short name for the tables, such as `nyc`, or else the counties' codes."""
    return _CITY_NAMES.get(counties, "+".join(counties))


def select_scenarios(settings: Settings) -> list[Scenario]:
    """Those that ODPIPE_SCENARIOS names or defines; by default the dataset's built-in ones."""
    built_in = {scenario.name: scenario for scenario in (_SYNTHETIC if settings.synthetic else _REAL)}
    entries = [entry.lower() for entry in settings.scenarios]
    if entries in ([], ["all"]):
        return list(built_in.values())
    scenarios = [built_in.get(entry) or _parse(entry, list(built_in)) for entry in entries]
    if len({scenario.name for scenario in scenarios}) < len(scenarios):
        raise SettingError("Two scenarios in ODPIPE_SCENARIOS have one name. Rename one.")
    return scenarios


def _parse(entry: str, built_in: list[str]) -> Scenario:
    match = re.fullmatch(r"([a-z][a-z0-9-]{0,49})=((?:[0-9]{4,5}\+)*[0-9]{4,5}):([0-9]{4,5})", entry)
    if not match:
        raise SettingError(
            f"Unknown scenario {entry!r} in ODPIPE_SCENARIOS. Use {', '.join(built_in)}, or write your own "
            "without spaces, as my-name=source+source:target with county FIPS codes."
        )
    sources, target = {county.zfill(5) for county in match[2].split("+")}, match[3].zfill(5)
    if target in sources:
        raise SettingError(f"The scenario {match[1]} has its target among its sources. Remove it there.")
    return Scenario(match[1], tuple(sorted(sources)), target)


@dataclass(frozen=True)
class Mask:
    """One draw of what a target shows. With one seed, a larger draw holds every smaller one."""

    seed: int
    hidden_features: int
    known_flows: int
    known_from: str

    def apply(self, source: Source, truth: City) -> Task:
        """`truth` has all its flows. At most half of the eligible pairs are given, so that some are left."""
        usable = np.flatnonzero(source.usable)
        if self.hidden_features >= len(usable):
            raise SettingError(
                f"The source has {len(usable)} features that vary, and the target must keep one. "
                "Lower ODPIPE_HIDDEN_FEATURES."
            )
        rng = np.random.default_rng(self.seed)
        features = truth.features.astype(np.float64)
        features[:, rng.permutation(usable)[: self.hidden_features]] = np.nan
        eligible = np.flatnonzero((truth.known.flow > 0) | (self.known_from == "all"))
        given = rng.permutation(eligible)[: min(self.known_flows, len(eligible) // 2)]
        return Task(source, replace(truth, features=features, known=truth.known.take(given)))
