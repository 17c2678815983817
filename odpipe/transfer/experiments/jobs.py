"""Running one job of a study, and keeping its scores."""

import json
import time
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from odpipe.compute.runtime import claim
from odpipe.generation.shipped import weights_digests
from odpipe.storage.files import value_digest, write_json
from odpipe.storage.outputs import Output, Receipt
from odpipe.transfer.experiments.study import Job, Study
from odpipe.transfer.experiments.trials import TABLES, Rows, trials


def job_output(study: Study, job: Job) -> Output:
    """The job's scores. The receipt's details hold the `cpu_seconds` of the run that made it."""
    scenario = study.scenarios[job.scenario]
    settings = {
        "counties": scenario.counties,
        "mask": asdict(study.mask(job.seed)),
        "config": asdict(study.config),
    }
    inputs = {county: study.cities[county].digest for county in scenario.counties}
    name = f"transfer/jobs/{job.experiment}-{value_digest(settings)[:16]}"
    return Output(
        study.root, name, (f"{__name__}._run",), inputs | {"odnet": value_digest(weights_digests())}, settings
    )


def outdated_jobs(study: Study) -> list[Job]:
    """The jobs whose scores are missing or stale."""
    return [job for job in study.jobs if job_output(study, job).freshness() != "built"]


def ensure_job(study: Study, job: Job) -> Receipt:
    """Run the job and keep its scores, unless those are up to date."""
    output = job_output(study, job)
    return output.ensure(partial(_run, study, job, output.name))


def read_job(study: Study, job: Job) -> dict[str, Rows]:
    """The rows that a finished job wrote, by the kind of score."""
    scores: dict[str, Rows] = json.loads((study.root / f".{job_output(study, job).name}.json").read_bytes())
    labels = {"scenario": job.scenario, "experiment": job.experiment, "mask": job.seed}
    return {kind: [labels | row for row in rows] for kind, rows in scores.items()}


def _run(study: Study, job: Job, name: str, staging: Path) -> dict[str, Any]:
    # Planning and writing the tables need no torch.
    from odpipe.transfer.experiments.evaluation import flow_scores
    from odpipe.transfer.experiments.reconstruction_scores import (
        feature_spreads,
        learning_curves,
        reconstruction_scores,
    )
    from odpipe.transfer.methods.context import MethodContext

    scenario, started = study.scenarios[job.scenario], time.process_time()
    source, truth = study.source(scenario.sources), study.cities[scenario.target]
    scores: dict[str, Rows] = {
        "flows": [],
        "reconstruction": [],
        "feature_spread": [],
        "reconstruction_curves": [],
    }
    with claim(study.settings.device, neural=True) as runtime:
        for value, mask, config, methods in trials(job.experiment, study.mask(job.seed), study.config):
            if job.experiment == "hidden_features" and value >= source.usable.sum():
                continue
            context = MethodContext(mask.apply(source, truth), config, job.seed, runtime, study.cache)
            if job.experiment == "known_flows" and context.task.target.known.size < value:
                continue
            given = {"value": value, "known_flows": context.task.target.known.size}
            scores["flows"] += [
                row | given for row in flow_scores(context, truth, methods, value_digest(weights_digests()))
            ]
            if job.experiment == TABLES:
                scores["reconstruction"] = reconstruction_scores(context, truth)
            if job.experiment == TABLES and job.seed == 0:
                scores["feature_spread"] = feature_spreads(context, truth)
                for model in ("vae", "ce_vae"):
                    scores["reconstruction_curves"] += learning_curves(context, truth, model)
    write_json(staging / f".{name}.json", scores)
    return {"cpu_seconds": time.process_time() - started, "device": runtime.device}
