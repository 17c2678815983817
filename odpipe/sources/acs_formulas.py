"""The 97 demographic features as formulas over cells of the ACS detailed tables.

The subject tables would be shorter, but their ids move between years and the Summary File lacks them.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from odpipe.area import Floats
from odpipe.features import AGE_BANDS, DEMOGRAPHICS


class Formula(NamedTuple):
    """The sum of the cells `above`, divided by that of those `below` if any. A percent is 100 times that."""

    above: tuple[str, ...]
    below: tuple[str, ...] = ()


def _cells(table: str, *lines: int | Iterable[int]) -> tuple[str, ...]:
    flat = (line for item in lines for line in ([item] if isinstance(item, int) else item))
    return tuple(f"{table}_{line:03d}" for line in flat)


def _sum(table: str, *lines: int | Iterable[int]) -> Formula:
    return Formula(_cells(table, *lines))


def _share(table: str, lines: Iterable[int], whole: Iterable[int] = (1,)) -> Formula:
    return Formula(_cells(table, lines), _cells(table, whole))


def _age_shares() -> dict[str, Formula]:
    # B01001 splits some five-year bands; a band's female lines follow its male ones by 24.
    starts = (3, 4, 5, 6, 8, 11, 12, 13, 14, 15, 16, 17, 18, 20, 22, 23, 24, 25, 26)
    shares = {}
    for band, start, stop in zip(AGE_BANDS, starts[:-1], starts[1:], strict=True):
        male, female = range(start, stop), range(start + 24, stop + 24)
        shares[f"age_{band}_total_pct"] = _share("B01001", [*male, *female])
        shares[f"age_{band}_male_pct"] = _share("B01001", male, [2])
        shares[f"age_{band}_female_pct"] = _share("B01001", female, [26])
    return shares


_AGE_18_24, _AGE_25_34, _AGE_35_UP = (3,), (11,), (19, 27, 35)
_NO_DIPLOMA, _DIPLOMA, _SOME_COLLEGE, _DEGREE = (1, 2), (3,), (4, 5), (6, 7)


def _attainment(ages: tuple[int, ...], levels: tuple[int, ...]) -> tuple[str, ...]:
    """B15001 has seven levels under each age's line, for men and then, 41 lines on, for women."""
    return _cells("B15001", (sex + age + level for sex in (0, 41) for age in ages for level in levels))


FORMULAS = {
    "population": _sum("B01001", 1),
    "pop_male": _sum("B01001", 2),
    "pop_female": _sum("B01001", 26),
    **_age_shares(),
    "median_age_total": _sum("B01002", 1),
    "median_age_male": _sum("B01002", 2),
    "median_age_female": _sum("B01002", 3),
    "median_earnings": _sum("B08121", 1),
    "worker_private_pct": _share("B08128", [2, 5]),
    "worker_government_pct": _share("B08128", [6, 7, 8]),
    "worker_self_employed_pct": _share("B08128", [9]),
    "worker_unpaid_family_pct": _share("B08128", [10]),
    "mean_travel_time": Formula(_cells("B08013", 1), _cells("B08303", 1)),
    "workers_vehicles_0_pct": _share("B08141", [2]),
    "workers_vehicles_1_pct": _share("B08141", [3]),
    "workers_vehicles_2_pct": _share("B08141", [4]),
    "workers_vehicles_3_plus_pct": _share("B08141", [5]),
    "households": _sum("B11001", 1),
    "avg_household_size": _sum("B25010", 1),
    "families": _sum("B11001", 2),
    "avg_family_size": Formula(_cells("B11002", 4, 7, 10), _cells("B11001", 2)),
    "enrolled_preschool": _sum("B14007", 3),
    "enrolled_k_12": _sum("B14007", range(4, 17)),
    "enrolled_kindergarten": _sum("B14007", 4),
    "enrolled_grade_1_4": _sum("B14007", range(5, 9)),
    "enrolled_grade_5_8": _sum("B14007", range(9, 13)),
    "enrolled_grade_9_12": _sum("B14007", range(13, 17)),
    "enrolled_undergraduate": _sum("B14007", 17),
    "enrolled_graduate": _sum("B14007", 18),
    "edu_25plus_9th_12th_no_diploma": _sum("B15003", range(13, 17)),
    "edu_25plus_associate": _sum("B15003", 21),
    "edu_25plus_bachelor": _sum("B15003", 22),
    "edu_bachelor_or_higher_18_24_and_35plus": Formula(_attainment(_AGE_18_24 + _AGE_35_UP, _DEGREE)),
    "edu_25plus_graduate_degree": _sum("B15003", 23, 24, 25),
    "edu_18plus_high_school_graduate": Formula(_attainment(_AGE_18_24, _DIPLOMA) + _cells("B15003", 17, 18)),
    "edu_35plus_high_school_or_higher": Formula(_attainment(_AGE_35_UP, _DIPLOMA + _SOME_COLLEGE + _DEGREE)),
    "edu_25plus_less_than_9th": _sum("B15003", range(2, 13)),
    "edu_18_24_less_than_high_school": Formula(_attainment(_AGE_18_24, _NO_DIPLOMA)),
    "edu_25_34_bachelor_or_higher": Formula(_attainment(_AGE_25_34, _DEGREE)),
    "edu_25_34_high_school_or_higher": Formula(_attainment(_AGE_25_34, _DIPLOMA + _SOME_COLLEGE + _DEGREE)),
    "edu_18_24_some_college_or_associate": Formula(_attainment(_AGE_18_24, _SOME_COLLEGE)),
    "edu_25plus_some_college": _sum("B15003", 19, 20),
    "poverty_male_pct": _share("B17001", [3], [3, 32]),
    "poverty_female_pct": _share("B17001", [17], [17, 46]),
}

CELLS = tuple(sorted({cell for formula in FORMULAS.values() for cell in formula.above + formula.below}))
TABLES = {table: tuple(c for c in CELLS if c[:6] == table) for table in sorted({c[:6] for c in CELLS})}


def evaluate(cells: Mapping[str, Floats]) -> Floats:
    """A row a tract and the catalogue's columns. An unknown cell or a divisor of zero gives NaN."""
    columns = []
    for name, unit, _ in DEMOGRAPHICS:
        above, below = FORMULAS[name]
        values = np.sum([cells[cell] for cell in above], axis=0) * (100 if unit == "percent" else 1)
        if below:
            whole = np.sum([cells[cell] for cell in below], axis=0)
            values = values / np.where(whole == 0, np.nan, whole)
        columns.append(values)
    return np.column_stack(columns)
