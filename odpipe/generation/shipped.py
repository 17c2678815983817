"""The `worldnet` weights that come with the package. `make weights` rebuilds them; see their model card."""

from pathlib import Path
from typing import TYPE_CHECKING

from odpipe.compute.runtime import Runtime
from odpipe.storage.files import file_digest

if TYPE_CHECKING:
    from odpipe.models.worldnet.model import WorldNet

WEIGHTS = Path(__file__).with_name("weights")

# Counties of the train part that are kept for outside checks: Chicago's and Seattle's.
WITHHELD = ("17031", "17043", "53033", "53053", "53061")


def load_shipped(runtime: Runtime | None = None) -> WorldNet:
    """The model with the shipped weights. This imports torch."""
    from odpipe.models.worldnet.model import WorldNet

    return WorldNet.load(WEIGHTS, runtime)


def weights_digests() -> dict[str, str]:
    """By file name. Whatever the weights help to make has these among its inputs."""
    return {path.name: file_digest(path) for path in sorted(WEIGHTS.iterdir())}
