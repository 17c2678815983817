import pytest

from odpipe.benchmark.selection import Selection
from odpipe.report.build import ensure_report
from odpipe.settings import load_settings


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """Three quick models on the synthetic state."""
    data = tmp_path_factory.mktemp("report")
    selection = Selection(
        load_settings(data=data, dataset="sample", states="all", models="gm_p,gm_e,radiation", seeds=2)
    )
    selection.prepare(selection.dataset.states)
    return selection


@pytest.fixture(scope="session")
def report(sample):
    ensure_report(sample)
    return sample.root / "report"
