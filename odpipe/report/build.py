"""The report: `report/index.html`, its figures as PNG, and the benchmark table as LaTeX."""

import base64
from functools import partial
from pathlib import Path
from typing import Any

from odpipe.benchmark.cross_training import FOLDER as CROSS_TRAINING
from odpipe.benchmark.selection import Selection
from odpipe.benchmark.table import ensure_table
from odpipe.maps.style import Chart, house_style, save
from odpipe.maps.templating import TEMPLATES, render
from odpipe.report.results import RULES, Results
from odpipe.report.sections import Item, sections
from odpipe.storage.files import file_digest
from odpipe.storage.outputs import Output, Receipt

FOLDER = "report"
_TEMPLATE = Path(__file__).parent / "templates" / "report.html"


def ensure_report(selection: Selection) -> Receipt:
    """Bring the table up to date, then the report. Its details hold the `headline`."""
    root = selection.root
    inputs: dict[str, str | None] = {"benchmark": ensure_table(selection).version}
    for state in selection.dataset.states:
        inputs |= {table.name: table.version() for table in selection.dataset.outputs(state)}
    for path in [
        _TEMPLATE,
        TEMPLATES / "base.html",
        *root.glob(f"{CROSS_TRAINING}/*.csv"),
        *root.glob("transfer/*.csv"),
    ]:
        inputs[f"{path.parent.name}/{path.name}"] = file_digest(path)
    return Output(root, FOLDER, (__name__,), inputs).ensure(partial(_write, Results(selection)))


def page_path(root: Path) -> Path:
    return root / FOLDER / "index.html"


def _write(results: Results, staging: Path) -> dict[str, Any]:
    folder, synthetic = staging / FOLDER, results.selection.settings.synthetic
    (folder / "figures").mkdir(parents=True)
    with house_style():
        content = {
            title: [_block(item, folder, synthetic=synthetic) for item in items]
            for title, items in sections(results)
        }
    page = render(_TEMPLATE, results=results, content=content, synthetic=synthetic)
    page_path(staging).write_text(page, encoding="utf-8")
    tables = [results.score_table(diagonal=diagonal).latex() for diagonal in RULES]
    (folder / "table.tex").write_text(
        "\n".join(["% Needs booktabs and graphicx.", *tables]), encoding="utf-8"
    )
    return {"headline": results.headline}


def _block(item: Item, folder: Path, *, synthetic: bool) -> dict[str, Any]:
    if not isinstance(item, Chart):
        return {"text": item} if isinstance(item, str) else {"table": item}
    path = folder / "figures" / f"{item.name}.png"
    save(item.figure, path, synthetic=synthetic)
    return {"png": base64.b64encode(path.read_bytes()).decode(), "name": path.name, "caption": item.caption}
