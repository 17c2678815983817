"""What must hold of a state's tables. The library runs these, and Dagster shows them as asset checks."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from odpipe.area import Floats
from odpipe.errors import StoreError
from odpipe.features import DEMOGRAPHIC_NAMES
from odpipe.storage.schemas import TableName, validate

CheckName = Literal["features_present", "jobs_accounted_for", "zones_agree", "schema_and_ranges"]

MAX_UNMATCHED_SHARE = 0.001


class CheckError(StoreError):
    """Tables broke a rule. They did not replace the earlier ones."""

    def __init__(self, check: CheckName, message: str) -> None:
        super().__init__(message)
        self.check = check


def check_jobs(place: str, account: Mapping[str, Any], stored_jobs: int) -> None:
    """Every job is in a table, leaves its county, or is one of the few that are reported unmatched."""
    total, unmatched = account["jobs_read"], account["jobs_unmatched"]
    if stored_jobs + account["jobs_leaving"] + unmatched != total:
        raise CheckError(
            "jobs_accounted_for",
            f"Of the {total:,} jobs in {place}, {account['jobs_leaving']:,} leave their county and "
            f"{unmatched:,} are unmatched, but the tables hold {stored_jobs:,}. Materialize them again.",
        )
    _check_share(place, total, unmatched, list(account["unmatched_tracts"]))


def check_counted_once(place: str, account: Mapping[str, Any], jobs_in_od: int) -> None:
    """Every job is in the cross-county table, in a county's own, or reported as unmatched."""
    if account["jobs"] + jobs_in_od + account["jobs_unmatched"] != account["jobs_read"]:
        raise CheckError(
            "jobs_accounted_for",
            f"Of the {account['jobs_read']:,} jobs in {place}, {account['jobs']:,} cross a county line and "
            f"{account['jobs_unmatched']:,} are unmatched, but the counties' own tables hold {jobs_in_od:,}. "
            "Run the job refresh, so that LODES's main and aux files are of one issue.",
        )


def check_unmatched(place: str, total: int, unmatched: Counter[str]) -> None:
    """`unmatched` has the jobs of each tract that the boundaries lack."""
    _check_share(place, total, unmatched.total(), [tract for tract, _ in unmatched.most_common()])


def _check_share(place: str, total: int, unmatched: int, tracts: list[str]) -> None:
    if unmatched > MAX_UNMATCHED_SHARE * total:
        raise CheckError(
            "jobs_accounted_for",
            f"{unmatched:,} of the {total:,} jobs in {place} ({unmatched / total:.2%}, above "
            f"{MAX_UNMATCHED_SHARE:.1%}) lie in tracts that the boundaries lack, such as "
            f"{', '.join(tracts[:3])}. Check that the LODES and TIGER files are "
            "of one vintage; earlier tables stay in service.",
        )


def check_features(place: str, values: Floats) -> None:
    """`values` has the demographics of a whole state. The Bureau leaves blank what it does not publish."""
    if blank := [DEMOGRAPHIC_NAMES[column] for column in np.flatnonzero(np.isnan(values).all(axis=0))]:
        raise CheckError(
            "features_present",
            f"{len(blank)} of the {len(DEMOGRAPHIC_NAMES)} features are unknown in every tract of {place}, "
            f"such as {', '.join(blank[:3])}: an ACS table is blank. Run the job refresh, or put a whole "
            "copy in ODPIPE_MIRROR; earlier tables stay in service.",
        )


def check_schema(name: TableName, county: str, table: pa.Table) -> None:
    """`table` has the columns of `name`, and all its values are in range."""
    try:
        validate(name, county, table)
    except StoreError as error:
        raise CheckError("schema_and_ranges", str(error)) from None


def check_zones(name: TableName, county: str, table: pa.Table, zones: pa.Array) -> None:
    """`table` is about exactly `zones`, in their order."""
    if "zone" in table.schema.names:
        agree = table["zone"].combine_chunks().equals(zones)
    else:
        agree = all(
            pc.is_in(table[end].unique(), zones).false_count == 0 for end in ("origin", "destination")
        )
        agree &= name != "distances" or table.num_rows == len(zones) ** 2
    if not agree:
        raise CheckError(
            "zones_agree",
            f"The zones and {name} tables of {county} disagree on zones. Materialize them again.",
        )
