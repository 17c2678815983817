"""The model that generates: the shipped one, or a fit that the user names."""

import os
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from odpipe.compute.runtime import Runtime
from odpipe.compute.threads import cores
from odpipe.errors import SettingError
from odpipe.generation.measured import Measured
from odpipe.generation.shipped import WEIGHTS, load_shipped
from odpipe.models.base import Model


class Chosen(NamedTuple):
    """A model, its name for labels, its measured errors if it has any, and whether its data was synthetic."""

    model: Model[Any]
    name: str
    measured: Measured | None
    synthetic: bool = False


def choose_model(fit: str | os.PathLike[str] | None, dataset: str | None = None) -> Chosen:
    """`fit` is a folder, or a model's name, which stands for its newest fit in the store."""
    if fit is None:
        return Chosen(_shipped(), "worldnet, with the shipped weights", Measured.beside(WEIGHTS))
    from odpipe.models.registry import load_fit

    folder = Path(fit)
    if not (folder / "model.json").exists() and len(folder.parts) == 1:
        folder = _newest(folder.name, dataset)
    return Chosen(
        load_fit(folder, _runtime()),
        f"the fit {folder}",
        Measured.beside(folder),
        (folder / "SYNTHETIC.txt").exists(),
    )


@cache
def _shipped() -> Model[Any]:
    return load_shipped(_runtime())


def _runtime() -> Runtime:
    return Runtime(threads=cores())


def _newest(name: str, dataset: str | None) -> Path:
    from odpipe.models.registry import find
    from odpipe.settings import load_settings

    folder = load_settings(dataset=dataset).dataset_dir / "fits" / find(name).name
    fits = list(folder.glob("*/model.json"))
    if not fits:
        raise SettingError(
            f"There is no fit of {name} in {folder}. Materialize trained_models for it, "
            "or leave out --model to use the shipped weights."
        )
    return max(fits, key=lambda path: path.stat().st_mtime).parent
