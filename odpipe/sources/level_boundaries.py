"""The boundary files of a state's tracts, block groups or places, all of which `read_tracts` reads."""

from pathlib import Path

from pyogrio.errors import DataLayerError, DataSourceError

from odpipe.sources import tiger
from odpipe.sources.archives import member_names
from odpipe.sources.download import Remote
from odpipe.states import State

_FILE_NAMES = {"block_group": "bg", "place": "place"}


def boundary_files(level: str, state: State, year: int) -> list[Remote]:
    """TIGER's file, and then the cartographic one. Their addresses are the tracts' but for one word."""
    tracts = [tiger.tiger_file(state, year), tiger.cartographic_file(state, year)]
    if level == "tract":
        return tracts
    name = _FILE_NAMES[level]
    return [Remote(file.url.replace("tract", name).replace("TRACT", name.upper()), _check) for file in tracts]


def _check(path: Path) -> None:
    member_names(path)
    try:
        tiger.read_tracts(path)
    except DataSourceError, DataLayerError, IndexError:
        raise ValueError("it holds no readable shapefile") from None
