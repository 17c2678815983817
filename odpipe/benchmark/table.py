"""The benchmark table. Each one is kept under `benchmark/runs/`, and the latest is copied to `benchmark/`."""

import textwrap
from collections.abc import Iterator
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
from odpipe.storage.outputs import Output, Receipt, read_receipt, versions_of
from odpipe.storage.store import with_provenance
from odpipe.tables.split import PARTS, Part

_KEYS = ["model", "seed", "area", "diagonal"]
# What the tables had in effect whose receipts do not say.
_SCOPE_BEFORE = {"schedule": "default", "tracks": "totals"}


def table_output(selection: Selection) -> Output:
    """The latest table: `benchmark/table.csv`, `validation.csv`, `table.md` and `scores.parquet`."""
    scores = (
        scores_output(selection, fit, part) for fit in selection.fits for part in selection.scored_parts
    )
    return Output(
        selection.root,
        selection.folder("benchmark"),
        code=(f"{__name__}._write",),
        inputs=versions_of(scores),
        settings=_scope(selection),
    )


def latest_selection(selection: Selection) -> Selection:
    """The settings of the latest table under the selection's protocol; `selection` if there is none."""
    receipt = read_receipt(selection.root, selection.folder("benchmark"))
    if receipt is None:
        return selection
    scope = _SCOPE_BEFORE | receipt.recipe["settings"]
    if scope == _scope(selection) or not set(scope["models"]) <= registry.entries().keys():
        return selection
    chosen = {name: scope[name] for name in ("seeds", "schedule", "tracks")}
    chosen |= {"states": tuple(scope["states"]), "models": tuple(scope["models"])}
    # Named areas take no part, and may lie in other states.
    chosen |= {"model_options": scope["options"], "areas": {}}
    return Selection(selection.settings.model_copy(update=chosen))


def ensure_table(selection: Selection) -> Receipt:
    """Fit and score what is missing, and write the table.

    The receipt's details hold the `markdown`, the CPC by model, and the `run` folder that keeps this table.
    """
    for fit in selection.fits:
        ensure_scores(selection, fit)
    output = table_output(selection)
    return output.ensure_kept(output.name, partial(_write, selection))


def scores_of(selection: Selection, part: Part) -> pd.DataFrame:
    """A row for each model, seed, area and diagonal rule, with the CPC of the other tracks as columns."""
    by_track = {
        alone: [read_scores(selection, fit, part) for fit in selection.fits if fit.population_only == alone]
        for alone in (False, True)
    }
    scores = pd.concat(by_track[False], ignore_index=True)
    if not by_track[True]:
        return scores
    return scores.join(pd.concat(by_track[True]).set_index(_KEYS)["cpc"].rename("cpc_population"), on=_KEYS)


def setup_sentences(selection: Selection) -> Iterator[str]:
    """What a reader of the scores must be told, where the protocol or the schedule is not the default."""
    if selection.settings.protocol == "paper":
        yield "The models follow the paper's protocol."
    if selection.schedule == "long":
        yield "The learners had the long schedule."


def _table_of(selection: Selection, scores: pd.DataFrame, part: Part) -> pd.DataFrame:
    """The means of `scores_of`, with the costs and, for the published test counties, the paper's figures."""
    table = summarise(scores).assign(train_areas=len(selection.ids("train")))
    table = table.join(_seconds(selection, part), on="model")
    if selection.settings.dataset == "published":
        keys = zip(table["model"], table["diagonal"], strict=True)
        table[["paper_cpc", "paper_rmse"]] = [PAPER.get(key, (float("nan"),) * 2) for key in keys]
    return table


def _scope(selection: Selection) -> dict[str, Any]:
    settings = selection.settings
    return {
        "dataset": selection.root.name,
        "synthetic": settings.synthetic,
        "states": [state.postal for state in selection.dataset.states],
        "models": selection.models,
        "options": {
            model: selection.options(model) for model in selection.models if selection.options(model)
        },
        **{name: getattr(settings, name) for name in ("seeds", "protocol", "schedule", "tracks")},
    }


def _write(selection: Selection, name: str, staging: Path) -> dict[str, Any]:
    scope, folder = _scope(selection), staging / name
    folder.mkdir(parents=True)
    scores = scores_of(selection, "test")
    table = _table_of(selection, scores, "test")
    _write_csv(table, scope, folder / "table.csv")
    _write_csv(
        _table_of(selection, scores_of(selection, "validation"), "validation"),
        scope,
        folder / "validation.csv",
    )
    sources = {"test_areas": selection.digest("test"), "fitted_on": selection.digest("train", "validation")}
    by_area = with_provenance(
        pa.Table.from_pandas(scores, preserve_index=False), scope | {"sources": sources}
    )
    pq.write_table(by_area, folder / "scores.parquet")
    markdown = f"{_caption(selection)}\n\n{table_markdown(table)}"
    (folder / "table.md").write_text(markdown, encoding="utf-8")
    return {"markdown": markdown, "cpc": table[table["diagonal"]].set_index("model")["cpc"].to_dict()}


def _write_csv(table: pd.DataFrame, scope: dict[str, Any], path: Path) -> None:
    table.assign(
        diagonal=table["diagonal"].map({True: "true", False: "false"}),
        dataset=scope["dataset"],
        synthetic=str(scope["synthetic"]).lower(),
        states=" ".join(scope["states"]),
        protocol=scope["protocol"],
        schedule=scope["schedule"],
    ).to_csv(path, index=False)


def _seconds(selection: Selection, part: Part) -> pd.DataFrame:
    rows = [
        {
            "model": model,
            "fit_seconds": fit_output(selection, fit).details()["seconds"],
            "predict_seconds": scores_output(selection, fit, part).details()["seconds"],
        }
        for model in selection.models
        for fit in selection.fits_of(model)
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
        "With both totals, each prediction is scaled by IPF to the true row sums and column sums.",
        *setup_sentences(selection),
    ]
    if scope["options"]:
        sentences.append(f"Options: `{scope['options']}`.")
    if scope["synthetic"]:
        sentences.insert(0, "**SYNTHETIC DATA, short training: these scores say nothing about real places.**")
    if selection.settings.dataset == "published":
        sentences.append("The paper's CPC is the authors' own figure, from a random split of their own.")
    return f"# Benchmark on {scope['dataset']}\n\n{textwrap.fill(' '.join(sentences), 110)}"
