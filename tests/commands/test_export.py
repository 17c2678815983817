import pytest

import odpipe
from odpipe.errors import InputError
from tests.exporting.inputs import FLOWS, ZONES
from tests.support import run


def test_the_command_converts_but_not_over_its_input(tmp_path):
    ZONES.to_csv(zones := tmp_path / "zones.csv", index=False)
    FLOWS.to_csv(flows := tmp_path / "flows.csv", index=False)
    result = run("odpipe", "export", zones, flows, "-o", tmp_path / "flows.omx")
    assert "20 commuters in 5 pairs of 5 zones. Columns: flow, se01." in result.stdout
    assert "2 of the 5 zones had to be renumbered" in result.stderr
    assert result.stderr.startswith("Warning: ")
    assert result.stderr.count("Warning") == 1
    with pytest.raises(InputError, match="overwrite an input"):
        odpipe.export(zones, flows, flows, format="square")


def test_a_matrix_is_written_without_the_libraries_of_other_formats(tmp_path):
    code = (
        "import sys; from odpipe.commands.app import app; app(sys.argv[1:], standalone_mode=False); "
        "print({'scipy', 'pyogrio', 'torch'} & set(sys.modules))"
    )
    result = run(
        "python", "-c", code, "export", "examples/zones.csv", "examples/flows.csv", "-o", tmp_path / "a.omx"
    )
    assert result.stdout.endswith("set()\n")
