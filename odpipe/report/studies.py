"""The tables that only the results page has: equal effort, the paper's protocol, the ablations, and cost.

A table is left out if one of its runs has not been scored on today's counties.
"""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import pandas as pd

from odpipe.benchmark import studies
from odpipe.benchmark.comparison import by_area, leaderboard, paired_difference
from odpipe.benchmark.fits import fit_output
from odpipe.benchmark.scores import scores_output
from odpipe.benchmark.selection import Fit, Selection
from odpipe.benchmark.summary import PAPER, summarise
from odpipe.benchmark.table import scores_of
from odpipe.report.results import (
    BEHIND_LEADER,
    CPC,
    CPC_INTERVAL,
    LARGE_CPC,
    MODEL,
    PAIRED_INTERVAL,
    PAPER_NOTE,
    RMSE,
    Results,
    plural,
)
from odpipe.report.tables import Column, Table, tabulate
from odpipe.storage.outputs import Output

_ZEROED = Column("CPC, diagonal zeroed", "zeroed_cpc", "{zeroed_cpc:.3f}", "max")
_SINGLE = "odnet, one member"


def study_tables(results: Results) -> Iterator[Table]:
    """The tables that set other runs beside `results`, which are of the default protocol and schedule."""
    base = results.selection
    long, single = studies.on_long_schedule(base), studies.single_odnet(base)
    if _scored(long, single):
        yield _equal_effort(results, long, single)
    if _scored(paper := studies.under_paper_protocol(base)):
        yield _paper_protocol(results, paper)
    for model in studies.LADDER_MODELS:
        rungs = studies.ladder(base, model)
        if _scored(*(rung.selection for rung in rungs)):
            yield _ladder(results, model, rungs)


def cost_table(results: Results) -> Table:
    """Each model's processor seconds, as means over its seeds, and every machine that fitted one of them."""
    selection = results.selection
    machines = _details(selection, fit_output).map(_machine)
    costs = results.boards[True].assign(
        fit=_cpu_seconds(selection, fit_output),
        predict=_cpu_seconds(selection, scores_output),
        hardware=machines.groupby(level=0).unique().map("; ".join),
    )
    columns = [
        MODEL,
        Column("Seconds to fit", "fit", "{fit:,.1f}"),
        Column("Seconds to predict", "predict", "{predict:,.2f}"),
        Column("Hardware", "hardware", "{hardware}"),
    ]
    caption = (
        f"Processor time of one fit on the default schedule, and of predicting all {results.tested}. "
        f"Both are means over {results.seeds}."
    )
    return tabulate(costs.reset_index(), columns, "Cost", caption)


def _details(selection: Selection, output_of: Callable[[Selection, Fit], Output]) -> pd.Series:
    """The details of a receipt for each model and seed, indexed by the model."""
    fits = [fit for model in selection.models for fit in selection.fits_of(model)]
    return pd.Series([output_of(selection, fit).details() for fit in fits], [fit.model for fit in fits])


def _cpu_seconds(selection: Selection, output_of: Callable[[Selection, Fit], Output]) -> pd.Series:
    """By model, the mean over its seeds."""
    return _details(selection, output_of).map(lambda details: details["cpu_seconds"]).groupby(level=0).mean()


def _machine(details: dict[str, Any]) -> str:
    name = str(details["hardware"])
    return f"{name}, {plural(details['threads'], 'thread')}" if details["device"] == "cpu" else name


def _scored(*selections: Selection) -> bool:
    """Whether all were fitted and scored on today's data. They take hours, so older code may have done it."""
    outputs = (of(one, fit) for one in selections for fit in one.fits for of in (fit_output, scores_output))
    return all((found := output.receipt()) and found.recipe["inputs"] == output.inputs for output in outputs)


def _board(scores: pd.DataFrame) -> pd.DataFrame:
    """The ranking with the diagonal, and beside it the CPC without."""
    table = summarise(scores)
    zeroed = table[~table["diagonal"]].set_index("model")["cpc"].rename("zeroed_cpc")
    return leaderboard(table, scores, diagonal=True).join(zeroed)


def _equal_effort(results: Results, long: Selection, single: Selection) -> Table:
    scores = pd.concat([scores_of(long, "test"), scores_of(single, "test").assign(model=_SINGLE)])
    seconds = pd.concat(
        [_cpu_seconds(long, fit_output), _cpu_seconds(single, fit_output).set_axis([_SINGLE])]
    )
    board = _board(scores).assign(minutes=seconds / 60, default_cpc=results.boards[True]["cpc"])
    columns = [
        MODEL,
        Column("Minutes to fit", "minutes", "{minutes:.1f}"),
        CPC,
        _ZEROED,
        LARGE_CPC,
        BEHIND_LEADER,
        PAIRED_INTERVAL,
        Column("CPC on the default schedule", "default_cpc", "{default_cpc:.3f}"),
    ]
    caption = (
        f"Every learner on its long schedule, with one seed, over {results.tested}. Minutes are those of one "
        "core. The differences are paired."
    )
    return tabulate(board.reset_index(), columns, "Equal effort", results.label + caption)


def _paper_protocol(results: Results, paper: Selection) -> Table:
    board = _board(scores_of(paper, "test")).assign(our_cpc=results.boards[True]["cpc"])
    if paper.settings.dataset == "published":
        quoted = {model: figures for (model, _), figures in PAPER.items()}
        board = board.join(pd.DataFrame.from_dict(quoted, "index", columns=["paper_cpc", "paper_rmse"]))
    columns = [
        MODEL,
        CPC,
        CPC_INTERVAL,
        _ZEROED,
        Column("Paper's CPC", "paper_cpc", "{paper_cpc:.3f}", "max"),
        RMSE,
        Column("Paper's RMSE", "paper_rmse", "{paper_rmse:.1f}", "min"),
        Column("CPC under our protocol", "our_cpc", "{our_cpc:.3f}", "max"),
    ]
    caption = (
        f"The paper's ten models as it describes them, on the default schedule, with one seed, over "
        f"{results.tested}. {PAPER_NOTE}"
    )
    return tabulate(board.reset_index(), columns, "The paper's protocol", results.label + caption)


def _ladder(results: Results, model: str, rungs: list[studies.Rung]) -> Table:
    scores = pd.concat(scores_of(rung.selection, "test").assign(model=rung.change) for rung in rungs)
    changes, cpc = [rung.change for rung in rungs], by_area(scores)
    gains = {after: paired_difference(cpc[after], cpc[before]) for before, after in pairwise(changes)}
    board = _board(scores).loc[changes, ["cpc", "zeroed_cpc", "large_cpc"]].join(pd.DataFrame(gains).T)
    gain = Column("Gain in CPC", "difference", "{difference:+.3f}")
    columns = [Column("Change", "model", "{model}"), CPC, gain, PAIRED_INTERVAL, _ZEROED, LARGE_CPC]
    caption = (
        f"Each row adds one change to the row above, and the last is our {model}. Scores are of one seed, "
        f"over {results.tested}. A gain depends on the changes before it, so another order would "
        "share it out differently."
    )
    title = f"From the paper's {model} to ours"
    return tabulate(board.reset_index(names="model"), columns, title, results.label + caption)
