"""Standard scores, or min-max scaling, of columns that have gaps."""

from typing import Literal, NamedTuple, Self

import numpy as np

from odpipe.area import Flags, Floats

Scaling = Literal["standard", "min_max"]

_LIMIT_IN_DEVIATIONS = 6


class Standardiser(NamedTuple):
    """The mean and standard deviation of each column. Both are 0 for a column with no known value."""

    mean: Floats
    deviation: Floats

    @classmethod
    def fit(cls, values: Floats, scaling: Scaling = "standard") -> Self:
        """`values` has a row a zone, and NaN for unknown. With `min_max`, they will run from −1 to 1."""
        known = np.ma.masked_invalid(values)
        if scaling == "min_max":
            # The mean of the two extremes is the middle of the range, and their deviation is half of it.
            known = np.ma.stack([known.min(0), known.max(0)])
        return cls(known.mean(0, dtype=np.float64).filled(0), known.std(0, dtype=np.float64).filled(0))

    def take(self, columns: Flags) -> Self:
        """The standardiser of only those columns."""
        return type(self)(self.mean[columns], self.deviation[columns])

    def __call__(self, values: Floats) -> Floats:
        """Clipped standard scores, as float32. Unknown stays NaN."""
        scores: Floats = (values - self.mean) / self.deviation
        return scores.clip(-_LIMIT_IN_DEVIATIONS, _LIMIT_IN_DEVIATIONS).astype(np.float32)
