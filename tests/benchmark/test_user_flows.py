import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import odpipe
from odpipe.errors import InputError
from odpipe.metrics import cpc
from odpipe.models.offset import Offset
from tests.generation.town import pairs
from tests.support import make_area

TRUTH = pairs(("01", "01", 6), ("01", "02", 4))


def test_zones_are_those_of_either_table_and_absent_pairs_are_zero():
    scores = odpipe.score(TRUTH, pairs(("01", "02", 2), ("03", "01", 8)))
    assert scores["cpc"] == 2 * 2 / 20
    assert scores["rmse"] == pytest.approx(math.sqrt((36 + 4 + 64) / 9))


@pytest.mark.parametrize("diagonal", [True, False])
def test_files_frames_and_matrices_agree(tmp_path, diagonal):
    truth, guess = make_area(15, 0), make_area(15, 1)
    truth.flow_table().to_csv(tmp_path / "truth.csv", index=False)
    guess.flow_table()[::-1].to_parquet(tmp_path / "guess.parquet")
    expected = pytest.approx(odpipe.score(truth.flows, guess.flows, diagonal=diagonal))
    assert odpipe.score(truth.flow_table(), guess.flow_table(), diagonal=diagonal) == expected
    assert odpipe.score(tmp_path / "truth.csv", tmp_path / "guess.parquet", diagonal=diagonal) == expected


def test_an_empty_prediction_scores_zero(tmp_path):
    (tmp_path / "guess.csv").write_text("origin,destination,flow\n")
    assert odpipe.score(TRUTH, tmp_path / "guess.csv")["cpc"] == 0


@pytest.mark.parametrize(
    ("truth", "prediction", "message"),
    [
        (TRUTH, pairs(("01", "02", 1), ("01", "02", 1)), "row 1: '02' repeats an earlier pair"),
        (TRUTH, pairs(("01", "02", -1)), "'flow', row 0: '-1' is negative"),
        (TRUTH, TRUTH.drop(columns="flow"), "no column 'flow'"),
        (TRUTH, "flows.omx", "no such file"),
        (TRUTH[:0], TRUTH, "has no rows"),
        (TRUTH, np.ones((2, 2)), "must be a DataFrame or a path"),
        (np.ones((2, 2)), np.ones((3, 3)), "square matrices of one size"),
        (np.ones((2, 2)), np.full((2, 2), np.nan), "prediction holds negative or non-finite"),
    ],
)
def test_bad_input_is_named(truth, prediction, message):
    with pytest.raises(InputError, match=message):
        odpipe.score(truth, prediction)


def test_blank_rows_of_a_frame_are_skipped():
    assert odpipe.score(TRUTH, TRUTH.reindex([0, 9, 1]))["cpc"] == 1


def test_ragged_lists_are_refused():
    with pytest.raises(InputError, match="square matrices of numbers"):
        odpipe.score([[1, 2], [3]], [[1, 2], [3, 4]])


@pytest.mark.parametrize("coarse", [("external", "external"), ("external:25", "external:09")])
def test_external_zones_are_compared_at_the_coarser_level(coarse, caplog):
    fine = pairs(
        ("01", "01", 6), ("external:25005", "01", 3), ("external:25021", "01", 2), ("01", "external:09011", 4)
    )
    merged = pairs(("01", "01", 6), (coarse[0], "01", 5), ("01", coarse[1], 4))
    assert odpipe.score(fine, merged) == odpipe.score(merged, fine) == odpipe.score(merged, merged)
    assert not caplog.records


def test_places_that_share_only_the_outside_are_refused():
    with pytest.raises(InputError, match="share no zone"):
        odpipe.score(pairs(("01", "external", 6)), pairs(("77", "external", 6)))


def test_a_scenario_is_scored_by_its_flow_or_by_a_named_column(tmp_path):
    scenario = TRUTH.assign(base=[12, 8], change=[-6, -4])[
        ["origin", "destination", "base", "flow", "change"]
    ]
    scenario.to_csv(path := tmp_path / "scenario.csv", index=False)
    assert odpipe.score(TRUTH, path)["cpc"] == 1
    assert odpipe.score(TRUTH, f"{path}:base")["cpc"] == 2 / 3


def test_score_tells_when_it_pools_several_counties(caplog):
    areas = [make_area(4, county="99001"), make_area(30, county="99003")]
    guesses = [replace(area, flows=Offset().predict(area)) for area in areas]
    odpipe.score(areas[1].flow_table(), guesses[1].flow_table())
    assert not caplog.text
    odpipe.score(*(pd.concat(area.flow_table() for area in some) for some in (areas, guesses)))
    mean = np.mean([cpc(area.flows, guess.flows) for area, guess in zip(areas, guesses, strict=True)])
    assert "2 areas" in caplog.text
    assert f"CPC of {mean:.4f}" in caplog.text
