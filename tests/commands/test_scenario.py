import pandas as pd
from typer.testing import CliRunner

import odpipe
from odpipe.commands.app import app
from tests.generation.town import as_points, changed, town

ZONES = as_points(town())


def test_the_command_says_who_gains_and_loses_and_spares_its_inputs(tmp_path):
    ZONES.to_csv(tmp_path / "now.csv", index=False)
    changed(ZONES, 4, jobs=ZONES["jobs"][4] + 5000).to_csv(tmp_path / "plan.csv", index=False)
    odpipe.generate(ZONES).to_csv(tmp_path / "base.csv", index=False)
    now, plan, base, out = (str(tmp_path / f"{name}.csv") for name in ("now", "plan", "base", "out"))
    result = CliRunner().invoke(app, ["scenario", now, plan, "--base-flows", base, "-o", out])
    assert "As workplaces, these zones gain most: 0005 (+" in result.output
    assert "As workplaces, these zones lose most: " in result.output
    assert list(pd.read_csv(out)) == ["origin", "destination", "base", "flow", "change"]
    for source in (plan, base):
        refused = CliRunner().invoke(app, ["scenario", now, plan, "--base-flows", base, "-o", source])
        assert "overwrite an input" in str(refused.exception)
