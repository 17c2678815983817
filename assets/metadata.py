"""What the UI shows about the published dataset, the fits and the table."""

from collections import Counter
from typing import Any

import dagster as dg

from odpipe.benchmark.fits import fit_output
from odpipe.benchmark.scores import scores_output
from odpipe.benchmark.selection import Fit, Selection
from odpipe.benchmark.split import PARTS
from odpipe.benchmark.summary import markdown_rows
from odpipe.storage.fit_files import read_fit
from odpipe.storage.outputs import Receipt
from odpipe.storage.store import Store

_PREVIEW_ROWS = 10


def published_metadata(selection: Selection) -> dict[str, Any]:
    counts: Counter[str] = Counter()
    for state in selection.dataset.states:
        for output in selection.dataset.outputs(state):
            if receipt := output.receipt():
                counts.update(receipt.details, bytes=receipt.size)
    metadata = {**counts, **_scope(selection), "path": dg.MetadataValue.path(selection.root)}
    if county := next(iter(selection.counties), None):
        flows = Store(selection.root).read("od", county).slice(0, _PREVIEW_ROWS)
        rows = [list(row.values()) for row in flows.to_pylist()]
        metadata["preview"] = dg.MetadataValue.md(markdown_rows(flows.column_names, rows))
    return metadata


def model_metadata(selection: Selection, model: str) -> dict[str, Any]:
    """The seeds of `model` that are fitted and scored so far."""
    rows, curves, config = [], [], {}
    for fit in (Fit(model, seed) for seed in range(selection.settings.seeds)):
        output = fit_output(selection, fit)
        fitted, scored = output.receipt(), scores_output(selection, fit).receipt()
        if fitted and scored:
            folder = selection.root / output.name
            cpc, seconds = f"{scored.details['cpc']:.3f}", f"{fitted.details['seconds']:.0f}"
            rows.append([fit.seed, cpc, seconds, fitted.details["device"], f"`{folder}`"])
            description, _ = read_fit(folder)
            config = description["config"]
            curves += [{"seed": fit.seed, **point} for point in description["history"]]
    header = ["Seed", "Test CPC", "Fit seconds", "Device", "Folder"]
    metadata = {
        "fits": dg.MetadataValue.md(markdown_rows(header, rows)),
        "config": dg.MetadataValue.json(config),
    }
    if curves:
        points = [[f"{v:.4f}" if isinstance(v, float) else v for v in point.values()] for point in curves]
        metadata["loss_curves"] = dg.MetadataValue.md(markdown_rows(list(curves[0]), points))
    return metadata | _scope(selection)


def table_metadata(selection: Selection, table: Receipt) -> dict[str, Any]:
    return {
        "table": dg.MetadataValue.md(table.details["markdown"]),
        "path": dg.MetadataValue.path(selection.root / "benchmark" / "table.csv"),
        "kept_in": dg.MetadataValue.path(selection.root / table.details["run"]),
        **_scope(selection),
        **{f"cpc_{model}": cpc for model, cpc in table.details["cpc"].items()},
    }


def _scope(selection: Selection) -> dict[str, Any]:
    return {
        "dataset": selection.root.name,
        "synthetic": selection.settings.synthetic,
        **{f"{part}_counties": len(selection.ids(part)) for part in PARTS},
    }
