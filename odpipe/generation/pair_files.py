"""A command's files of flows, respondents and costs, which share its one `--columns`."""

from odpipe.area import Area, Floats
from odpipe.generation.skim import read_costs
from odpipe.io.flows import FlowTable, read_flows, read_survey, require_columns
from odpipe.io.pairs import Columns, parse_columns
from odpipe.io.skims import Skim
from odpipe.io.sources import TableSource


class PairFiles:
    """Reads each file by `columns` if it has them, and otherwise by its usual names.

    Read the flows and surveys first, then the skims, and end with `check_columns`.
    """

    def __init__(self, columns: Columns) -> None:
        self._columns = columns
        self._flows: list[FlowTable] = []
        self._skims: list[Skim] = []

    def flows(self, source: TableSource, name: str, *, zeros: bool = True) -> FlowTable:
        """As `read_flows`."""
        self._flows.append(read_flows(source, name, columns=self._columns, or_usual=True, zeros=zeros))
        return self._flows[-1]

    def survey(self, source: TableSource, name: str) -> FlowTable:
        """As `read_survey`."""
        self._flows.append(read_survey(source, name, columns=self._columns, or_usual=True))
        return self._flows[-1]

    def costs(self, source: TableSource, area: Area) -> Floats:
        """The (N, N) skim of `read_costs`, in the file's own unit."""
        # If a file of flows has the third name, it means a flow, and a skim must not be read by it.
        taken = any(file.naming.matched for file in self._flows)
        columns = parse_columns(self._columns)[:2] if taken else self._columns
        self._skims.append(read_costs(source, area, columns))
        return self._skims[-1].costs

    def check_columns(self) -> None:
        """Refuse a `--columns` that fitted none of the files."""
        require_columns(self._columns, *self._flows, *self._skims)
