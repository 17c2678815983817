"""ACS five-year estimates from the Census API, which needs a key."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from odpipe.sources.acs_estimates import Estimates, parse_estimates
from odpipe.sources.acs_formulas import CELLS
from odpipe.sources.download import Remote
from odpipe.states import State

# The API takes 50 names, and GEO_ID is one.
_CELLS_PER_REQUEST = 49
_CHUNKS = [CELLS[start : start + _CELLS_PER_REQUEST] for start in range(0, len(CELLS), _CELLS_PER_REQUEST)]


@dataclass(frozen=True)
class AcsApi:
    """A state's estimates of one year, in as many requests as the API's limit on names needs."""

    state: State
    year: int
    key: str = field(repr=False)

    def remotes(self) -> list[Remote]:
        """A request for each chunk of cells."""
        return [Remote(self._url(cells), partial(self._check, cells), key=self.key) for cells in _CHUNKS]

    def estimates(self, paths: Sequence[Path]) -> list[Estimates]:
        """Read the kept answers, which are in the order of `remotes`."""
        return [read_answer(path, cells) for path, cells in zip(paths, _CHUNKS, strict=True)]

    def _url(self, cells: Sequence[str]) -> str:
        names = ",".join(f"{cell}E" for cell in cells)
        query = f"get=GEO_ID,{names}&for=tract:*&in=state:{self.state.fips}"
        return f"https://api.census.gov/data/{self.year}/acs/acs5?{query}"

    def _check(self, cells: Sequence[str], path: Path) -> None:
        tracts = read_answer(path, cells).tracts
        if not all(len(tract) == 11 and tract.startswith(self.state.fips) for tract in tracts):
            raise ValueError(f"its rows are not tracts of {self.state.name}")
        # Rows come in any order, and a refresh should not take another order for other data.
        header, *rows = json.loads(path.read_bytes())
        path.write_text(json.dumps([header, *sorted(rows, key=str)]), encoding="utf-8")


def read_answer(path: Path, cells: Sequence[str]) -> Estimates:
    """The estimates of `cells` in a kept answer. Raises `ValueError` if it lacks any."""
    try:
        header, *rows = json.loads(path.read_bytes())
        columns = dict(zip(header, zip(*rows, strict=True), strict=True))
        tracts = [geo_id.partition("US")[2] for geo_id in columns["GEO_ID"]]
        return parse_estimates(tracts, {cell: columns[f"{cell}E"] for cell in cells})
    except ValueError, TypeError, KeyError, AttributeError:
        raise ValueError("it is not a JSON table of the estimates asked for, with a row a tract") from None
