"""For models outside odpipe: the split's areas, and the benchmark's scores for a folder of matrices."""

import logging
import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from odpipe.area import Area, Floats
from odpipe.benchmark.comparison import leaderboard
from odpipe.benchmark.scores import fit_and_scores, matrix_problem, score_area
from odpipe.benchmark.selection import Selection
from odpipe.benchmark.summary import summarise
from odpipe.benchmark.table import latest_selection, scores_of
from odpipe.errors import InputError
from odpipe.io.flows import Columns, read_flows
from odpipe.io.sources import unreadable
from odpipe.settings import load_settings
from odpipe.storage.outputs import freshness_of
from odpipe.storage.store import area_name
from odpipe.tables.split import PARTS, Part

log = logging.getLogger(__name__)

_SUFFIXES = (".npy", ".csv", ".parquet", ".omx", ".xlsx")


def areas(part: Part, dataset: str | None = None, data: str | Path | None = None) -> list[Area]:
    """The benchmark's areas of one part, `train`, `validation` or `test`, each with its flows.

    `dataset` and `data` default to their `ODPIPE_*` settings. Tables that are missing are built first.
    """
    return _prepared(part, dataset, data).areas(part)


def score_folder(
    folder: str | os.PathLike[str],
    part: Part = "test",
    *,
    name: str | None = None,
    dataset: str | None = None,
    data: str | Path | None = None,
    columns: Columns = None,
) -> pd.DataFrame:
    """Score a folder of predictions by the benchmark's rule, and rank it among the latest table's models.

    The folder has a file for every area of `part`: `<id>.npy`, in the order of the area's zones, or a table
    of flows such as `<id>.csv`. Its row is called `name`, by default as the folder is. The result has a row
    for each model and diagonal rule, with the metrics of `table.csv` and the differences from the leader.
    """
    folder = Path(folder).expanduser()
    if not folder.is_dir():
        raise InputError(f"{folder} is no folder. Give a folder of predictions, or two files of flows.")
    selection = _prepared(part, dataset, data)
    scored = selection.areas(part)
    files, rows = _files(folder, scored, part), []
    for area in scored:
        matrix = _read_matrix(files[area.id], area, columns)
        # Among hundreds of files, one that was cut short would only lower the mean a little.
        if not matrix.any():
            log.warning("%s holds no flow, so its area scores a CPC of 0.", files[area.id])
        rows += score_area(area, matrix)
    ours = _latest_scores(selection, part)
    name = name or folder.resolve().name
    if name in set(ours.get("model", ())):
        name = f"{name} (yours)"
    scores = pd.concat([ours, pd.DataFrame(rows).assign(model=name, seed=0)], ignore_index=True)
    table = summarise(scores)
    boards = [leaderboard(table, scores, diagonal=diagonal) for diagonal in (True, False)]
    return pd.concat(boards).reset_index().assign(part=part, synthetic=selection.settings.synthetic)


def _prepared(part: Part, dataset: str | None, data: str | Path | None) -> Selection:
    if part not in PARTS:
        raise InputError(f"The parts of the split are {', '.join(PARTS)}, not {part!r}.")
    selection = Selection(load_settings(dataset=dataset, data=data))
    outdated = [state for state in selection.dataset.states if not selection.is_prepared(state)]
    for states in selection.dataset.plan(outdated):
        selection.prepare(states)
    if not selection.ids(part):
        selection.require_all_parts()
    return selection


def _latest_scores(selection: Selection, part: Part) -> pd.DataFrame:
    """The scores behind the latest table, if they are for the same areas."""
    latest = latest_selection(selection)
    comparable = part in latest.scored_parts and latest.digest(part) == selection.digest(part)
    if comparable and freshness_of(fit_and_scores(latest, latest.fits)) == "built":
        return scores_of(latest, part)
    log.warning(
        "There is no fresh table for these areas to compare with. Materialize benchmark_table for one."
    )
    return pd.DataFrame()


def _files(folder: Path, scored: Sequence[Area], part: Part) -> dict[str, Path]:
    """Each area's file. A mean over only some of the areas could not stand beside the others."""
    found = defaultdict(list)
    for path in sorted(folder.iterdir()):
        if path.suffix.lower() in _SUFFIXES:
            found[area_name(path.stem)].append(path)
    paths = {area.id: found[area_name(area.id)] for area in scored}
    if missing := [name for name, own in paths.items() if not own]:
        raise InputError(
            f"{folder} lacks {len(missing):,} of the {len(paths):,} {part} areas, such as {missing[0]}. Give "
            f"each a file such as {missing[0]}.npy or {missing[0]}.csv, or choose another part or dataset."
        )
    if twice := next((own for own in paths.values() if len(own) > 1), None):
        raise InputError(f"{folder} has both {twice[0].name} and {twice[1].name}. Keep one of them.")
    return {name: own[0] for name, own in paths.items()}


def _read_matrix(path: Path, area: Area, columns: Columns) -> Floats:
    if path.suffix.lower() != ".npy":
        flows = read_flows(path, path.name, columns=columns, zeros=False)
        listed = np.zeros((len(area), len(area)))
        listed[flows.locate(area.zones, area.id)] = flows.flow
        return listed
    try:
        matrix: Floats = np.load(path, allow_pickle=False).astype(np.float64)
    except OSError, ValueError, EOFError, AttributeError:
        unreadable(path, "it is no matrix of numbers. Write it with numpy.save")
    if problem := matrix_problem(matrix, area):
        raise InputError(f"{path} holds {problem}.")
    return matrix
