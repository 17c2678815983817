"""Training areas as users' data may look: with fewer features, and POIs counted in other ways."""

from dataclasses import replace

import numpy as np

from odpipe.area import Area
from odpipe.features import FEATURES

_GROUPS = np.array([feature.group for feature in FEATURES])
_IS_POI = _GROUPS == "poi"


def degrade(area: Area, rng: np.random.Generator) -> Area:
    """Hide a random part of the features, but never the population, and recount the POIs."""
    names, group = np.unique(_GROUPS, return_inverse=True)
    ways_to_hide = [
        (0.35, np.ones(len(FEATURES), dtype=bool)),
        (0.25, np.zeros(len(FEATURES), dtype=bool)),
        (0.05, _IS_POI),
        (0.10, ~_IS_POI),
        (0.15, (rng.random(len(names)) < 0.5)[group]),
        (0.10, rng.random(len(FEATURES)) < rng.random()),
    ]
    _, hidden = ways_to_hide[rng.choice(len(ways_to_hide), p=[chance for chance, _ in ways_to_hide])]
    features = area.features.astype(np.float32)
    # Other years change every count alike; other tags change each kind by itself.
    factors = np.exp(rng.normal(0.2, 0.6) + rng.normal(0, 0.6, _IS_POI.sum()))
    features[:, _IS_POI] = np.floor(features[:, _IS_POI] * factors + rng.random((len(area), _IS_POI.sum())))
    features[:, hidden & (_GROUPS != "population")] = np.nan
    if rng.random() < 0.85:
        return replace(area, features=features)
    # As points, which have neither an area nor neighbours.
    return replace(
        area,
        features=features,
        land_area_m2=area.land_area_m2 * np.nan,
        adjacent=np.zeros_like(area.adjacent),
    )
