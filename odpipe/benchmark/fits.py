"""One fit of one model: `fits/<model>/<key>-seed<n>/`. The key names its counties and its options.

Fits under the paper's protocol, or on population only, have folders of their own beside `fits`, so that
`odpipe generate --model NAME` never takes one of them for the newest.
"""

import logging
import shutil
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from odpipe.benchmark.selection import Fit, Selection
from odpipe.benchmark.tiles import tiles
from odpipe.compute.hardware import hardware_name
from odpipe.compute.runtime import claim
from odpipe.models import registry
from odpipe.storage.files import value_digest
from odpipe.storage.outputs import Output, Receipt

log = logging.getLogger(__name__)


def fit_output(selection: Selection, fit: Fit) -> Output:
    """Where a fit is stored, and the code, the counties and the options that it depends on."""
    options = selection.options(fit.model)
    long = ["long"] if selection.schedule == "long" else []
    key = value_digest([selection.ids("train", "validation"), options, *long])[:8]
    folder = selection.folder("fits-population" if fit.population_only else "fits")
    point = registry.find(fit.model).point
    return Output(
        selection.root,
        f"{folder}/{fit.model}/{key}-seed{fit.seed}",
        code=(f"{__name__}._train", selection.code, point.module),
        inputs={"areas": selection.digest("train", "validation")},
        settings={"class": point.value, "options": options, "schedule": selection.schedule},
    )


def ensure_fit(selection: Selection, fit: Fit) -> Receipt:
    """Train and save a fit unless it is fresh. An interrupted one resumes from its checkpoint."""
    output = fit_output(selection, fit)
    # Checkpoints of another recipe must never be resumed, so the recipe names their folder.
    checkpoints = selection.root / ".checkpoints" / output.name / value_digest(output.recipe)[:16]
    return output.ensure(partial(_train, selection, fit, output.name, checkpoints))


def _train(selection: Selection, fit: Fit, name: str, checkpoints: Path, staging: Path) -> dict[str, Any]:
    for outdated in set(checkpoints.parent.glob("*")) - {checkpoints}:
        shutil.rmtree(outdated)
    entry = registry.find(fit.model)
    config = entry.config(
        selection.options(fit.model), schedule=selection.schedule, protocol=selection.settings.protocol
    )
    train, validation = selection.areas_for(fit, "train"), selection.areas_for(fit, "validation")
    if selection.settings.dataset == "places" and entry.model_type().holds_all_pairs:
        train, validation = ([tile for area in part for tile in tiles(area)] for part in (train, validation))
    with claim(selection.settings.device, neural=entry.neural) as runtime:
        log.info("Fitting %s, on %d areas (%s)", fit, len(train), runtime.device)
        model = entry.model_type()(config, fit.seed, replace(runtime, checkpoint_dir=checkpoints))
        started, cpu_started = time.perf_counter(), time.process_time()
        model.fit(train, validation)
        seconds = time.perf_counter() - started + model.resumed_seconds
        cpu_seconds = time.process_time() - cpu_started + model.resumed_seconds
        model.save(staging / name)
        hardware = hardware_name(runtime.device)
    if selection.settings.synthetic:
        (staging / name / "SYNTHETIC.txt").write_text("Fitted on synthetic data, for demonstration only.\n")
    shutil.rmtree(checkpoints.parent, ignore_errors=True)
    return {
        "seconds": seconds,
        "cpu_seconds": cpu_seconds,
        "device": runtime.device,
        "threads": runtime.threads,
        "hardware": hardware,
        "areas": len(train),
    }
