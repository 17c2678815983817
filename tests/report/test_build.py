import base64
import re
import shutil

import pytest
from PIL import Image

from odpipe.benchmark.cross_training import ensure_cross_training
from odpipe.benchmark.selection import Selection
from odpipe.maps.style import SYNTHETIC
from odpipe.models import registry
from odpipe.report.build import ensure_report
from odpipe.report.glossary import spelled_out
from odpipe.report.results import Results
from odpipe.settings import load_settings
from odpipe.storage.outputs import read_receipt
from tests.tables.raw_states import write_state

FIGURES = {
    "leaderboard",
    "paired_differences",
    "accuracy_against_cost",
    "dataset_statistics",
    "flow_distributions",
    "structures",
    "scores_by_size",
    "scores_by_structure",
    "true_and_generated",
    "coverage",
    "cpc_by_county",
}


def test_the_page_embeds_exactly_its_figures(report):
    page = (report / "index.html").read_text(encoding="utf-8")
    files = {path.stem: path.read_bytes() for path in report.glob("figures/*.png")}
    assert set(files) == FIGURES
    assert {base64.b64decode(png) for png in re.findall('src="data:image/png;base64,(.*?)"', page)} == set(
        files.values()
    )
    linked = re.findall(r'(?:src|href)="(?!data:|#)(.*?)"', page)
    assert sorted(linked) == sorted(f"figures/{name}.png" for name in FIGURES)


def test_the_page_spells_out_its_models_and_metrics(sample, report):
    page = (report / "index.html").read_text(encoding="utf-8")
    terms = {term.split()[0] for term in re.findall("<dt>(.*?)</dt>", page)}
    assert terms >= {*sample.models, "CPC", "RMSE", "NRMSE", "JSD"}
    assert not terms & {"wedan", "ce_ofp"}
    headline = ensure_report(sample).details["headline"]
    assert re.search(r"\) leads with a common part of commuters \(CPC\) .* significant \(95%", headline)


def test_every_built_in_model_is_spelled_out():
    own = [name for name, entry in registry.entries().items() if entry.point.module.startswith("odpipe.")]
    assert [name for name in own if spelled_out(name) == name] == []
    assert spelled_out("someone_elses") == "someone_elses"


def test_synthetic_data_is_labelled_everywhere(report):
    assert SYNTHETIC in (report / "index.html").read_text(encoding="utf-8")
    assert (report / "table.tex").read_text(encoding="utf-8").count(SYNTHETIC) == 2
    assert {Image.open(path).info["Warning"] for path in report.glob("figures/*")} == {SYNTHETIC}


def test_the_latex_tables_rank_the_stored_scores(sample, report):
    table, latex = Results(sample).table, (report / "table.tex").read_text(encoding="utf-8")
    ranked = table.sort_values(["diagonal", "cpc"], ascending=False)
    found = re.findall(r"^([a-z\\_]+) & (?:\\textbf\{)?([\d.]+)", latex, flags=re.MULTILINE)
    assert found == [(row.model.replace("_", r"\_"), f"{row.cpc:.3f}") for row in ranked.itertuples()]


def test_what_is_not_built_says_how_to_build_it(report):
    page = (report / "index.html").read_text(encoding="utf-8")
    assert "--select cross_training" in page
    assert "--select transfer_table" in page


def test_a_fresh_report_is_left_alone(sample, report):
    before = read_receipt(sample.root, "report").finished
    assert ensure_report(sample).finished == before


@pytest.mark.slow
def test_one_model_and_one_seed_with_cross_training_added_later(sample, report, tmp_path):
    data = shutil.copytree(sample.settings.data, tmp_path / "copy")
    alone = Selection(sample.settings.model_copy(update={"data": data, "models": ("gm_p",), "seeds": 1}))
    assert "gm_p (gravity, power decay) has a common part" in ensure_report(alone).details["headline"]
    ensure_cross_training(alone, "gm_p")
    (alone.root / "transfer").mkdir()
    (alone.root / "transfer" / "table.csv").write_text("scenario,model\n")
    ensure_report(alone)
    figures = {path.stem for path in alone.root.glob("report/figures/*")}
    assert figures == FIGURES - {"paired_differences"} | {"cross_training_gm_p"}
    page = (alone.root / "report" / "index.html").read_text(encoding="utf-8")
    assert "no test county is large" in page
    assert "<dt>ce_ofp</dt>" in page


@pytest.mark.slow
def test_a_census_report_counts_a_state_without_flows_as_not_covered(tmp_path):
    write_state(tmp_path / "mirror", "VT", counties=14, size=4)
    write_state(tmp_path / "mirror", "AK", counties=2, size=4, lodes=False)
    selection = Selection(load_settings(mirror=str(tmp_path / "mirror"), states="VT,AK", models="gm_p,gm_e"))
    selection.prepare(selection.dataset.states)
    ensure_report(selection)
    page = (selection.root / "report" / "index.html").read_text(encoding="utf-8")
    assert "14 of the selected states&#39; 16 counties take part" in page
    assert SYNTHETIC not in page
    assert "Beside the paper" not in page
