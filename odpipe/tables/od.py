"""OD matrices from LODES, with an account of every job."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow.compute as pc

from odpipe.sources.lodes_jobs import sum_jobs
from odpipe.states import STATES, TERRITORIES
from odpipe.tables import layout
from odpipe.tables.checks import check_jobs
from odpipe.tables.state_files import StateFiles

log = logging.getLogger(__name__)


def state_flows(files: StateFiles) -> layout.CountyTables:
    """Each county's jobs between its own tracts, and the account of all jobs of the state."""
    place, main = files.state.name, files.flow_paths("lodes")
    if not main:
        log.warning("LODES has no data for %s in %d: its counties get no flows", place, files.year)
    flows = od_tables(place, main, files.paths("crosswalk"), files.tract_ids(), files.zones_by_county())
    if flows.details["jobs_unmatched"]:
        log.warning("Jobs of %s in unknown tracts: %s", place, flows.details["unmatched_tracts"])
    return flows


def od_tables(
    place: str,
    files: Sequence[Path],
    crosswalks: Sequence[Path],
    tracts: Sequence[str],
    areas: Mapping[str, Sequence[str]],
    *,
    with_aux: bool = False,
) -> layout.CountyTables:
    """`tracts` are all those of the states that `files` are of, and `areas` name some of them.

    An area in which LODES has no job at all gets no table: that is a gap, and no finding.
    """
    inside = {tract[:2] for tract in tracts}
    outside = [state.fips for state in STATES + TERRITORIES if with_aux and state.fips not in inside]
    jobs = sum_jobs(files, tracts, areas, crosswalks, outside)
    tables = {
        name: layout.od_table(areas[name], flows) for name, flows in jobs.matrices.items() if flows.any()
    }
    account: dict[str, Any] = {
        "jobs_read": jobs.total,
        "jobs": sum(pc.sum(table["flow"]).as_py() for table in tables.values()),
        "jobs_leaving": jobs.elsewhere,
        "jobs_unmatched": jobs.unmatched.total(),
        "unmatched_tracts": dict(jobs.unmatched.most_common(20)),
        "without_flows": sorted(areas.keys() - tables.keys()),
    }
    check_jobs(place, account, account["jobs"])
    return layout.CountyTables(tables.items(), account)
