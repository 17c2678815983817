import numpy as np
import pytest

from odpipe.errors import InputError
from odpipe.io.flows import read_flows
from odpipe.io.skims import read_skim
from tests.io.files import (
    IDS,
    MATRIX,
    NUMBERS,
    matrix_of,
    write_omx,
)

pytestmark = pytest.mark.usefixtures("in_tmp_path")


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
