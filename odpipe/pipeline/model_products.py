"""The products that train models: the benchmark, its report, and the transfer experiments.

They import the report's figures only where they draw them, because most steps need no matplotlib.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from odpipe.benchmark import cross_training
from odpipe.benchmark.fits import fit_output
from odpipe.benchmark.scores import ensure_scores, fit_and_scores, scores_output
from odpipe.benchmark.selection import Fit, Selection
from odpipe.benchmark.summary import markdown_rows
from odpipe.benchmark.table import ensure_table, latest_selection, table_output
from odpipe.pipeline.product import Markdown, Product, Status
from odpipe.states import State
from odpipe.storage.fit_files import read_fit
from odpipe.storage.outputs import Output, freshness_of
from odpipe.tables.split import PARTS
from odpipe.transfer.experiments.graph_tables import ensure_graphs, graphs_output
from odpipe.transfer.experiments.jobs import job_output
from odpipe.transfer.experiments.study import Study
from odpipe.transfer.experiments.tables import ensure_tables, tables_output


class TrainedModel(Product):
    """One model's fits, for every seed and track, and their scores."""

    @property
    def path(self) -> Path:
        return self.selection.root / self.selection.folder("fits") / self.partition

    @property
    def fits(self) -> Sequence[Fit]:
        return self.selection.fits_in_all_tracks(self.partition)

    def outputs(self) -> list[Output]:
        return fit_and_scores(self.selection, self.fits)

    def inputs_fresh(self) -> bool:
        return self.selection.prepared

    def build(self) -> None:
        for fit in self.fits:
            ensure_scores(self.selection, fit)

    def facts(self) -> dict[str, Any]:
        descriptions = {
            fit.seed: read_fit(self.selection.root / fit_output(self.selection, fit).name)[0]
            for fit in self.selection.fits_of(self.partition)
        }
        histories = {seed: description["history"] for seed, description in descriptions.items()}
        facts = {name: descriptions[0][name] for name in ("config", "libraries")} | _counts(self.selection)
        facts["fits"] = self._fits_table()
        if any(histories.values()):
            from odpipe.report.loss_curves import loss_curves_url

            facts["loss_curves"] = Markdown(f"![Loss curves]({loss_curves_url(histories)})")
        return facts

    def announcement(self) -> str:
        return f"{self.partition}, on the validation part:\n\n{self._fits_table()}"

    def _fits_table(self) -> Markdown:
        rows = []
        for fit in self.selection.fits_of(self.partition):
            fitted, scored = fit_output(self.selection, fit), scores_output(self.selection, fit, "validation")
            folder, cost = fitted.root / fitted.name, fitted.details()
            cpc, seconds = f"{scored.details()['cpc']:.3f}", f"{cost['seconds']:.0f}"
            rows.append([fit.seed, cpc, seconds, cost["device"], f"`{folder}`"])
        return Markdown(markdown_rows(["Seed", "Validation CPC", "Fit seconds", "Device", "Folder"], rows))


class CrossTraining(TrainedModel):
    """One model's scores when it is trained on one kind of county and tested on another."""

    @property
    def fits(self) -> Sequence[Fit]:
        return self.selection.fits_of(self.partition)

    @property
    def path(self) -> Path:
        return cross_training.table_path(self.selection.root, self.partition)

    def outputs(self) -> list[Output]:
        return cross_training.cross_training_outputs(self.selection, self.partition)

    def build(self) -> None:
        cross_training.ensure_cross_training(self.selection, self.partition)

    def facts(self) -> dict[str, Any]:
        from odpipe.report.group_charts import cross_table

        table = cross_table(cross_training.read_cross_training(self.selection, self.partition))
        return {"table": Markdown(table.markdown()), "path": self.path}

    def announcement(self) -> str:
        return f"{self.facts()['table']}\n\nThe table is {self.path}"


class BenchmarkTable(Product):
    """The latest benchmark table.

    It is built for the selection. Its status is that for the states, models and seeds that it was built with,
    so a table does not turn stale merely because the settings now choose others.
    """

    @property
    def path(self) -> Path:
        return self.selection.root / self.selection.folder("benchmark") / "table.csv"

    @property
    def fits(self) -> Sequence[Fit]:
        return self.selection.fits

    def outputs(self) -> list[Output]:
        return [table_output(self.selection)]

    def inputs_fresh(self) -> bool:
        return self.selection.prepared and freshness_of(fit_and_scores(self.selection, self.fits)) == "built"

    def status(self) -> Status:
        return Product.status(replace(self, selection=latest_selection(self.selection)))

    def build(self) -> None:
        ensure_table(self.selection)

    def facts(self) -> dict[str, Any]:
        details = self.details()
        return {
            "table": Markdown(details["markdown"]),
            "path": self.path,
            "kept_in": self.selection.root / details["run"],
            **_counts(latest_selection(self.selection)),
            **{f"cpc_{model}": cpc for model, cpc in details["cpc"].items()},
        }

    def announcement(self) -> str:
        return f"{self.details()['markdown']}\nThe table is {self.path}"


class Report(BenchmarkTable):
    """The report on the latest table. Its selection must be that table's."""

    @property
    def path(self) -> Path:
        return self.selection.root / self.selection.folder("report") / "index.html"

    def outputs(self) -> list[Output]:
        from odpipe.report.build import report_output

        return [report_output(self.selection)]

    def inputs_fresh(self) -> bool:
        return BenchmarkTable(self.selection).status().freshness == "built"

    def build(self) -> None:
        from odpipe.report.build import ensure_report

        ensure_report(self.selection)

    def facts(self) -> dict[str, Any]:
        return self.details() | {"path": self.path}

    def announcement(self) -> str:
        return f"{self.details()['headline']}\nThe report is {self.path}"


class CausalGraph(Product):
    """The graphs of the features of the transfer scenarios' source cities."""

    @cached_property
    def study(self) -> Study:
        return Study(self.selection.settings)

    @property
    def path(self) -> Path:
        return self.selection.root / "transfer" / "causal_graph.csv"

    @property
    def states(self) -> Sequence[State]:
        return self.study.states

    def outputs(self) -> list[Output]:
        return [graphs_output(self.study)]

    def inputs_fresh(self) -> bool:
        return all(map(self.selection.is_prepared, self.states))

    def build(self) -> None:
        ensure_graphs(self.study)

    def facts(self) -> dict[str, Any]:
        return {"edges": self.details()["edges"], "path": self.path}


class TransferTable(CausalGraph):
    """The scores of the transfer experiments, with the graphs and the trials behind them."""

    @property
    def path(self) -> Path:
        return self.selection.root / "transfer" / "table.csv"

    def outputs(self) -> list[Output]:
        jobs = (job_output(self.study, job) for job in self.study.jobs)
        return [*super().outputs(), *jobs, tables_output(self.study)]

    def build(self) -> None:
        ensure_tables(self.study)

    def facts(self) -> dict[str, Any]:
        details = self.details()
        kept = self.selection.root / details["run"]
        return {"tables": Markdown(details["markdown"]), "path": self.path, "kept_in": kept}

    def announcement(self) -> str:
        return f"{self.details()['markdown']}\n\nThe table is {self.path}"


def _counts(selection: Selection) -> dict[str, Any]:
    return {f"{part}_counties": len(selection.ids(part)) for part in PARTS}
