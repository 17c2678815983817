"""Models by name. Listing them imports none of them."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from odpipe.errors import SettingError, StoreError
from odpipe.storage.code_digest import libraries

if TYPE_CHECKING:
    from odpipe.compute.runtime import Runtime
    from odpipe.models.base import Model

ENTRY_POINT_GROUP = "odpipe.models"

_BUILT_IN = {
    "offset": "offset:Offset",
    "gm_p": "gravity:PowerGravity",
    "gm_e": "gravity:ExponentialGravity",
    "radiation": "radiation:Radiation",
    "svr": "svr:SupportVectorRegression",
    "rf": "rf:RandomForest",
    "gbrt": "gbrt:BoostedTrees",
    "dgm": "dgm:DeepGravity",
    "gmel": "gmel:Gmel",
    "netgan": "netgan:NetGan",
    "diffodgen": "diffodgen:DiffOdGen",
    "wedan": "wedan:Wedan",
    "odnet": "odnet:OdNet",
    "worldnet": "worldnet.model:WorldNet",
}
# The model of the shipped weights trains for long, and is benchmarked only where it is named.
_ON_REQUEST = ("worldnet",)
_IN_PAPER = ("gm_p", "gm_e", "svr", "rf", "gbrt", "dgm", "gmel", "netgan", "diffodgen", "wedan")


class Entry(NamedTuple):
    """A registered model, whose module is imported only by `model_type` and `config`."""

    point: EntryPoint

    @property
    def name(self) -> str:
        return self.point.name

    @property
    def neural(self) -> bool:
        """Whether the model uses torch, and so belongs on a GPU."""
        return "torch" in libraries(self.point.module)

    def model_type(self) -> type[Model[Any]]:
        """Import the model's class."""
        from odpipe.models.base import Model

        model_type = self.point.load()
        if not (isinstance(model_type, type) and issubclass(model_type, Model)):
            raise SettingError(f"The model {self.name} ({self.point.value}) must subclass odpipe's Model.")
        return model_type

    def config(
        self, options: Mapping[str, Any], *, schedule: str = "default", protocol: str = "odpipe"
    ) -> Any:
        """The defaults, changed by a `short` or `long` schedule, the `paper` protocol, and `options`."""
        from pydantic import TypeAdapter, ValidationError

        model_type = self.model_type()
        valid = [field.name for field in fields(model_type.config_type)]
        if unknown := sorted(set(options) - set(valid)):
            raise SettingError(
                f"Unknown option {unknown[0]!r} for {self.name} in ODPIPE_MODEL_OPTIONS. "
                f"Its options: {', '.join(valid) or 'none'}."
            )
        steps = {"short": model_type.short_schedule, "long": model_type.long_schedule}.get(schedule, {})
        setup = model_type.paper_setup if protocol == "paper" else {}
        if setup is None:
            raise SettingError(
                f"{self.name} is not in the paper, so ODPIPE_PROTOCOL=paper has no setup for it. "
                f"The paper's models are: {', '.join(_IN_PAPER)}."
            )
        try:
            return TypeAdapter(model_type.config_type).validate_python({**steps, **setup, **options})
        except ValidationError as error:
            problem = error.errors()[0]
            place = ".".join([self.name, *map(str, problem["loc"])])
            raise SettingError(f"{place} in ODPIPE_MODEL_OPTIONS is not valid: {problem['msg']}.") from None


@cache
def entries() -> dict[str, Entry]:
    """The built-in models in the table's order, then those of other installed packages."""
    found = {
        name: Entry(EntryPoint(name, f"odpipe.models.{target}", ENTRY_POINT_GROUP))
        for name, target in _BUILT_IN.items()
    }
    for point in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda point: point.name):
        if found.setdefault(point.name.lower(), Entry(point)).point.value != point.value:
            raise SettingError(f"Two models are named {point.name}. Rename the entry point {point.value}.")
    return found


def find(name: str) -> Entry:
    """The model of that name, in any case."""
    if name.lower() not in entries():
        raise SettingError(f"Unknown model {name!r}. The models are: {', '.join(entries())}.")
    return entries()[name.lower()]


def select(names: Sequence[str], protocol: str = "odpipe") -> list[str]:
    """The models that `names` choose, in the registry's order. No name, or `all`, chooses the usual ones."""
    if [name.lower() for name in names] in ([], ["all"]):
        return (
            [*_IN_PAPER] if protocol == "paper" else [name for name in entries() if name not in _ON_REQUEST]
        )
    chosen = list(map(find, names))
    return [name for name, entry in entries().items() if entry in chosen]


def name_of(target: str) -> str:
    """The name of the model whose class is at `module:Class`. A class that is not registered keeps that."""
    return next((name for name, entry in entries().items() if entry.point.value == target), target)


def load_fit(folder: Path, runtime: Runtime | None = None) -> Model[Any]:
    """Load a fit of any registered model. A folder can name a model, but never make odpipe import one."""
    from odpipe.storage.fit_files import read_fit

    name = name_of(read_fit(Path(folder))[0]["model"])
    if name not in entries():
        raise StoreError(f"{folder} holds a fit of {name}. Install the package that provides this model.")
    return entries()[name].model_type().load(Path(folder), runtime)
