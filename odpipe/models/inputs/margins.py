"""What a model may be told of a matrix's row sums and column sums."""

from typing import NamedTuple

from odpipe.area import Floats, Integers


class Margin(NamedTuple):
    """What is known of the row sums, or of the column sums.

    Attributes:
        counts: (N,) workers or jobs, or None.
        exact: Whether these are the matrix's own sums. If not, they include commuters across the edge.
    """

    counts: Floats | None = None
    exact: bool = False


Margins = tuple[Margin, Margin]
NO_MARGINS = (Margin(), Margin())


def take_margins(margins: Margins, index: Integers) -> Margins:
    """The margins of the zones at `index`, in that order."""
    origins, destinations = (m if m.counts is None else m._replace(counts=m.counts[index]) for m in margins)
    return origins, destinations
