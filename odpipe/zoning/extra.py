"""The libraries for rasters and H3 cells are large, so they are an extra."""

from collections.abc import Iterator
from contextlib import contextmanager

from odpipe.errors import SettingError


@contextmanager
def zones_extra(feature: str) -> Iterator[None]:
    """Turn a failed import into a message that names the extra."""
    try:
        yield
    except ModuleNotFoundError:
        raise SettingError(
            f"{feature} needs the extra odpipe[zones]. Repeat the `pip install` that gave you odpipe, with "
            "[zones] after its name."
        ) from None
