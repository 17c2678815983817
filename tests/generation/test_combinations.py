import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import odpipe
from odpipe.commands.app import app
from odpipe.metrics import cpc
from tests.generation.city import CITY, KM, NAMES, TRUTH, between, generate, respondents, score, table
from tests.generation.town import BOTH

MINUTES = np.round(1.5 * KM + 2 * np.eye(len(KM)), 2)
MEAN = np.average(MINUTES, weights=TRUTH)
TABLES = {
    "survey": respondents(),
    "observed": table(TRUTH, TRUTH >= 50),
    "district_flows": table(between(TRUTH), ids=NAMES),
    "costs": table(MINUTES, name="minutes"),
}


@settings(max_examples=15)
@given(st.sets(st.sampled_from([*TABLES, *BOTH, "mean_cost"])))
def test_any_true_evidence_is_met_and_does_no_harm(names):
    names |= {"costs"} if "mean_cost" in names else set()
    flows = generate(**{name: (TABLES | BOTH | {"mean_cost": MEAN})[name] for name in names})[0]
    measures = {
        "observed": lambda matrix: matrix[TRUTH >= 50],
        "district_flows": between,
        "origin_totals": lambda matrix: matrix.sum(axis=1),
        "destination_totals": lambda matrix: matrix.sum(axis=0),
        "mean_cost": lambda matrix: np.average(MINUTES, weights=matrix),
    }
    for name in names & set(measures):
        np.testing.assert_allclose(measures[name](flows), measures[name](TRUTH), rtol=1e-6)
    assert cpc(TRUTH, flows) > score() - 0.003


def test_the_command_takes_all_evidence_in_files_with_their_own_column_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    CITY[["zone", "lon", "lat"]].set_axis(["zone", "cx", "cy"], axis=1).to_csv("zones.csv", index=False)
    CITY.drop(columns=["lon", "lat"]).rename(columns={"district": "ward"})[::-1].to_csv(
        "more.csv", index=False
    )
    for name, rows in TABLES.items():
        rows = rows.set_axis(["a", "b", "n"], axis=1) if name == "observed" else rows
        rows.to_csv(f"{name}.csv", index=False)
    files = " ".join(f"--{name.replace('_', '-')} {name}.csv" for name in TABLES)
    options = f"--table more.csv --lon cx --lat cy --columns a,b,n --district ward --mean-cost {MEAN}"
    result = CliRunner().invoke(app, f"generate zones.csv -o flows.parquet {files} {options}")
    assert result.exit_code == 0, result.output
    assert "taken for all flows of 50 or more" in result.stdout
    expected = odpipe.generate(CITY, **TABLES, mean_cost=MEAN)
    pd.testing.assert_frame_equal(pd.read_parquet("flows.parquet"), expected, rtol=1e-2, atol=1e-2)
    refused = CliRunner().invoke(app, f"generate zones.csv -o survey.csv {files} {options}")
    assert "overwrite an input" in refused.output + str(refused.exception)
