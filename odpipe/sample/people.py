"""Made-up residents, as the cells of the ACS tables that describe them."""

import numpy as np

from odpipe.area import Floats, Integers

# Years in each of B01001's 23 lines for a sex, and the age at which each begins.
_AGE_WIDTHS = np.array([5, 5, 5, 3, 2, 1, 1, 3, 5, 5, 5, 5, 5, 5, 5, 2, 3, 2, 3, 5, 5, 5, 8])
_AGE_STARTS = np.cumsum(_AGE_WIDTHS) - _AGE_WIDTHS
# B15001's ages, as lines of that list: 18-24, 25-34, 35-44, 45-64 and 65 up.
_ADULT_AGES = (slice(4, 8), slice(8, 10), slice(10, 12), slice(12, 17), slice(17, 23))
_SCHOOLING = [1, 0.1, 0.1, 0.1, 0.1, 0.2, 0.2, 0.3, 0.8, 0.4, 1, 1.5, 2, 2, 2, 24, 4, 6, 14, 8, 19, 8, 2, 1]


class _Tables:
    """Collects ACS cells, such as `B01001_003`, each with a value a tract."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        self.cells: dict[str, Floats] = {}

    def put(self, table: str, first_line: int, *columns: Floats | Integers) -> None:
        """Store `columns` as the consecutive lines of `table` that begin at `first_line`."""
        for line, values in enumerate(columns, first_line):
            self.cells[f"{table}_{line:03d}"] = np.asarray(values, dtype=float)

    def split(self, people: Integers, weights: list[float] | Floats, lean: Floats) -> Integers:
        """Draw each tract's `people` into classes by `weights`: a row a class, and a column a tract.

        Where `lean` is positive, more people fall in the later classes.
        """
        odds = np.asarray(weights) * np.exp(np.outer(lean, np.linspace(-1, 1, len(weights))))
        return self.rng.multinomial(people, odds / odds.sum(axis=1, keepdims=True)).T


def make_acs_cells(rng: np.random.Generator, population: Integers, urbanity: Floats) -> dict[str, Floats]:
    """The ACS cells that the features need, with a value a tract. NaN is an estimate that is missing."""
    tables = _Tables(rng)
    wealth = rng.normal(0.4 * urbanity - 0.2, 0.35)
    males = rng.binomial(population, 0.49)
    survival = _AGE_WIDTHS / (1 + np.exp((_AGE_STARTS - 72) / 7))
    ageing = rng.normal(0.25 - 0.6 * urbanity, 0.15)
    by_age = [tables.split(people, survival, ageing) for people in (males, population - males)]
    tables.put("B01001", 1, population, males, *by_age[0], population - males, *by_age[1])
    tables.put("B01002", 1, *map(_median_age, (by_age[0] + by_age[1], *by_age)))
    _add_schooling(tables, by_age, wealth)
    _add_work(tables, rng.binomial((by_age[0] + by_age[1])[4:17].sum(axis=0), 0.74), urbanity, wealth)
    _add_households(tables, population, urbanity)
    for people, poor_line, other_line in ((males, 3, 32), (population - males, 17, 46)):
        poor, others = tables.split(people, [14, 86], wealth)
        tables.put("B17001", poor_line, poor)
        tables.put("B17001", other_line, others)
    return tables.cells


def _median_age(by_age: Integers) -> Floats:
    middle = (by_age.cumsum(axis=0) >= by_age.sum(axis=0) / 2).argmax(axis=0)
    return np.where(by_age.any(axis=0), (_AGE_STARTS + _AGE_WIDTHS / 2)[middle], np.nan)


def _add_schooling(tables: _Tables, by_age: list[Integers], wealth: Floats) -> None:
    everyone = by_age[0] + by_age[1]
    pupils = (0.72 * everyone[:8].sum(axis=0)).astype(int)
    tables.put("B14007", 3, *tables.split(pupils, [1.2] + [1] * 13 + [4, 1], wealth / 3))
    tables.put("B15003", 2, *tables.split(everyone[8:].sum(axis=0), _SCHOOLING, 3 * wealth))
    for first_line, people in zip((4, 45), by_age, strict=True):
        for number, ages in enumerate(_ADULT_AGES):
            levels = tables.split(people[ages].sum(axis=0), [4, 8, 28, 21, 8, 20, 11], wealth)
            tables.put("B15001", first_line + 8 * number, *levels)


def _add_work(tables: _Tables, workers: Integers, urbanity: Floats, wealth: Floats) -> None:
    private, *others = tables.split(workers, [72, 8, 7, 4, 2.5, 6, 0.3], -urbanity / 2)
    tables.put("B08128", 1, workers, private)
    tables.put("B08128", 5, *others)
    tables.put("B08121", 1, np.where(workers > 0, (36_000 * np.exp(wealth / 1.5)).round(), np.nan))
    tables.put("B08141", 1, workers, *tables.split(workers, [4, 21, 42, 33], wealth - urbanity + 0.4))
    tables.put("B08303", 1, workers)
    tables.put("B08013", 1, (workers * tables.rng.normal(30 - 12 * urbanity, 2)).round())


def _add_households(tables: _Tables, population: Integers, urbanity: Floats) -> None:
    households = np.ceil(population / tables.rng.normal(2.8 - 0.5 * urbanity, 0.12)).astype(int)
    families = tables.rng.binomial(households, 0.75 - 0.2 * urbanity)
    tables.put("B11001", 1, households, families)
    tables.put("B25010", 1, (population / np.where(households > 0, households, np.nan)).round(2))
    relatives = tables.split(population - (households - families), [75, 7, 18], urbanity / 2)
    for line, people in zip((4, 7, 10), relatives, strict=True):
        tables.put("B11002", line, people)
