import numpy as np
import pandas as pd
import pytest

from odpipe.benchmark.summary import bootstrap, summarise
from odpipe.metrics import METRICS


def test_spreads_are_over_seeds_and_intervals_over_areas():
    rows = [
        {"model": "m", "seed": seed, "area": area, "diagonal": True}
        | dict.fromkeys(METRICS, area / 100 + seed)
        for seed in (0, 1)
        for area in range(100)
    ]
    (row,) = summarise(pd.DataFrame(rows)).to_dict("records")
    assert (row["cpc"], row["cpc_std"], row["areas"]) == pytest.approx((0.995, 0.5**0.5, 100))
    assert row["cpc_high"] - row["cpc_low"] == pytest.approx(2 * 1.96 * 0.0289, rel=0.1)


def test_the_interval_is_that_of_plain_resampling():
    values = np.random.default_rng(1).lognormal(size=50)
    means = np.random.default_rng(0).choice(values, (2000, 50)).mean(axis=1)
    assert bootstrap(pd.Series([*values, np.nan])) == pytest.approx(
        np.quantile(means, [0.025, 0.975]), rel=1e-12
    )
