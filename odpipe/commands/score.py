"""`odpipe score`."""

import json
import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from odpipe.commands.options import Columns, text_option
from odpipe.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


def score(
    truth: Annotated[
        Path,
        typer.Argument(
            help="The true flows, as pairs or as a matrix. Or, without PREDICTION, a folder of predictions "
            "with a file for each of the benchmark's areas."
        ),
    ],
    prediction: Annotated[
        Path | None, typer.Argument(help="The flows to score. An absent pair is 0.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with the keys of table.csv.")] = False,
    diagonal: Annotated[bool, typer.Option(help="Count flows inside a zone, or zero them in both.")] = True,
    columns: Columns = None,
    part: Annotated[
        str | None, text_option("For a folder: test (the default) or validation.", "PART")
    ] = None,
    name: Annotated[str | None, text_option("For a folder: the name of its row.", "TEXT")] = None,
    dataset: Annotated[
        str | None, text_option("For a folder: the dataset, instead of ODPIPE_DATASET.", "NAME")
    ] = None,
) -> None:
    """Compare two flow tables with the benchmark's metrics, or rank a folder of predictions."""
    options: dict[str, Any] = {"part": part, "name": name, "dataset": dataset}
    options = {key: value for key, value in options.items() if value is not None}
    if prediction is None:
        from odpipe.benchmark.predictions import score_folder

        table = score_folder(truth, columns=columns, **options)
        _print_ranking(table[table["diagonal"] == diagonal], as_json=as_json)
        return
    if options:
        raise InputError(f"--{next(iter(options))} is for a folder of predictions, not for two files.")
    from odpipe.benchmark import user_flows

    scores = user_flows.score(truth, prediction, diagonal=diagonal, columns=columns)
    if as_json:
        print(json.dumps({key: None if math.isnan(value) else value for key, value in scores.items()}))
        return
    for key, value in scores.items():
        shown = "undefined: all true cells are equal" if math.isnan(value) else f"{value:.4f}"
        print(f"{key:<12} {shown}")


def _print_ranking(table: pd.DataFrame, *, as_json: bool) -> None:
    from odpipe.benchmark.summary import table_markdown

    if as_json:
        print(table.to_json(orient="records", double_precision=15))
        return
    if table["synthetic"].any():
        print("SYNTHETIC DATA: these scores say nothing about real places.\n")
    print(f"Means over {table['areas'].iloc[0]:,} {table['part'].iloc[0]} areas.\n\n{table_markdown(table)}")
