import pytest

from odpipe.errors import InputError
from odpipe.io.skims import read_skim
from tests.io.files import MATRIX, NUMBERS, SQUARE, write_csv, write_omx

pytestmark = pytest.mark.usefixtures("in_tmp_path")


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
