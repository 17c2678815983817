"""Models against one another, county by county."""

from itertools import combinations

import pandas as pd

from odpipe.benchmark.profiles import LARGE_ABOVE_ZONES
from odpipe.benchmark.summary import bootstrap


def by_area(scores: pd.DataFrame, metric: str = "cpc", *, diagonal: bool = True) -> pd.DataFrame:
    """A row a test county and a column a model, the best mean CPC first. Seeds are averaged."""
    means = scores[scores["diagonal"] == diagonal].groupby(["area", "model"], sort=False)
    ranking = means["cpc"].mean().groupby("model", sort=False).mean()
    return means[metric].mean().unstack()[ranking.sort_values(ascending=False, kind="stable").index]


def paired_difference(first: pd.Series, second: pd.Series) -> dict[str, float]:
    """The mean of `first` less `second`, its 95% interval, and the share of counties that it wins.

    Both meet the same counties, so what makes a county hard cancels.
    """
    difference = first - second
    low, high = bootstrap(difference)
    return {"difference": difference.mean(), "low": low, "high": high, "wins": (difference > 0).mean()}


def all_differences(cpc: pd.DataFrame) -> pd.DataFrame:
    """Each model of `by_area` less every model below it."""
    rows = [
        {"model": model, "other": other} | paired_difference(cpc[model], cpc[other])
        for model, other in combinations(cpc.columns, 2)
    ]
    return pd.DataFrame(rows, columns=["model", "other", "difference", "low", "high", "wins"])


def large_areas(scores: pd.DataFrame) -> pd.Index:
    """The ids of the scored areas that have over `LARGE_ABOVE_ZONES` zones."""
    return pd.Index(scores.loc[scores["zones"] > LARGE_ABOVE_ZONES, "area"].unique())


def leaderboard(table: pd.DataFrame, scores: pd.DataFrame, *, diagonal: bool) -> pd.DataFrame:
    """One half of the benchmark table, ranked, with the paired differences from the leader.

    Columns that start with `large_` are over the large areas alone.
    """
    cpc = by_area(scores, diagonal=diagonal)
    large = cpc.loc[large_areas(scores)]
    board = table[table["diagonal"] == diagonal].set_index("model").loc[list(cpc.columns)]
    board = board.join(_behind_leader(cpc)).assign(large_cpc=large.mean())
    return board.join(_behind_leader(large).add_prefix("large_"))


def _behind_leader(cpc: pd.DataFrame) -> pd.DataFrame:
    leader, *others = cpc.columns
    rows = [paired_difference(cpc[model], cpc[leader]) for model in others]
    return pd.DataFrame(rows, index=others, columns=["difference", "low", "high", "wins"], dtype=float)
