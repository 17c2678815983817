import numpy as np
import pandas as pd
import pytest

from odpipe.benchmark.comparison import all_differences, by_area, leaderboard
from odpipe.benchmark.summary import summarise
from odpipe.metrics import METRICS

DIFFICULTY = np.linspace(0.2, 0.8, 40)


@pytest.fixture(scope="module")
def scores():
    """`steady` beats `plain` by 0.01 everywhere. `noisy` is as good as `plain`, give or take 0.1."""
    cpc = {"plain": DIFFICULTY, "noisy": DIFFICULTY + np.tile([0.1, -0.102], 20), "steady": DIFFICULTY + 0.01}
    return pd.DataFrame(
        {"model": model, "seed": seed, "area": f"{number:05d}", "diagonal": diagonal, "zones": 63 + number}
        | dict.fromkeys(METRICS, (value if diagonal else 1 - value) + (seed - 0.5) / 10)
        for model, values in cpc.items()
        for number, value in enumerate(values)
        for seed in (0, 1)
        for diagonal in (True, False)
    )


def test_each_diagonal_rule_has_its_own_ranking(scores):
    assert list(by_area(scores)) == ["steady", "plain", "noisy"]
    assert list(by_area(scores, diagonal=False)) == ["noisy", "plain", "steady"]
    assert by_area(scores)["plain"].to_numpy() == pytest.approx(DIFFICULTY)


def test_pairing_separates_models_whose_own_intervals_overlap(scores):
    board = leaderboard(summarise(scores), scores, diagonal=True)
    plain, noisy = board.loc["plain"], board.loc["noisy"]
    assert plain["cpc_high"] > board.loc["steady", "cpc"]
    assert list(plain[["difference", "low", "high", "wins"]]) == pytest.approx([-0.01, -0.01, -0.01, 0])
    assert noisy["low"] < 0 < noisy["high"]
    assert noisy["wins"] == 0.5


def test_large_cpc_takes_the_counties_of_over_100_zones(scores):
    board = leaderboard(summarise(scores), scores, diagonal=True)
    assert board.loc["plain", "large_cpc"] == pytest.approx(DIFFICULTY[-2:].mean())


def test_every_pair_is_compared_once_with_the_better_model_first(scores):
    pairs = all_differences(by_area(scores))
    assert list(pairs["model"] + ">" + pairs["other"]) == ["steady>plain", "steady>noisy", "plain>noisy"]
    assert list(pairs["difference"]) == pytest.approx([0.01, 0.011, 0.001])


def test_large_areas_get_a_paired_interval_of_their_own():
    rows = [
        {"model": model, "seed": 0, "area": area, "diagonal": True, "zones": 200 if area < 10 else 8}
        | dict.fromkeys(METRICS, area / 100 - behind * (0.2 if area < 10 else 0.01))
        for behind, model in enumerate(("first", "second"))
        for area in range(50)
    ]
    scores = pd.DataFrame(rows)
    second = leaderboard(summarise(scores), scores, diagonal=True).loc["second"]
    assert second[["large_difference", "large_low", "large_high"]].tolist() == pytest.approx([-0.2] * 3)
    assert second["difference"] == pytest.approx(-0.048)
