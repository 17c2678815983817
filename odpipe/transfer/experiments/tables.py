"""The paper's tables. Each set is kept under `transfer/runs/`, and the latest is copied to `transfer/`."""

import textwrap
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from odpipe.benchmark.summary import markdown_rows
from odpipe.storage.outputs import Output, Receipt
from odpipe.transfer.experiments.graph_tables import ensure_graphs, graphs_output
from odpipe.transfer.experiments.jobs import ensure_job, job_output, read_job
from odpipe.transfer.experiments.study import Study
from odpipe.transfer.experiments.trials import ABLATIONS, CELLS, FLOW_METRICS, MODELS, SWEEPS, TABLES

_RECONSTRUCTION_METRICS = ("mse", "log_likelihood")
_KEYS = ["scenario", "model", "cells"]
_CURVE_KEYS = ["scenario", "experiment", "value", "model", "cells"]
_COLUMNS = {
    "flows": [*_CURVE_KEYS, *FLOW_METRICS, "known_flows", "status"],
    "reconstruction": ["scenario", "model", *_RECONSTRUCTION_METRICS],
    "feature_spread": ["scenario", "model", "feature", "std"],
    "reconstruction_curves": ["scenario", "model", "step", "split", *_RECONSTRUCTION_METRICS],
}


def tables_output(study: Study) -> Output:
    """All tables. The receipt's details hold their `markdown`, and the `run` folder that keeps them."""
    jobs = {str(job): job_output(study, job).version() for job in study.jobs}
    return Output(
        study.root,
        "transfer/table",
        code=(f"{__name__}._write",),
        inputs=jobs | {"graphs": graphs_output(study).version()},
        settings={
            "scenarios": {
                name: [*one.counties, study.obstacle(one)] for name, one in study.scenarios.items()
            },
            "mask": vars(study.mask(0)),
            "experiments": study.experiments,
        },
    )


def ensure_tables(study: Study) -> Receipt:
    """Run the jobs that are outdated, and write the tables unless they are up to date."""
    graphs = ensure_graphs(study)
    for job in study.jobs:
        ensure_job(study, job)
    return tables_output(study).ensure_kept("transfer", partial(_write, study, graphs.details["overlap"]))


def summarise(scores: pd.DataFrame, keys: list[str], metrics: Sequence[str]) -> pd.DataFrame:
    """Means and standard deviations over the masks."""
    groups = scores.astype(dict.fromkeys(metrics, float)).groupby(keys, sort=False)[list(metrics)]
    parts = [groups.mean(), groups.std().add_suffix("_std"), groups.size().rename("masks")]
    return pd.concat(parts, axis=1).reset_index()


def with_spreads(table: pd.DataFrame, keys: Sequence[str], metrics: Sequence[str]) -> str:
    """Markdown, with each metric as mean ± deviation."""

    def cell(row: dict[str, Any], metric: str) -> str:
        return " ± ".join(f"{value:.3f}" for value in (row[metric], row[f"{metric}_std"]) if pd.notna(value))

    records = table.to_dict("records")
    rows = ([*(row[key] for key in keys), *(cell(row, metric) for metric in metrics)] for row in records)
    return markdown_rows([*keys, *metrics], rows)


def _write(study: Study, overlap: list[dict[str, Any]], name: str, staging: Path) -> dict[str, Any]:
    tables = _tables(study)
    sections = {
        "Flows": with_spreads(tables["table"].query("status == 'ok'"), _KEYS, FLOW_METRICS),
        "Reconstruction": with_spreads(tables["reconstruction"], _KEYS[:2], _RECONSTRUCTION_METRICS),
        "Ablations": with_spreads(tables["ablations"], _KEYS, FLOW_METRICS),
    }
    if "curves" in tables:
        sections["Curves"] = with_spreads(tables["curves"], _CURVE_KEYS, FLOW_METRICS)
    if overlap:
        rows = pd.DataFrame(overlap).round(3).to_numpy().tolist()
        sections["Overlap of the graphs"] = markdown_rows(list(overlap[0]), rows)
    markdown = "\n\n".join(
        [_caption(study, tables["table"]), *(f"## {title}\n\n{text}" for title, text in sections.items())]
    )

    folder = staging / name
    folder.mkdir(parents=True)
    for file, table in tables.items():
        table.assign(**study.labels).to_csv(folder / f"{file}.csv", index=False)
    (folder / "table.md").write_text(f"{markdown}\n", encoding="utf-8")
    return {"markdown": markdown}


def _tables(study: Study) -> dict[str, pd.DataFrame]:
    names = list(study.scenarios)
    scores = [read_job(study, job) for job in sorted(study.jobs, key=lambda job: names.index(job.scenario))]
    tables = {
        kind: pd.DataFrame([row for job in scores for row in job[kind]], columns=columns, dtype=object)
        for kind, columns in _COLUMNS.items()
    }
    flows = tables.pop("flows")
    main = summarise(flows[flows["experiment"] == TABLES], [*_KEYS, "known_flows", "status"], FLOW_METRICS)
    main = main.assign(
        known_flows=main.pop("known_flows"),
        known_from=study.settings.known_from,
        hidden_features=study.settings.hidden_features,
        status=main.pop("status"),
    )
    not_run = [
        {"scenario": name, "model": model, "cells": cells, "status": f"not run: {why}"}
        for name, scenario in study.scenarios.items()
        if (why := study.obstacle(scenario))
        for model in MODELS
        for cells in CELLS
    ]
    table = pd.DataFrame([*_rows_of(main, MODELS).to_dict("records"), *not_run], columns=main.columns)
    tables |= {
        "table": table.astype(dict.fromkeys(("masks", "known_flows", "hidden_features"), "Int64")),
        "reconstruction": summarise(tables["reconstruction"], _KEYS[:2], _RECONSTRUCTION_METRICS),
        "ablations": _rows_of(main, ABLATIONS),
    }
    if SWEEPS.keys() & study.experiments:
        curves = flows[(flows["experiment"] != TABLES) & (flows["status"] == "ok")]
        tables["curves"] = summarise(
            curves.assign(value=curves["value"].map("{:g}".format)), _CURVE_KEYS, FLOW_METRICS
        )
    return tables


def _rows_of(table: pd.DataFrame, models: Sequence[str]) -> pd.DataFrame:
    """The rows of `models`, by scenario, then by cells, then in their order."""
    orders = {"scenario": list(table["scenario"].unique()), "cells": CELLS, "model": models}
    chosen = table[table["model"].isin(models)]
    return chosen.sort_values(list(orders), key=lambda column: column.map(orders[column.name].index))


def _not_run(scenario: str, status: str, models: list[str]) -> str:
    """A sentence that blames the scenario only if none of its models ran."""
    if len(models) == len(MODELS):
        return f"**{scenario} was {status}.**"
    return f"**{' and '.join(models)} in {scenario} {'was' if len(models) == 1 else 'were'} {status}.**"


def _caption(study: Study, table: pd.DataFrame) -> str:
    settings = study.settings
    not_run = table[table["status"] != "ok"].groupby(["scenario", "status"], sort=False)["model"].unique()
    sentences = [
        f"Hidden features: {settings.hidden_features}.",
        f"Known flows: {settings.known_flows:,}, from {settings.known_from} pairs (at most half of them).",
        f"Scores are on the pairs that were not given: mean ± deviation over masks ({settings.masks}).",
        *(_not_run(name, status, list(models)) for (name, status), models in not_run.items()),
    ]
    if settings.synthetic:
        sentences.insert(0, "**SYNTHETIC DATA, short training: these scores say nothing about real places.**")
    return f"# Transfer on {study.root.name}\n\n{textwrap.fill(' '.join(sentences), 110)}"
