import pandas as pd
import pytest

from odpipe.transfer.experiments.trials import MODELS
from tests.support import dagster_env, run


@pytest.mark.slow
def test_the_transfer_assets_build_the_sample_from_nothing(tmp_path):
    env = dagster_env(tmp_path / "home", dataset="sample", masks=2)
    folder = tmp_path / "data" / "sample" / "transfer"

    def materialize(asset):
        result = run("dagster", "asset", "materialize", "--select", asset, env=env)
        assert result.returncode == 0, result.stderr
        return result

    materialize("causal_graph")
    assert len(pd.read_csv(folder / "causal_graph.csv")) > 100
    assert not (folder / "table.csv").exists()

    assert "SYNTHETIC DATA" in materialize("transfer_table").stdout
    table = pd.read_csv(folder / "table.csv")
    assert set(table["model"]) == set(MODELS)
    assert table["synthetic"].all()
    assert (table["cpc"] > 0.6).all()
    assert "Scored" not in materialize("transfer_table").stderr
