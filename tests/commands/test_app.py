import tomllib

from typer.testing import CliRunner

from odpipe.commands.app import app
from tests.support import REPO


def test_the_version_is_that_of_the_package():
    declared = tomllib.loads((REPO / "pyproject.toml").read_text())["project"]["version"]
    result = CliRunner().invoke(app, ["--version"])
    assert (result.exit_code, result.output) == (0, f"odpipe {declared}\n")


def test_the_help_says_what_odpipe_is_for():
    assert "Build, benchmark and generate" in CliRunner().invoke(app, ["--help"]).output
