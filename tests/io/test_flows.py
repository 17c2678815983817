import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from odpipe.errors import InputError
from odpipe.io.flows import read_flows, read_survey
from odpipe.io.ids import distinct_zones, match_ids
from odpipe.io.skims import read_skim
from tests.io.files import FLOWS, IDS, MATRIX, SQUARE, rows_of, write_book, write_csv, write_omx, write_text

pytestmark = pytest.mark.usefixtures("in_tmp_path")

NUMBERS = list(map(int, IDS))
BODY = rows_of(SQUARE.reset_index())[1:]
TRANSPOSED = rows_of(SQUARE.T.reset_index())[1:]
PIVOT = FLOWS.pivot_table("flow", "origin", "destination", "sum", margins=True)


def matrix_of(source, ids=IDS, **options):
    flows = read_flows(source, "The flows", **options)
    matrix = np.zeros((len(ids), len(ids)))
    matrix[flows.locate(ids, "the zones")] = flows.flow
    return matrix.tolist()


def with_sums(column, row):
    body = [[*cells, sum(cells[1:])] for cells in BODY]
    return [["", *NUMBERS, column], *body, [row, *np.sum(body, axis=0)[1:].tolist()]]


SQUARES = {
    "empty corner": [["", *NUMBERS], *BODY],
    "0 in the corner": [[0, *NUMBERS], *BODY],
    "title and note": [["Trips by zone"], [], ["zone", *NUMBERS], *BODY, [], ["Source: a survey"]],
    "totals": with_sums("Total", "Total"),
    "trip ends": with_sums("Productions", "Attractions"),
    "totals in Polish": with_sums("Razem", "Razem"),
    "pivot table": [["Sum of flow", "Column Labels"], *with_sums("Grand Total", "Grand Total")],
    "names": [["zone", "name", *NUMBERS], *([row[0], "Mill End", *row[1:]] for row in BODY)],
    "names first": [["name", "zone", *NUMBERS], *(["Mill End", *row] for row in BODY)],
    "names below the header": [["zone", *NUMBERS], ["", "Mill End", "Quay", "Ward 3", "Hill"], *BODY],
    "empty cells": [["", *NUMBERS], *([cell or "" for cell in row] for row in BODY)],
    "dashes": [["", *NUMBERS], *([cell or " -   " for cell in row] for row in BODY)],
    "other order": [["", *NUMBERS[::-1]], *([row[0], *row[:0:-1]] for row in BODY)],
    "from and to": [["From", "To"], ["", *NUMBERS], *BODY],
    "captions": [
        ["", "", "Destination"],
        ["", "", *NUMBERS],
        *(["Origin" * (row is BODY[0]), *row] for row in BODY),
    ],
    "a title is no caption": [["", "Home-based trips"], ["", *NUMBERS], *BODY],
    "caption above the corner": [["", "Origin"], ["", "", *NUMBERS], *(["", *row] for row in BODY)],
    "to/from": [["to/from", *NUMBERS], *TRANSPOSED],
    "origins on top": [["", "Place of residence"], ["", *NUMBERS], *TRANSPOSED],
    "destinations at the side": [
        ["", "", *NUMBERS],
        *(["To" * (row is TRANSPOSED[0]), *row] for row in TRANSPOSED),
    ],
}


@pytest.mark.parametrize("rows", SQUARES.values(), ids=SQUARES)
def test_square_matrices_as_planners_lay_them_out(rows):
    text = "\n".join(",".join(map(str, row)) for row in rows)
    assert matrix_of(write_text("flows.csv", text)) == MATRIX.tolist()
    assert matrix_of(write_book("flows.xlsx", rows)) == MATRIX.tolist()


@pytest.mark.parametrize("ids", [[1, 2, 3, 4], [0, 1, 2, 3], [4, 3, 2, 1], list("DOIJ")])
def test_a_square_frame_is_never_read_by_its_row_numbers(ids):
    square, text = pd.DataFrame(MATRIX, ids, ids), list(map(str, ids))
    square.assign(Total=square.sum(axis=1)).to_csv("flows.csv")
    square.set_axis(text).set_axis(text, axis=1).to_parquet("flows.parquet")
    for source in (
        "flows.csv",
        "flows.parquet",
        pd.read_csv("flows.csv"),
        pd.read_csv("flows.csv", index_col=0),
    ):
        assert matrix_of(source, text) == MATRIX.tolist()


def test_what_pandas_makes_of_flows():
    FLOWS.set_index(["origin", "destination"]).to_excel("merged.xlsx")
    FLOWS.to_csv("indexed.csv")
    PIVOT.to_excel("pivot.xlsx")
    for source in ("merged.xlsx", "indexed.csv", "pivot.xlsx", PIVOT, PIVOT.T):
        assert matrix_of(source) == MATRIX.tolist()


@given(arrays(np.int64, (4, 4), elements=st.integers(0, 3)))
def test_any_numbered_matrix_is_read_back(matrix):
    assert matrix_of(pd.DataFrame(matrix, IDS, IDS)) == matrix.tolist()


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


def test_the_lookups_of_omx():
    assert matrix_of(write_omx("bare.omx", {}, trips=MATRIX), list("1234")) == MATRIX.tolist()
    write_omx("two.omx", {"taz": NUMBERS, "node": [4, 3, 2, 1]}, trips=MATRIX)
    with pytest.raises(InputError, match="has the lookups"):
        matrix_of("two.omx")
    assert matrix_of("two.omx", columns="taz,taz,trips") == MATRIX.tolist()


@pytest.mark.parametrize(
    ("lookups", "columns"),
    [
        ({"zone": np.c_[NUMBERS], "year": 2020}, None),
        ({"taz": NUMBERS, "cordon": [np.nan, 1, 1, 2], "note": [b""] * 4}, None),
        ({"zone": [1, 2, 3, 4], "TAZ": NUMBERS}, "taz,taz,trips"),
    ],
)
def test_odd_lookups_beside_the_ids(lookups, columns):
    assert matrix_of(write_omx("odd.omx", lookups, trips=MATRIX), columns=columns) == MATRIX.tolist()


def test_rows_and_columns_may_have_their_own_lookups():
    write_omx("own.omx", {"o": NUMBERS, "d": NUMBERS[::-1]}, trips=MATRIX[:, ::-1])
    assert matrix_of("own.omx", columns="o,d,trips") == MATRIX.tolist()
    assert read_skim("own.omx", IDS, columns="o,d").costs.tolist() == MATRIX.tolist()


def test_a_faulty_lookup_never_passes_in_silence(caplog):
    read_flows(write_omx("short.omx", {"zone": NUMBERS[1:]}, trips=MATRIX), "The flows")
    assert "so they are 1 to N" in caplog.text
    with pytest.raises(InputError, match="the zone '1' twice"):
        matrix_of(write_omx("twice.omx", {"zone": [1, 2, 3, 1]}, trips=MATRIX))


@pytest.mark.parametrize("foot", [["", "", 880, ""], ["", "", "", "Total"]])
def test_totals_without_an_id_are_left_out(foot, caplog):
    assert matrix_of(write_book("flows.xlsx", [*rows_of(FLOWS.assign(note="")), foot])) == MATRIX.tolist()
    assert "row 7 holds totals" in caplog.text
    header, *body = rows_of(FLOWS.assign(note=""))
    assert matrix_of(write_book("flows.xlsx", [header, foot, *body])) == MATRIX.tolist()
    with pytest.raises(InputError, match="row 7: '' is empty"):
        matrix_of(write_book("flows.xlsx", [*rows_of(FLOWS), ["", "", 800]]))


@pytest.mark.parametrize("delimiter", " ,\t")
def test_a_matrix_as_r_writes_it(delimiter):
    SQUARE.set_axis(IDS).set_axis(IDS, axis=1).to_csv("r.txt", sep=delimiter, index_label=False, quoting=2)
    assert matrix_of("r.txt") == MATRIX.tolist()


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


def test_a_skim_in_any_layout_follows_the_zones():
    long = SQUARE.rename_axis(index="from", columns="to").stack().reset_index(name="minutes")
    SQUARE.to_csv("square.csv")
    for source in (
        "square.csv",
        write_csv("long.csv", long),
        write_omx("s.omx", {"taz": NUMBERS}, time=MATRIX),
    ):
        assert read_skim(source, ["0310", "0101"]).costs.tolist() == [[0, 30], [0, 90]]
        with pytest.raises(InputError, match="no costs for the zone '7'"):
            read_skim(source, ["101", "7"])


def test_ids_match_across_spellings_unless_that_is_ambiguous():
    zones = ["0101", "7", "07", "101.10", "O'Hare", "Mill End", "100"]
    ids = ["101", "7", "007", "101.1", "O\u2019Hare", "MILL  END", "1", "100.0"]
    assert match_ids(ids, zones).tolist() == [0, 1, -1, 3, 4, 5, -1, 6]
    assert distinct_zones([["0101", "7", "07"], ["101", "7"]]).tolist() == ["0101", "07", "7"]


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
