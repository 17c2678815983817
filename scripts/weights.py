"""Retrain the weights that come with the package: `python -m scripts.weights`, run by `make weights`.

They learn from the published dataset's training counties and from the places in ODPIPE_PLACES whose part is
`train`. Shorter fits that each leave out two countries go to `blind/` in the store: the errors and the
intervals are measured on those.
"""

import logging
import multiprocessing
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from odpipe.area import Area
from odpipe.benchmark.selection import Selection
from odpipe.compute.threads import cores
from odpipe.errors import SettingError
from odpipe.features import FEATURE_NAMES
from odpipe.generation.shipped import WEIGHTS, WITHHELD
from odpipe.io.places import FACTS_FILE, Place
from odpipe.models.worldnet.model import WorldNet
from odpipe.models.worldnet.network import WorldNetConfig
from odpipe.settings import Settings, load_settings
from odpipe.tables.places import PlacesDataset

CONFIG = WorldNetConfig(steps=8000, members=4)
BLIND_CONFIG = replace(CONFIG, steps=4500)
FOLDS = (("de", "it"), ("fr", "no"), ("nl", "nz"), ("uk", "us"))

# The published data has these for a few large tracts only, so a model would read their mere presence as a
# sign of size, and be misled by data that has them everywhere.
UNUSED = ("median_earnings", "mean_travel_time")
# The places of the group `us` all lie in Rhode Island, so its counties are left out with them.
_STATES_OF_GROUP = {"us": ("44",)}


def published() -> Selection:
    """The whole published dataset."""
    return Selection(load_settings(dataset="published", states="all"))


def listed_places() -> list[Place]:
    """All places in ODPIPE_PLACES."""
    return list(PlacesDataset(_place_settings("all")).places.values())


def allowed_places() -> Selection:
    """The places that are listed as `train`. No hash decides this, because their terms must allow it."""
    names = [place.name for place in listed_places() if place.part == "train"]
    if not names:
        raise SettingError("No place in ODPIPE_PLACES has the part train. List them in its places.csv.")
    return Selection(_place_settings(",".join(names)))


def _place_settings(names: str) -> Settings:
    """With the user's facts, or the folder's own, or else those in `scripts/places.csv`."""
    settings = load_settings(dataset="places", states=names)
    if settings.place_facts or (settings.places and (settings.places / FACTS_FILE).exists()):
        return settings
    return load_settings(dataset="places", states=names, place_facts=Path(__file__).with_name(FACTS_FILE))


def blind_folder(left_out: Sequence[str]) -> Path:
    """Where the fit that never saw the groups `left_out` is stored."""
    return published().settings.data / "blind" / f"without-{'-'.join(left_out)}"


def training_areas(counties: Sequence[Area], places: Selection, left_out: Sequence[str]) -> list[Area]:
    """The counties and places that a fit may see, without the `UNUSED` features."""
    states = [state for group in left_out for state in _STATES_OF_GROUP.get(group, ())]
    areas = [area for area in counties if area.id not in WITHHELD and area.id[:2] not in states]
    areas += [area for area in places.areas("train") if area.group not in left_out]
    unused = np.isin(FEATURE_NAMES, UNUSED)
    return [replace(area, features=np.where(unused, np.nan, area.features)) for area in areas]


def train(left_out: Sequence[str]) -> None:
    """Fit the shipped weights, or a blind fit if groups are `left_out`. One core is all that it can use."""
    torch.set_num_threads(1)
    folder, selection = blind_folder(left_out) if left_out else WEIGHTS, published()
    logging.basicConfig(level=logging.INFO, format=f"{folder.name}: %(message)s", force=True)
    model = WorldNet(BLIND_CONFIG if left_out else CONFIG)
    model.fit(
        training_areas(selection.areas("train"), allowed_places(), left_out), selection.areas("validation")
    )
    model.save(folder)


def main() -> None:
    for selection in (allowed_places(), published()):
        selection.prepare(selection.dataset.states)
    with ProcessPoolExecutor(min(cores(), 1 + len(FOLDS)), multiprocessing.get_context("spawn")) as pool:
        list(pool.map(train, [(), *FOLDS]))


if __name__ == "__main__":
    main()
