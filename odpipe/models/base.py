"""The interface of every model."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any, ClassVar, Self

from odpipe.area import Area, Arrays, Floats
from odpipe.compute.runtime import Runtime
from odpipe.errors import StoreError
from odpipe.features import FEATURE_NAMES
from odpipe.models.registry import name_of
from odpipe.storage.code_digest import library_versions
from odpipe.storage.fit_files import read_fit, write_fit


class Model[ConfigT](ABC):
    """Subclasses name a frozen dataclass as `config_type`, and write `fit`, `predict`, `state` and `restore`.

    Attributes:
        short_schedule: Changes to the config that make a fit take seconds, for the synthetic demo.
        long_schedule: Changes that make a fit take up to 15 minutes of one core on the published dataset.
        paper_setup: Changes that give the model as the benchmark paper has it; None if the paper does not.
        config_before: For each option that was added later, the value that earlier fits had in effect.
        holds_all_pairs: Whether training keeps all pairs in memory, so that large places must come in tiles.
        history: Rows of `stage`, `step`, `loss` and `validation` (a score), from models that train in steps.
        resumed_seconds: Training time that checkpoints carried over from an interrupted run.
    """

    config_type: ClassVar[type[Any]]
    short_schedule: ClassVar[Mapping[str, Any]] = {}
    long_schedule: ClassVar[Mapping[str, Any]] = {}
    paper_setup: ClassVar[Mapping[str, Any] | None] = None
    config_before: ClassVar[Mapping[str, Any]] = {}
    holds_all_pairs: ClassVar[bool] = False

    def __init__(self, config: ConfigT | None = None, seed: int = 0, runtime: Runtime | None = None) -> None:
        self.config: ConfigT = self.config_type() if config is None else config
        self.seed = seed
        self.runtime = runtime or Runtime()
        self.history: list[dict[str, Any]] = []
        self.resumed_seconds = 0.0

    @abstractmethod
    def fit(self, train: Sequence[Area], validation: Sequence[Area]) -> None:
        """Learn from `train`; `validation` is for choices such as when to stop."""

    @abstractmethod
    def predict(self, area: Area) -> Floats:
        """The (N, N) matrix of an area without flows: finite, non-negative, row = home."""

    @abstractmethod
    def state(self) -> Arrays:
        """Everything that `fit` learned."""

    @abstractmethod
    def restore(self, state: Arrays) -> None:
        """The inverse of `state`."""

    @property
    def columns_read(self) -> Sequence[str]:
        """The columns of a table of zones that can change this fit's predictions."""
        return (*FEATURE_NAMES, "land_area_m2")

    def save(self, folder: Path) -> None:
        """Write `model.json` and `state.safetensors`."""
        description = {
            "model": name_of(f"{type(self).__module__}:{type(self).__qualname__}"),
            "config": asdict(self.config),  # type: ignore[call-overload]
            "seed": self.seed,
            "libraries": library_versions(type(self).__module__),
            "history": self.history,
        }
        write_fit(folder, description, self.state())

    @classmethod
    def load(cls, folder: Path, runtime: Runtime | None = None) -> Self:
        """The inverse of `save`. No option takes today's default, which the fit may not have had."""
        description, state = read_fit(folder)
        config = {**cls.config_before, **description["config"]}
        if odd := sorted(config.keys() ^ {field.name for field in fields(cls.config_type)}):
            raise StoreError(
                f"The fit in {folder} and {cls.__name__} disagree on the option {odd[0]!r}. Fit the model "
                "again or, for a new option, give the value that earlier fits had in `config_before`."
            )
        model = cls(cls.config_type(**config), description["seed"], runtime)
        model.history = description["history"]
        model.restore(state)
        return model


def nest(prefix: str, state: Arrays) -> Arrays:
    """Put the state of a part under `prefix`."""
    return {f"{prefix}/{name}": array for name, array in state.items()}


def unnest(prefix: str, state: Arrays) -> Arrays:
    """The inverse of `nest`: the state of the part under `prefix`."""
    return {
        name.removeprefix(f"{prefix}/"): array
        for name, array in state.items()
        if name.startswith(f"{prefix}/")
    }
