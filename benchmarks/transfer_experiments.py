"""The transfer experiments on the published dataset, with the default settings.

    python benchmarks/transfer_experiments.py

It shares its scores with the asset `transfer_table`, and runs only what is missing or stale.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from cells import number, with_deviation
from figures import print_table

from odpipe.settings import load_settings
from odpipe.transfer.experiments.evaluation import flow_scores
from odpipe.transfer.experiments.graph_tables import ensure_graphs
from odpipe.transfer.experiments.jobs import ensure_job, read_job
from odpipe.transfer.experiments.study import Study
from odpipe.transfer.experiments.trials import ABLATIONS, GRAPH_OVERLAP, MODELS, RECONSTRUCTORS, SWEEPS, Rows
from odpipe.transfer.methods.context import MethodContext

SEATTLE, DUPAGE = "nyc-seattle", "nyc-dupage"


class Column(NamedTuple):
    """A `metric` in one scenario. `cells` is None for the scores of reconstruction."""

    title: str
    scenario: str
    cells: str | None
    metric: str
    spec: str = ".3f"

    def cell(self, scores: pd.DataFrame) -> str:
        """The mean and the deviation over the masks, from the `scores` of one model."""
        chosen = scores[scores["scenario"] == self.scenario]
        values = (chosen[chosen["cells"] == self.cells] if self.cells else chosen)[self.metric].astype(float)
        return with_deviation(values.mean(), values.std(), self.spec)


FLOW_COLUMNS = [
    Column("Seattle, non-zero: RMSE", SEATTLE, "nonzero", "rmse", ".1f"),
    Column("SMAPE", SEATTLE, "nonzero", "smape"),
    Column("CPC", SEATTLE, "nonzero", "cpc"),
    Column("All cells: CPC", SEATTLE, "all", "cpc"),
    Column("DuPage, non-zero: CPC", DUPAGE, "nonzero", "cpc"),
    Column("All cells: CPC", DUPAGE, "all", "cpc"),
]
ABLATION_COLUMNS = [
    Column("Seattle, non-zero: CPC", SEATTLE, "nonzero", "cpc"),
    Column("DuPage, non-zero: CPC", DUPAGE, "nonzero", "cpc"),
]
RECONSTRUCTION_COLUMNS = [
    Column("Seattle: MSE", SEATTLE, None, "mse", ".2f"),
    Column("Log-likelihood", SEATTLE, None, "log_likelihood", ".2f"),
    Column("DuPage: MSE", DUPAGE, None, "mse", ".2f"),
    Column("Log-likelihood", DUPAGE, None, "log_likelihood", ".2f"),
]


def built_study(**settings: Any) -> Study:
    """A study whose states are built."""
    study = Study(load_settings(dataset="published", **settings))
    study.dataset.build(study.states)
    return study


def job_scores(study: Study, kind: str) -> pd.DataFrame:
    """One kind of score from all of the study's jobs, which are run if need be."""
    for job in study.jobs:
        ensure_job(study, job)
    return pd.DataFrame(row for job in study.jobs for row in read_job(study, job)[kind])


def squared_error_scores(study: Study) -> pd.DataFrame:
    """Those of `gat_target` with the paper's loss, which is no experiment of the asset."""
    config = replace(study.config, flow=replace(study.config.flow, loss="mse"))
    rows: Rows = []
    for job in study.jobs:
        scenario = study.scenarios[job.scenario]
        truth = study.cities[scenario.target]
        task = study.mask(job.seed).apply(study.source(scenario.sources), truth)
        context = MethodContext(task, config, job.seed, cache=study.cache)
        rows += [row | {"scenario": job.scenario} for row in flow_scores(context, truth, ["gat_target"])]
    return pd.DataFrame(rows)


def model_rows(scores: pd.DataFrame, models: Sequence[str], columns: Sequence[Column]) -> list[list[str]]:
    return [
        [f"`{model}`", *(column.cell(scores[scores["model"] == model]) for column in columns)]
        for model in models
    ]


def print_main_tables(study: Study) -> None:
    flows, squared = job_scores(study, "flows"), squared_error_scores(study)
    rows = model_rows(flows, MODELS, FLOW_COLUMNS)
    rows.append(["`gat_target`, squared error", *(column.cell(squared) for column in FLOW_COLUMNS)])
    print_table("flows", ["Model", *(column.title for column in FLOW_COLUMNS)], rows)
    rows = model_rows(flows, ABLATIONS, ABLATION_COLUMNS)
    print_table("ablations", ["Ablation", *(column.title for column in ABLATION_COLUMNS)], rows)
    rows = model_rows(job_scores(study, "reconstruction"), RECONSTRUCTORS, RECONSTRUCTION_COLUMNS)
    print_table("reconstruction", ["Model", *(column.title for column in RECONSTRUCTION_COLUMNS)], rows)


def print_sweeps(study: Study) -> None:
    flows = job_scores(study, "flows").query("cells == 'nonzero' and status == 'ok'")
    scores = {(row.experiment, row.model, row.value): row.cpc for row in flows.itertuples()}

    def curve(experiment: str, model: str) -> Iterator[str]:
        return (number(scores.get((experiment, model, value), np.nan)) for value in SWEEPS[experiment].values)

    for experiment, title in {"known_flows": "Known flows", "hidden_features": "Hidden features"}.items():
        sweep = SWEEPS[experiment]
        rows = ([f"`{model}`", *curve(experiment, model)] for model in sweep.methods)
        print_table(experiment, [title, *(f"{value:,}" for value in sweep.values)], rows)
    rows = (
        [f"`{name}`", ", ".join(f"{value:g}" for value in sweep.values), ", ".join(curve(name, "ce_ofp"))]
        for name, sweep in SWEEPS.items()
        if sweep.part != "mask"
    )
    print_table("settings", ["Setting", "Values", "CPC of `ce_ofp`"], rows, labels=2)


def print_overlap(study: Study) -> None:
    rows = (
        [f"`{pair['first']}`, `{pair['second']}`", f"{pair['overlap']:.2f}", f"{pair['chance']:.2f}"]
        for pair in ensure_graphs(study).details["overlap"]
    )
    print_table("overlap", ["Cities", "F1", "By chance"], rows)


def main() -> None:
    print_main_tables(built_study(scenarios=(SEATTLE, DUPAGE)))
    print_sweeps(built_study(scenarios=(SEATTLE,), masks=1, experiments=tuple(SWEEPS)))
    print_overlap(built_study(experiments=(GRAPH_OVERLAP,)))


if __name__ == "__main__":
    main()
