"""The report: `report/index.html`, its figures as PNG, and the benchmark table as LaTeX."""

import base64
from functools import partial
from pathlib import Path
from typing import Any

from odpipe.benchmark.cross_training import FOLDER as CROSS_TRAINING
from odpipe.benchmark.selection import Selection
from odpipe.benchmark.table import ensure_table, table_output
from odpipe.maps.style import house_style, save
from odpipe.maps.templating import TEMPLATES, render
from odpipe.models import registry
from odpipe.report.glossary import Glossary
from odpipe.report.results import RULES, Results
from odpipe.report.sections import Item, sections
from odpipe.report.tables import Table
from odpipe.storage.files import file_digest
from odpipe.storage.outputs import Output, Receipt, versions_of

FOLDER = "report"
_TEMPLATE = Path(__file__).parent / "templates" / "report.html"
_MEDIA_TYPES = {".csv": "text/csv", ".png": "image/png", ".tex": "application/x-tex"}


def report_output(selection: Selection) -> Output:
    """The report as an output. It is stale once any table that it shows, or its template, has changed."""
    root, inputs = selection.root, versions_of([table_output(selection)])
    for state in selection.dataset.states:
        inputs |= versions_of(selection.dataset.outputs(state))
    tables = [*root.glob(f"{CROSS_TRAINING}/*.csv"), *root.glob("transfer/*.csv")]
    for path in [_TEMPLATE, TEMPLATES / "base.html", *tables]:
        inputs[f"{path.parent.name}/{path.name}"] = file_digest(path)
    # The template may call any part of the results, and the county maps show what the models predict.
    models = (registry.find(model).point.module for model in selection.models)
    return Output(root, selection.folder(FOLDER), (f"{__name__}._write", Results.__module__, *models), inputs)


def ensure_report(selection: Selection) -> Receipt:
    """Bring the table of `selection` up to date, then the report. Its details hold the `headline`."""
    ensure_table(selection)
    return report_output(selection).ensure(partial(_write, Results(selection)))


def _write(results: Results, staging: Path) -> dict[str, Any]:
    folder, synthetic = staging / results.selection.folder(FOLDER), results.selection.settings.synthetic
    (folder / "figures").mkdir(parents=True)
    with house_style():
        content = {
            title: [_block(item, folder, synthetic=synthetic) for item in items]
            for title, items in sections(results)
        }
    tables = [results.score_table(diagonal=diagonal).latex() for diagonal in RULES]
    (folder / "table.tex").write_text(
        "\n".join(["% Needs booktabs and graphicx.", *tables]), encoding="utf-8"
    )
    downloads = {
        "Test scores": _embedded(results.folder / "table.csv"),
        "Validation scores": _embedded(results.folder / "validation.csv"),
        "Leaderboard as LaTeX": _embedded(folder / "table.tex"),
    }
    page = render(_TEMPLATE, results=results, content=content, downloads=downloads, synthetic=synthetic)
    (folder / "index.html").write_text(page, encoding="utf-8")
    return {"headline": results.headline}


def _block(item: Item, folder: Path, *, synthetic: bool) -> dict[str, Any]:
    """An item as the template takes it. A chart is also saved under `folder`."""
    if isinstance(item, str):
        return {"text": item}
    if isinstance(item, Glossary):
        return {"glossary": item}
    if isinstance(item, Table):
        return {"table": item}
    path = folder / "figures" / f"{item.name}.png"
    save(item.figure, path, synthetic=synthetic)
    return {"picture": _embedded(path), "caption": item.caption}


def _embedded(path: Path) -> dict[str, str]:
    """A file's name, and its content as a data URL, so that the page can be sent on its own."""
    content = base64.b64encode(path.read_bytes()).decode()
    return {"name": path.name, "url": f"data:{_MEDIA_TYPES[path.suffix]};base64,{content}"}
