"""From scores by area to the table's rows, and to Markdown."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
import pandas as pd

from odpipe.area import Floats
from odpipe.metrics import METRICS

_RESAMPLES = 2000
# The CPC in the other tracks: from population only, and with both totals.
TRACK_METRICS = ("cpc_population", "cpc_totals")

# Table 2 of the benchmark paper: CPC and RMSE, by model and by whether its code kept the diagonal.
PAPER = {
    ("gm_p", True): (0.321, 174.0),
    ("gm_e", True): (0.329, 162.9),
    ("svr", True): (0.420, 95.4),
    ("rf", True): (0.458, 100.4),
    ("gbrt", True): (0.461, 91.0),
    ("dgm", True): (0.431, 92.9),
    ("gmel", True): (0.440, 94.3),
    ("netgan", True): (0.487, 89.1),
    ("diffodgen", True): (0.532, 74.6),
    ("wedan", False): (0.593, 68.6),
}

_COLUMNS = {
    "model": ("Model", "{}"),
    "cpc": ("CPC", "{:.3f}"),
    "interval": ("95% interval", "{}"),
    "behind": ("Less the leader's", "{}"),
    "cpc_std": ("Seed SD", "{:.3f}"),
    "rmse": ("RMSE", "{:.1f}"),
    "nrmse": ("NRMSE", "{:.3f}"),
    "jsd_inflow": ("JSD in", "{:.3f}"),
    "jsd_outflow": ("JSD out", "{:.3f}"),
    "jsd_od": ("JSD OD", "{:.3f}"),
    "cpc_population": ("CPC, population only", "{:.3f}"),
    "cpc_totals": ("CPC, both totals", "{:.3f}"),
    "fit_seconds": ("Fit s", "{:.0f}"),
    "predict_seconds": ("Predict s", "{:.1f}"),
    "paper_cpc": ("Paper's CPC", "{:.3f}"),
}


def summarise(scores: pd.DataFrame) -> pd.DataFrame:
    """A row a model and diagonal rule: means over areas, their spread over seeds, and 95% intervals."""
    rows, metrics = [], [*METRICS, *(name for name in TRACK_METRICS if name in scores)]
    for diagonal in (True, False):
        for model, group in scores[scores["diagonal"] == diagonal].groupby("model", sort=False):
            by_seed, by_area = (group.groupby(key)[metrics].mean() for key in ("seed", "area"))
            row = {"model": model, "diagonal": diagonal, **by_seed.mean(), **by_seed.std().add_suffix("_std")}
            for metric in metrics:
                row[f"{metric}_low"], row[f"{metric}_high"] = bootstrap(by_area[metric])
            rows.append(row | {"areas": len(by_area), "seeds": len(by_seed)})
    # The tracks' columns come last, so that the others keep their places.
    table = pd.DataFrame(rows)
    return table[sorted(table.columns, key=lambda column: column.startswith(TRACK_METRICS))]


def bootstrap(by_area: pd.Series) -> tuple[float, float]:
    """The 95% percentile interval of the mean over areas. It is NaN for fewer than two values."""
    values = by_area.dropna().to_numpy()
    if len(values) < 2:
        return np.nan, np.nan
    low, high = np.quantile(_times_drawn(len(values)) @ values / len(values), [0.025, 0.975])
    return low, high


# A table has hundreds of intervals over the same areas, and drawing is what takes the time.
@lru_cache(maxsize=4)
def _times_drawn(size: int) -> Floats:
    """(resamples, size): how often each resample holds each value."""
    drawn = np.random.default_rng(0).choice(size, (_RESAMPLES, size))
    return np.array([np.bincount(row, minlength=size) for row in drawn], dtype=np.float64)


def table_markdown(table: pd.DataFrame) -> str:
    """A section for each diagonal rule that the table has, without the columns that are empty."""
    intervals = table["cpc_low"].map("{:.3f}".format) + " to " + table["cpc_high"].map("{:.3f}".format)
    table = table.assign(interval=intervals.where(table["cpc_low"].notna()))
    if "difference" in table:
        behind = table.apply(
            lambda row: "{difference:+.3f} ({low:+.3f} to {high:+.3f})".format(**row), axis=1
        )
        table = table.assign(behind=behind.where(table["difference"].notna()))
    sections = []
    for diagonal, title in ((True, "Diagonal kept"), (False, "Diagonal zeroed")):
        half = table[table["diagonal"] == diagonal].dropna(axis=1, how="all")
        if half.empty:
            continue
        shown = [column for column in _COLUMNS if column in half]
        rows = (
            ["" if pd.isna(row[column]) else _COLUMNS[column][1].format(row[column]) for column in shown]
            for _, row in half.iterrows()
        )
        sections.append(f"## {title}\n\n{markdown_rows([_COLUMNS[column][0] for column in shown], rows)}\n")
    return "\n".join(sections)


def markdown_rows(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A Markdown table, padded so that it also reads well in a terminal."""
    cells = [list(header), *([str(cell) for cell in row] for row in rows)]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths, strict=True))} |" for row in cells)
