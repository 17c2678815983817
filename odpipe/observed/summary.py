"""The account of every job, the label of observed flows, and what the command prints of it."""

from collections.abc import Sequence

import numpy as np

from odpipe.io.labels import Label
from odpipe.observed.files import LodesFiles
from odpipe.observed.sums import Sums
from odpipe.observed.zoning import Zoning
from odpipe.sources import lodes
from odpipe.sources.lodes_blocks import SEGMENTS
from odpipe.states import State


def make_label(
    files: LodesFiles,
    zoning: Zoning,
    sums: Sums,
    external: str | None,
    lacking: Sequence[State],
    *,
    searched: bool,
) -> Label:
    """`lacking` are the states without an `aux` file; `searched` is whether every state was asked for one."""
    figures, warnings = _account(sums, len(zoning.ids))
    edge = "external zones" if external else "left out"
    return {
        "generated": False,
        "observed": True,
        "synthetic": files.dataset.settings.synthetic,
        "counts": "jobs",
        "year": files.year,
        "job_type": f"{files.job_type} ({lodes.JOB_TYPES[files.job_type]})",
        "lodes_version": lodes.version(files.year),
        "states": [state.postal for state in zoning.states],
        "method": zoning.method,
        "scope": f"Observed jobs, from the Census Bureau's LODES. Those across the zones' edge are {edge}.",
        "external": external,
        "other_states_read": searched,
        "states_without_aux": [state.postal for state in lacking],
        "figures": figures,
        "sources": [file.source for file in files.sources.values()],
        "warnings": [
            *files.warnings,
            *zoning.warnings,
            *_describe_lacking(files, zoning, lacking),
            *warnings,
        ],
    }


def _account(sums: Sums, zones: int) -> tuple[dict[str, int], list[str]]:
    """Each job that was read is within the zones, commutes in or out, or is elsewhere."""
    jobs, lives, works = sums.counts["S000"], sums.origin < zones, sums.destination < zones
    parts = {
        "jobs_within": lives & works,
        "jobs_commuting_in": ~lives & works,
        "jobs_commuting_out": lives & ~works,
        "jobs_elsewhere": ~lives & ~works,
    }
    figures = {"zones": zones, "jobs_read": int(jobs.sum())}
    figures |= {name: int(jobs[part].sum()) for name, part in parts.items()}
    figures["jobs_unplaced"] = sums.unplaced
    warnings = []
    if sums.unplaced:
        warnings.append(
            f"{sums.unplaced:,} jobs have a block that the crosswalk lacks, and it counts as outside."
        )
    if ages := [sums.counts[name] for name in SEGMENTS[:3] if name in sums.counts]:
        lost = int((jobs - np.sum(ages, axis=0, dtype=np.int64))[lives | works].sum())
        warnings += [f"{lost:,} jobs are in no segment, because their file has none."] * (lost > 0)
    return figures, warnings


def _describe_lacking(files: LodesFiles, zoning: Zoning, lacking: Sequence[State]) -> list[str]:
    effects = {
        "People who come from other states are missing from the in-commuters and the zones' jobs": [
            state for state in lacking if state in zoning.states
        ],
        "Residents who work there are missing from the out-commuters and the zones' workers": [
            state for state in lacking if state not in zoning.states
        ],
    }
    return [
        f"{files.lacks('aux file', ', '.join(state.postal for state in states))}. {effect}."
        for effect, states in effects.items()
        if states
    ]


def describe(label: Label) -> str:
    """A few lines about the flows that have this label."""
    figures, states = label["figures"], ", ".join(label["states"])
    within, inward, outward = (
        figures[f"jobs_{name}"] for name in ("within", "commuting_in", "commuting_out")
    )
    if label["other_states_read"]:
        leaving = f"{outward:,} jobs, {_share(outward, within)} of all that their residents hold."
    else:
        leaving = f"{outward:,} jobs elsewhere in {states}, and those in other states, which were not read."
    lines = [
        f"{within:,} jobs with home and work in {_zones(label)}.",
        f"Observed: {label['lodes_version']}, {label['year']}, {label['job_type']}, in {states}.",
        f"Commuting in: {inward:,} jobs, {_share(inward, within)} of all in the zones.",
        f"Commuting out: {leaving}",
        "Both are in the matrix, as external zones."
        if label["external"]
        else "Neither is in the matrix; --external adds both.",
        *(["These flows are synthetic: they come from the sample."] if label["synthetic"] else []),
    ]
    return "\n".join(lines)


def describe_zones(label: Label) -> str:
    """A line about the file of zones that has this label."""
    source = "the synthetic sample" if label["synthetic"] else f"LODES {label['year']}"
    return f"{_zones(label)} with workers and jobs from {source}, which include those that cross the edge."


def _zones(label: Label) -> str:
    count = label["figures"]["zones"]
    return f"{count:,} zone{'s' * (count > 1)}"


def _share(crossing: int, within: int) -> str:
    return f"{crossing / max(crossing + within, 1):.0%}"
