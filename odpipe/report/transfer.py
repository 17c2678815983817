"""The transfer experiments' tables and curves, as far as they are built under `transfer/`."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

import pandas as pd

from odpipe.maps.style import INK
from odpipe.report.causal_graph import graph_charts, search_charts
from odpipe.report.charts import Chart, panels
from odpipe.report.results import MODEL
from odpipe.report.tables import Column, Table, tabulate


class _Metric(NamedTuple):
    """`spec` is the format specification of the value and of its standard deviation."""

    title: str
    key: str
    spec: str
    best: Literal["max", "min"]


_CELLS = {"all": "all cells", "nonzero": "non-zero cells"}
_FLOW_METRICS = (
    _Metric("RMSE", "rmse", ".2f", "min"),
    _Metric("SMAPE", "smape", ".3f", "min"),
    _Metric("CPC", "cpc", ".3f", "max"),
)
_FEATURE_METRICS = (
    _Metric("MSE", "mse", ".3f", "min"),
    _Metric("Log-likelihood", "log_likelihood", ".3f", "max"),
)
_AMOUNTS = {"hidden_features": "Hidden features", "known_flows": "Known flows"}
_SETTINGS = {
    "latent_size": "Latent size",
    "beta": "Auxiliary weight β",
    "layers": "GAT layers",
    "width": "GAT width",
}
_NAME_COLUMNS = ("scenario", "model", "city", "first", "second")
_MARKERS = "osD^vP<>"


def transfer_items(root: Path) -> Iterator[str | Table | Chart]:
    """The report's sentences, tables and charts for each CSV file in `root/transfer`."""
    presenters: dict[str, Callable[[pd.DataFrame], Iterable[str | Table | Chart]]] = {
        "table": lambda frame: _flow_tables(frame, "Flows (the paper's Table 1)"),
        "reconstruction": _reconstruction_tables,
        "ablations": lambda frame: _flow_tables(frame, "Ablations (the paper's Table 3)"),
        "causal_graph": graph_charts,
        "graph_overlap": _overlap_tables,
        "causal_search": search_charts,
        "feature_spread": _spread_charts,
        "reconstruction_curves": _training_charts,
        "curves": _sweep_charts,
    }
    built = [path for name in presenters if (path := root / "transfer" / f"{name}.csv").exists()]
    yield (
        "CE-OFP uses one city to predict the flows of another, which lacks some features and most flows. "
        "In this section, the paper is the one that proposes CE-OFP."
    )
    if not built:
        yield "Not built. Run: dagster asset materialize --select transfer_table"
    for path in built:
        frame = pd.read_csv(path, dtype=dict.fromkeys(_NAME_COLUMNS, "str"))
        if len(frame):
            yield from presenters[path.stem](frame)


def _with_spread(frame: pd.DataFrame, metric: _Metric, key: str, title: str) -> Column:
    """The column `key`, with its standard deviation over masks if there are several."""
    spread = f" ± {{{key}_std:{metric.spec}}}" if frame[f"{key}_std"].notna().any() else ""
    return Column(title, key, f"{{{key}:{metric.spec}}}{spread}", metric.best)


def _flow_tables(frame: pd.DataFrame, title: str) -> Iterator[str | Table]:
    for scenario, rows in frame.groupby("scenario", sort=False):
        ran = rows["status"] == "ok"
        for status, models in rows[~ran].groupby("status", sort=False)["model"].unique().items():
            if ran.any():
                yield f"In the scenario {scenario}, these models were {status} ({', '.join(models)})."
            else:
                yield f"The scenario {scenario} was {status}."
        rows = rows[ran]
        if not len(rows):
            continue
        wide = pd.concat(
            [half.set_index("model").add_prefix(f"{cells}_") for cells, half in rows.groupby("cells")], axis=1
        )
        columns = [
            _with_spread(wide, metric, f"{cells}_{metric.key}", f"{metric.title}, {name}")
            for cells, name in _CELLS.items()
            for metric in _FLOW_METRICS
        ]
        first = rows.iloc[0]
        caption = (
            f"{first['hidden_features']:.0f} hidden features and {first['known_flows']:,.0f} known flows, "
            f"drawn from {_CELLS[first['known_from']]}. {_over_masks(rows)}"
        )
        yield tabulate(wide.reset_index(), [MODEL, *columns], f"{title}, {scenario}", caption)


def _over_masks(rows: pd.DataFrame) -> str:
    masks = rows["masks"].iloc[0]
    return "One mask." if masks == 1 else f"Mean ± standard deviation over {masks:.0f} masks."


def _reconstruction_tables(frame: pd.DataFrame) -> Iterator[Table]:
    for scenario, rows in frame.groupby("scenario", sort=False):
        columns = [_with_spread(rows, metric, metric.key, metric.title) for metric in _FEATURE_METRICS]
        title = f"Reconstruction of the hidden features (the paper's Table 2), {scenario}"
        yield tabulate(rows, [MODEL, *columns], title, _over_masks(rows))


def _overlap_tables(frame: pd.DataFrame) -> Iterator[Table]:
    columns = [
        Column("City", "first", "{first}"),
        Column("Other city", "second", "{second}"),
        Column("Shared edges", "shared_edges", "{shared_edges:,}"),
        Column("Overlap", "overlap", "{overlap:.0%}"),
        Column("By chance", "chance", "{chance:.0%}"),
    ]
    yield tabulate(frame, columns, "Overlap of causal graphs", "The F1 of their edges, without direction.")


def _spread_charts(frame: pd.DataFrame) -> Iterator[Chart]:
    for scenario, rows in frame.groupby("scenario", sort=False):
        spreads = rows.pivot_table(index="feature", columns="model", values="std", sort=False)
        spreads = spreads.sort_values("true", ascending=False).set_axis(range(1, len(spreads) + 1))
        figure, (axes,) = panels(1, 1, 3.4)
        axes.plot(spreads.pop("true"), color=INK, linewidth=2, label="true")
        for (model, values), marker in zip(spreads.items(), _MARKERS, strict=False):
            axes.plot(values, marker=marker, markersize=3.5, linewidth=0.8, label=model)
        axes.set(xlabel="Hidden features, by falling true spread", ylabel="Standard deviation over zones")
        figure.legend(loc="outside right upper")
        caption = f"Spread of true and reconstructed features, {scenario} (the paper's Figure 6)."
        yield Chart(f"transfer_spread_{scenario}", figure, caption)


def _training_charts(frame: pd.DataFrame) -> Iterator[Chart]:
    for scenario, rows in frame.groupby("scenario", sort=False):
        figure, both = panels(1, 2, 3.4)
        for axes, metric in zip(both, _FEATURE_METRICS, strict=True):
            for number, (model, own) in enumerate(rows.groupby("model", sort=False)):
                for split, curve in own.groupby("split", sort=False):
                    style = {"color": f"C{number}", "linestyle": "--" if split == "test" else "-"}
                    axes.plot(curve["step"], curve[metric.key], label=f"{model}, {split}", **style)
            axes.set(xlabel="Training step", title=metric.title)
            axes.grid()
        figure.legend(*both[0].get_legend_handles_labels(), loc="outside right upper")
        caption = (
            f"Reconstruction during training, {scenario} (the paper's Figure 9). Validation is in the source "
            "city, and test in the target."
        )
        yield Chart(f"transfer_training_{scenario}", figure, caption)


def _sweep_charts(frame: pd.DataFrame) -> Iterator[Chart]:
    kinds = (
        ("data", _AMOUNTS, "what is hidden and known", 10),
        ("settings", _SETTINGS, "hyper-parameters", 7),
    )
    for scenario, rows in frame[frame["cells"] == "nonzero"].groupby("scenario", sort=False):
        for name, labels, subject, number in kinds:
            if ran := [experiment for experiment in labels if experiment in set(rows["experiment"])]:
                figure, row = panels(1, len(ran), 3.2)
                for axes, experiment in zip(row, ran, strict=True):
                    _draw_sweep(axes, rows[rows["experiment"] == experiment], list(rows["model"].unique()))
                    axes.set_xlabel(labels[experiment])
                row[0].set_ylabel("RMSE, non-zero cells")
                caption = (
                    f"Error against {subject}, {scenario} (the paper's Figure {number}). Bars are standard "
                    "deviations over masks."
                )
                yield Chart(f"transfer_{name}_{scenario}", figure, caption)


def _draw_sweep(axes: Any, rows: pd.DataFrame, models: list[str]) -> None:
    """Values are evenly spaced, because they grow by factors and may start at 0."""
    values = pd.Index(sorted(rows["value"].unique()))
    for model, curve in rows.sort_values("value").groupby("model"):
        number = models.index(model)
        marker = _MARKERS[number % len(_MARKERS)]
        style = {"color": f"C{number}", "marker": marker, "markersize": 4, "capsize": 2, "label": model}
        axes.errorbar(values.get_indexer(curve["value"]), curve["rmse"], curve["rmse_std"], **style)
    axes.set_xticks(range(len(values)), [f"{value:,g}" for value in values])
    axes.grid(axis="y")
    axes.legend()
