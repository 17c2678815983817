import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from tests.io.files import (
    IDS,
    MATRIX,
    NUMBERS,
    SQUARE,
    matrix_of,
    rows_of,
    write_book,
    write_text,
)

pytestmark = pytest.mark.usefixtures("in_tmp_path")


BODY = rows_of(SQUARE.reset_index())[1:]
TRANSPOSED = rows_of(SQUARE.T.reset_index())[1:]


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


@given(arrays(np.int64, (4, 4), elements=st.integers(0, 3)))
def test_any_numbered_matrix_is_read_back(matrix):
    assert matrix_of(pd.DataFrame(matrix, IDS, IDS)) == matrix.tolist()


@pytest.mark.parametrize("delimiter", " ,\t")
def test_a_matrix_as_r_writes_it(delimiter):
    SQUARE.set_axis(IDS).set_axis(IDS, axis=1).to_csv("r.txt", sep=delimiter, index_label=False, quoting=2)
    assert matrix_of("r.txt") == MATRIX.tolist()
