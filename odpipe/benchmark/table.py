"""The benchmark table. Each one is kept under `benchmark/runs/`, and the latest is copied to `benchmark/`."""

import textwrap
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from odpipe.benchmark.fits import fit_output
from odpipe.benchmark.scores import ensure_scores, read_scores, scores_output
from odpipe.benchmark.selection import Selection
from odpipe.benchmark.summary import PAPER, summarise, table_markdown
from odpipe.models import registry
from odpipe.storage.outputs import Output, Receipt, read_receipt
from odpipe.storage.store import with_provenance
from odpipe.tables.split import PARTS


def table_output(selection: Selection) -> Output:
    """The latest table: `benchmark/table.csv`, `table.md` and `scores.parquet`."""
    return Output(
        selection.root,
        "benchmark",
        code=(f"{__name__}._write",),
        inputs={str(fit): scores_output(selection, fit).version() for fit in selection.fits},
        settings=_scope(selection),
    )


def latest_selection(selection: Selection) -> Selection:
    """The states, models, seeds and options of the table in `benchmark/`; `selection` if there is none."""
    receipt = read_receipt(selection.root, "benchmark")
    scope = receipt.recipe["settings"] if receipt else {}
    if scope == _scope(selection) or not (scope and set(scope["models"]) <= registry.entries().keys()):
        return selection
    chosen = {"states": tuple(scope["states"]), "models": tuple(scope["models"]), "seeds": scope["seeds"]}
    # Named areas take no part, and may lie in other states.
    chosen |= {"model_options": scope["options"], "areas": {}}
    return Selection(selection.settings.model_copy(update=chosen))


def ensure_table(selection: Selection) -> Receipt:
    """Its details hold the `markdown`, the CPC by model, and the `run` folder that keeps this table."""
    for fit in selection.fits:
        ensure_scores(selection, fit)
    return table_output(selection).ensure_kept("benchmark", partial(_write, selection))


def _scope(selection: Selection) -> dict[str, Any]:
    return {
        "dataset": selection.root.name,
        "synthetic": selection.settings.synthetic,
        "states": [state.postal for state in selection.dataset.states],
        "models": selection.models,
        "seeds": selection.settings.seeds,
        "options": {
            model: selection.options(model) for model in selection.models if selection.options(model)
        },
    }


def _write(selection: Selection, name: str, staging: Path) -> dict[str, Any]:
    scope = _scope(selection)
    scores = pa.concat_tables(read_scores(selection, fit) for fit in selection.fits)
    table = summarise(scores.to_pandas()).assign(train_areas=len(selection.ids("train")))
    table = table.join(_seconds(selection), on="model")
    if selection.settings.dataset == "published":
        keys = zip(table["model"], table["diagonal"], strict=True)
        table[["paper_cpc", "paper_rmse"]] = [PAPER.get(key, (float("nan"),) * 2) for key in keys]
    markdown = f"{_caption(selection)}\n\n{table_markdown(table)}"

    folder = staging / name
    folder.mkdir(parents=True)
    sources = {"test_areas": selection.digest("test"), "fitted_on": selection.digest("train", "validation")}
    pq.write_table(with_provenance(scores, scope | {"sources": sources}), folder / "scores.parquet")
    (folder / "table.md").write_text(markdown, encoding="utf-8")
    table.assign(
        diagonal=table["diagonal"].map({True: "true", False: "false"}),
        dataset=scope["dataset"],
        synthetic=str(scope["synthetic"]).lower(),
        states=" ".join(scope["states"]),
    ).to_csv(folder / "table.csv", index=False)
    return {"markdown": markdown, "cpc": table[table["diagonal"]].set_index("model")["cpc"].to_dict()}


def _seconds(selection: Selection) -> pd.DataFrame:
    rows = [
        {"model": fit.model, column: output(selection, fit).details()["seconds"]}
        for fit in selection.fits
        for column, output in (("fit_seconds", fit_output), ("predict_seconds", scores_output))
    ]
    return pd.DataFrame(rows).groupby("model").mean()


def _caption(selection: Selection) -> str:
    scope = _scope(selection)
    counts = ", ".join(f"{len(selection.ids(part)):,} {part}" for part in PARTS)
    _, areas = selection.settings.area_nouns
    where = (
        f"Tested: {', '.join(selection.ids('test'))}"
        if areas == "places"
        else f"States: {' '.join(scope['states'])}"
    )
    sentences = [
        f"{areas.capitalize()}: {counts}. Seeds: {scope['seeds']}. {where}.",
        f"Scores are means over the test {areas}; the interval is a bootstrap over them.",
    ]
    if scope["options"]:
        sentences.append(f"Options: `{scope['options']}`.")
    if scope["synthetic"]:
        sentences.insert(0, "**SYNTHETIC DATA, short training: these scores say nothing about real places.**")
    if selection.settings.dataset == "published":
        sentences.append("The paper's CPC is the authors' own figure, from a random split of their own.")
    return f"# Benchmark on {scope['dataset']}\n\n{textwrap.fill(' '.join(sentences), 110)}"
