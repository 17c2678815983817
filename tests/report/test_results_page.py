"""`scripts/results.py`, and the tables that only its page has."""

import json
import re
import shutil

import pytest
from PIL import Image

from odpipe.benchmark import studies
from odpipe.benchmark.fits import fit_output
from odpipe.benchmark.scores import ensure_scores, read_scores, scores_output
from odpipe.benchmark.selection import Selection
from odpipe.benchmark.table import ensure_table
from odpipe.errors import StoreError
from odpipe.maps.style import SYNTHETIC
from odpipe.report.results import Results
from odpipe.report.studies import cost_table, study_tables
from scripts.results import stored_results
from tests.support import run


@pytest.fixture
def base(sample, tmp_path):
    """A copy of the sample's store, with its table, that a test may change."""
    ensure_table(sample)
    data = shutil.copytree(sample.settings.data, tmp_path / "data")
    return Selection(sample.settings.model_copy(update={"data": data}))


def edit_receipt(output, part, **changes):
    path = output.root / ".receipts" / f"{output.name}.json"
    receipt = json.loads(path.read_text())
    receipt[part] |= changes
    path.write_text(json.dumps(receipt))


def test_it_quotes_the_stored_table(base, tmp_path):
    result = run("python", "scripts/results.py", "--dataset", "sample", "--docs", tmp_path)
    assert (result.returncode, result.stderr) == (0, "")
    page = (tmp_path / "results.md").read_text(encoding="utf-8")
    for row in Results(base).table.itertuples():
        assert re.search(rf"\| {row.model} +\| \**{row.cpc:.3f}\** +\| {row.cpc_low:.3f} to ", page)
    assert all(text in page for text in (SYNTHETIC, "2 seeds", "Paired differences", "Hardware"))
    assert Image.open(tmp_path / "images" / "leaderboard.png").info["Warning"] == SYNTHETIC


def test_it_sets_other_runs_beside_the_default(base, monkeypatch):
    monkeypatch.setattr("odpipe.models.registry._IN_PAPER", ("gm_p",))
    monkeypatch.setattr(studies, "LADDER_MODELS", ("gbrt",))
    assert list(study_tables(Results(base))) == []
    paper, rungs = studies.under_paper_protocol(base), studies.ladder(base, "gbrt")
    runs = [paper, *(rung.selection for rung in rungs)]
    for study in runs:
        ensure_scores(study, *study.fits, "test")
    cpc = [f"{read_scores(one, *one.fits).query('diagonal')['cpc'].mean():.3f}" for one in runs]
    beside, ladder = study_tables(Results(base))
    assert [row[1].text for row in (*beside.rows, *ladder.rows)] == cpc
    assert [row[0].text for row in ladder.rows] == [rung.change for rung in rungs]
    assert SYNTHETIC in ladder.caption

    edit_receipt(scores_output(paper, *paper.fits), "recipe", inputs={"areas": "other counties"})
    assert "The paper's protocol" not in [table.title for table in study_tables(Results(base))]


def test_the_cost_is_the_mean_of_the_seeds_and_names_every_machine(base):
    for fit, (seconds, hardware) in zip(base.fits_of("gm_p"), [(1, "One"), (3, "Other")], strict=True):
        edit_receipt(fit_output(base, fit), "details", cpu_seconds=10 * seconds, hardware=hardware, threads=1)
        edit_receipt(scores_output(base, fit), "details", cpu_seconds=seconds)
    rows = [[cell.text for cell in row] for row in cost_table(Results(base)).rows]
    assert ["gm_p", "20.0", "2.00", "One, 1 thread; Other, 1 thread"] in rows


def test_a_table_on_the_long_schedule_does_not_pass_for_the_default(base):
    ensure_table(studies.with_settings(base, schedule="long", models=("gm_p",)))
    with pytest.raises(StoreError, match="had the long schedule"):
        stored_results("sample")
