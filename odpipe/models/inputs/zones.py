"""The inputs that a learner reads about each zone: their names, their values and their scaling."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Self

import numpy as np

from odpipe.area import Area, Arrays, Flags, Floats
from odpipe.compute.blocks import row_blocks
from odpipe.features import FEATURE_NAMES
from odpipe.models.inputs.kinds import GROUPS, IN_GROUP, IS_BUSINESS, IS_BY_SEX, IS_HEADCOUNT
from odpipe.models.inputs.pairs import residents, spacing_m
from odpipe.models.inputs.scaling import Scaling, Standardiser

# A zone input is named `<group>/<column>`. Stored fits hold these names, so a name never changes its meaning.
ZONE_INPUTS = (
    "features",
    "place",
    "accessibility",
    "features_against_area",
    "place_against_area",
    "accessibility_against_area",
    "place_against_neighbours",
    "mass_against_area",
    "area_totals",
    "unknown",
)
# These are read only where a config names them.
OTHER_ZONE_INPUTS = ("raw_features",)

_MASSES = ("residents", "businesses")
_REACHES_M = (1500, 5000, 15000)
_ACCESS = [f"{mass}_{end}" for end in (*(f"within_{m}m" for m in _REACHES_M), "distance") for mass in _MASSES]


@dataclass(frozen=True)
class Preprocessor:
    """Standardises zone inputs. An unknown value becomes the training mean.

    Attributes:
        features: The features that training saw. Others are ignored.
        inputs: The names of the output's columns: the chosen inputs that varied in training.
    """

    features: Sequence[str]
    inputs: Sequence[str]
    scaler: Standardiser

    @classmethod
    def fit(
        cls, areas: Sequence[Area], groups: Sequence[str] = ZONE_INPUTS, scaling: Scaling = "standard"
    ) -> Self:
        """Learn the scaling of the inputs in `groups` from the zones of `areas`."""
        seen = np.any([np.isfinite(area.features).any(axis=0) for area in areas], axis=0)
        names, _ = _raw_inputs(areas[0], seen)
        scaler = Standardiser.fit(np.concatenate([_raw_inputs(area, seen)[1] for area in areas]), scaling)
        kept = (scaler.deviation > 1e-4) & [name.partition("/")[0] in groups for name in names]
        features = np.array(FEATURE_NAMES)[seen].tolist()
        return cls(features, np.array(names)[kept].tolist(), scaler.take(kept))

    @property
    def width(self) -> int:
        """The number of inputs a zone, which the models' shapes call F."""
        return len(self.inputs)

    def __call__(self, area: Area) -> Floats:
        """The inputs of the area's zones: (N, F), as float32."""
        seen = set(self.features)
        names, values = _raw_inputs(area, np.array([name in seen for name in FEATURE_NAMES]))
        column = {name: number for number, name in enumerate(names)}
        return np.nan_to_num(self.scaler(values[:, [column[name] for name in self.inputs]]))

    def state(self) -> Arrays:
        return {"features": np.array(self.features), "inputs": np.array(self.inputs), **self.scaler._asdict()}

    @classmethod
    def restore(cls, state: Arrays) -> Self:
        scaler = Standardiser(state["mean"], state["deviation"])
        return cls(state["features"].tolist(), state["inputs"].tolist(), scaler)


def _raw_inputs(area: Area, seen: Flags) -> tuple[list[str], Floats]:
    """The name of every zone input, and their (N, inputs) values. Amounts are logs; NaN means unknown."""
    features = np.where(seen, area.features, np.nan).astype(np.float64)
    people, land_km2 = residents(area), area.land_area_m2 / 1e6
    # Counts of people all move with the population; their rates are what tells zones apart.
    own = np.where(IS_HEADCOUNT, np.log((features + 5) / (people[:, None] + 50)), np.log1p(features))
    by_kind, unknown = features[:, IS_BUSINESS], np.full(len(area), np.nan)
    businesses = np.where(np.isnan(by_kind).all(axis=1), np.nan, np.nansum(by_kind, axis=1))
    masses = np.column_stack([people, businesses])
    about = {
        "residents": np.log1p(masses[:, 0]),
        "businesses": np.log1p(businesses),
        "resident_density": np.log1p(masses[:, 0] / (land_km2 + 0.01)),
        "business_density": np.log1p(businesses / (land_km2 + 0.01)),
        "land_area": np.log(land_km2 + 0.01),
        "spacing": np.log(spacing_m(area)),
        "neighbours": np.log1p(area.adjacent.sum(axis=1)) if area.adjacent.any() else unknown,
        "business_kinds": np.where(np.isnan(businesses), np.nan, np.log1p((by_kind > 0).sum(axis=1))),
        "outside_households": _outside_households(features),
    }
    place, access = np.column_stack(list(about.values())), _accessibility(area, masses)
    both_sexes = own[:, ~IS_BY_SEX]
    totals = np.log1p(len(area) * _known_mean(np.column_stack([masses, land_km2, np.ones(len(area))])))
    groups = {
        "features": (FEATURE_NAMES, own),
        "place": (about, place),
        "accessibility": (_ACCESS, access),
        "features_against_area": (compress(FEATURE_NAMES, ~IS_BY_SEX), both_sexes - _known_mean(both_sexes)),
        "place_against_area": (about, place - _known_mean(place)),
        "accessibility_against_area": (_ACCESS, access - _known_mean(access.astype(np.float64))),
        "place_against_neighbours": (about, place - _neighbours_mean(area, place)),
        "mass_against_area": (_MASSES, np.log((masses + 0.5) / (_known_mean(masses) + 0.5))),
        "area_totals": ((*_MASSES, "land_area", "zones"), np.tile(totals, (len(area), 1))),
        "unknown": (
            (*GROUPS, "land_area"),
            np.column_stack([(np.isnan(features) & seen) @ IN_GROUP, np.isnan(land_km2)]),
        ),
        # As in the published dataset, where 0 stands for unknown.
        "raw_features": (FEATURE_NAMES, np.nan_to_num(features)),
    }
    names = [f"{group}/{column}" for group, (columns, _) in groups.items() for column in columns]
    return names, np.hstack([values for _, values in groups.values()]).astype(np.float32)


def _outside_households(features: Floats) -> Floats:
    """The log share of residents in dormitories, barracks, prisons and care homes, which employ many."""
    population, households, size = (
        features[:, FEATURE_NAMES.index(name)] for name in ("population", "households", "avg_household_size")
    )
    inside = np.where(households == 0, 0, households * size)
    share: Floats = np.log(np.maximum(1 - inside / (population + 1), 0) + 0.01)
    return share


def _known_mean(values: Floats) -> Floats:
    known = np.isfinite(values).sum(axis=0)
    return np.where(known > 0, np.nansum(values, axis=0) / np.maximum(known, 1), np.nan)


def _neighbours_mean(area: Area, values: Floats) -> Floats:
    """Over the zones that each one touches; NaN for an island."""
    known = np.isfinite(values)
    both = np.hstack([np.where(known, values, 0), known])
    sums, counts = np.hsplit(np.vstack([area.adjacent[rows] @ both for rows in row_blocks(len(area))]), 2)
    means: Floats = np.where(counts > 0, sums / np.maximum(counts, 1), np.nan)
    return means


def _accessibility(area: Area, masses: Floats) -> Floats:
    """For each column of `masses`: how much lies within each reach, and how far off it lies on average."""
    weights = np.nan_to_num(masses).astype(np.float32)
    blocks = []
    for rows in row_blocks(len(area)):
        distance = area.distance_m[rows].astype(np.float32, copy=False)
        within = [np.exp(-np.minimum(distance / reach, 30)) @ weights for reach in _REACHES_M]
        blocks.append(np.stack([*within, distance @ weights / (weights.sum(axis=0) + 1)], axis=1))
    measures = np.log1p(np.concatenate(blocks))
    measures[:, :, np.isnan(masses).all(axis=0)] = np.nan
    flat: Floats = measures.reshape(len(area), -1)
    return flat
