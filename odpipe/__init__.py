"""Build, benchmark and generate commuting origin-destination matrices."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from odpipe.area import Area
    from odpipe.benchmark.predictions import areas, score_folder
    from odpipe.benchmark.user_flows import score
    from odpipe.errors import OdpipeError
    from odpipe.exporting.api import export
    from odpipe.generation.api import generate
    from odpipe.generation.scenarios.api import scenario
    from odpipe.observed.api import lodes
    from odpipe.storage.store import load_area
    from odpipe.zoning.api import zones

__all__ = [
    "Area",
    "OdpipeError",
    "areas",
    "export",
    "generate",
    "load_area",
    "lodes",
    "scenario",
    "score",
    "score_folder",
    "zones",
]

_MODULES = {
    "Area": "area",
    "OdpipeError": "errors",
    "areas": "benchmark.predictions",
    "export": "exporting.api",
    "generate": "generation.api",
    "load_area": "storage.store",
    "lodes": "observed.api",
    "scenario": "generation.scenarios.api",
    "score": "benchmark.user_flows",
    "score_folder": "benchmark.predictions",
    "zones": "zoning.api",
}


def __getattr__(name: str) -> Any:
    # Names load on first use, so that `import odpipe` costs nothing.
    if name not in _MODULES:
        raise AttributeError(f"module 'odpipe' has no attribute {name!r}")
    return getattr(import_module(f"odpipe.{_MODULES[name]}"), name)
