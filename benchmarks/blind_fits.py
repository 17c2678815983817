"""The places that the shipped weights learned from, and the fits of `make weights` that left them out."""

import sys
from pathlib import Path

# Python looks for modules beside the running script, and `scripts` lies one folder up.
sys.path.append(str(Path(__file__).resolve().parents[1]))

from odpipe.io.places import Place
from scripts.weights import FOLDS, blind_folder, listed_places


def places() -> dict[str, Place]:
    """All places in ODPIPE_PLACES, by name."""
    return {place.name: place for place in listed_places()}


def blind_fit(group: str) -> Path | None:
    """The fit that never saw the country `group`. None stands for the shipped weights, if they never did."""
    return next((blind_folder(fold) for fold in FOLDS if group in fold), None)
