import pandas as pd
import pytest

from odpipe.errors import InputError
from odpipe.io.flows import read_flows, read_survey
from tests.io.files import (
    FLOWS,
    MATRIX,
    NUMBERS,
    matrix_of,
    rows_of,
    write_book,
    write_csv,
    write_omx,
    write_text,
)

pytestmark = pytest.mark.usefixtures("in_tmp_path")

PIVOT = FLOWS.pivot_table("flow", "origin", "destination", "sum", margins=True)


def test_what_pandas_makes_of_flows():
    FLOWS.set_index(["origin", "destination"]).to_excel("merged.xlsx")
    FLOWS.to_csv("indexed.csv")
    PIVOT.to_excel("pivot.xlsx")
    for source in ("merged.xlsx", "indexed.csv", "pivot.xlsx", PIVOT, PIVOT.T):
        assert matrix_of(source) == MATRIX.tolist()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("destination,1,2\n1,5,6\n2,7,8\n", "may name its rows or its columns"),
        ("zone,population,1,2\n1,900,5,6\n2,800,7,8\n", "a column 'population' beside its numbered zones"),
        (",1,2\n1,5,x\n2,7,8\n", "from '1' to '2': 'x' is not a number"),
        (",1,2\n1,5,6\n2,-7,8\n", "from '2' to '1': '-7.0' is negative"),
        (",1,2\n1,5,6\n,7,8\n", "lacks an id in the first column"),
        (",1,2,2\n1,5,6,6\n2,7,8,8\n", "repeats an earlier pair"),
        ("1,2,5\n2,1,6\n3,3,7\n", "--columns ORIGIN,DESTINATION,FLOW"),
        ("from,to,home,work,flow\n1,2,3,4,5\n", "Choose with --columns"),
        ("origin,destination,workers,jobs\n1,2,3,4\n", "Choose one, as in 'flows.csv:workers'"),
        ("origin,destination,flow\n1,1,1.200\n1,2,35\n", "'1.200' may be thousands or a fraction"),
    ],
)
def test_doubtful_flows_are_refused(text, message):
    with pytest.raises(InputError, match=message):
        read_flows(write_text("flows.csv", text), "The flows")


def test_codes_that_look_like_totals_are_zones():
    write_text("flows.csv", "origin,destination,flow\nALL,SUM,5\nSUM,SUM,6\n")
    assert matrix_of("flows.csv", ["ALL", "SUM"]) == [[0, 5], [0, 6]]


def test_columns_may_be_aligned_with_spaces():
    assert matrix_of(write_text("flows.txt", FLOWS.to_string(index=False))) == MATRIX.tolist()


def test_a_part_names_a_sheet_a_column_or_a_matrix():
    double = FLOWS.assign(flow=2 * FLOWS["flow"])
    write_book("flows.xlsx", am=rows_of(FLOWS), pm=rows_of(double))
    write_csv("flows.csv", FLOWS.assign(pm=double["flow"]))
    write_omx("flows.omx", {"taz": NUMBERS, "district": [1, 1, 2, 2]}, am=MATRIX, pm=2 * MATRIX)
    for name in ("flows.xlsx", "flows.csv", "flows.omx"):
        assert matrix_of(f"{name}:pm") == (2 * MATRIX).tolist()
    for name in ("flows.xlsx", "flows.omx"):
        with pytest.raises(InputError, match=f"'am', 'pm'. Choose one, as in '{name}:am'"):
            matrix_of(name)


@pytest.mark.parametrize("foot", [["", "", 880, ""], ["", "", "", "Total"]])
def test_totals_without_an_id_are_left_out(foot, caplog):
    assert matrix_of(write_book("flows.xlsx", [*rows_of(FLOWS.assign(note="")), foot])) == MATRIX.tolist()
    assert "row 7 holds totals" in caplog.text
    header, *body = rows_of(FLOWS.assign(note=""))
    assert matrix_of(write_book("flows.xlsx", [header, foot, *body])) == MATRIX.tolist()
    with pytest.raises(InputError, match="row 7: '' is empty"):
        matrix_of(write_book("flows.xlsx", [*rows_of(FLOWS), ["", "", 800]]))


def test_frames_with_several_levels_get_a_message():
    with pytest.raises(InputError, match="several levels of column names"):
        matrix_of(FLOWS.pivot_table(index="origin", columns="destination"))
    with pytest.raises(InputError, match="no column 'origin'"):
        matrix_of(FLOWS.set_axis(["a", "b", "flow"], axis=1).set_index(["a", "b"]))


def test_a_survey_counts_rows_or_weights():
    answers = pd.DataFrame({"origin": [101, 101], "destination": [102, 102]})
    assert read_survey(answers, "The survey").flow.tolist() == [1, 1]
    assert read_survey(answers.assign(Weight=[2.5, 4]), "The survey").flow.tolist() == [2.5, 4]
    with pytest.raises(InputError, match="'wtperfin', which may hold weights"):
        read_survey(answers.assign(wtperfin=2), "The survey")


@pytest.mark.parametrize(
    ("name", "total", "origin", "destination", "flow"),
    [
        ("kansas_2000/od_matrix.csv", 200_347, "20003", "20001", 236),
        ("ny_counties_2011/NY_commuting_flows_2011.csv", 8_831_941, "36001", "36005", 5),
        ("nyc_2015/CommutingFlow_2015_test.csv.gz", 612_085, "1000100", "1005200", 2),
        ("lodes/pa_od_aux_JT00_2015.csv.gz", 313_995, "250092070001003", "420010301011016", 1),
    ],
)
def test_real_flows_load_as_found(samples, name, total, origin, destination, flow):
    flows = read_flows(samples / name, "The flows")
    assert flows.flow.sum() == total
    assert flows.flow[(flows.origin == origin) & (flows.destination == destination)].tolist() == [flow]
