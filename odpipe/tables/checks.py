"""What must hold of a state's tables. The library runs these, and Dagster shows them as asset checks."""

from collections.abc import Mapping
from typing import Any, Literal

import pyarrow as pa
import pyarrow.compute as pc

from odpipe.errors import StoreError
from odpipe.storage.schemas import TableName, validate
from odpipe.storage.store import Store

CheckName = Literal["jobs_accounted_for", "zones_agree", "schema_and_ranges"]

MAX_UNMATCHED_SHARE = 0.001


class CheckError(StoreError):
    """Tables broke a rule. If they were being built, they did not replace the earlier ones."""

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
    if unmatched > MAX_UNMATCHED_SHARE * total:
        raise CheckError(
            "jobs_accounted_for",
            f"{unmatched:,} of the {total:,} jobs in {place} ({unmatched / total:.2%}, above "
            f"{MAX_UNMATCHED_SHARE:.1%}) lie in tracts that the boundaries lack, such as "
            f"{', '.join(list(account['unmatched_tracts'])[:3])}. Check that the LODES and TIGER files are "
            "of one vintage; earlier tables stay in service.",
        )


def check_schema(name: TableName, county: str, table: pa.Table) -> None:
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


def check_stored(store: Store, name: TableName, state_fips: str, details: Mapping[str, Any]) -> None:
    """Run every check again on a state's files as they lie in `store`. `details` is from their receipt."""
    jobs = 0
    for county in store.counties(name, state_fips):
        table = store.read(name, county)
        check_schema(name, county, table)
        check_zones(name, county, table, store.read("zones", county, ["zone"])["zone"].combine_chunks())
        jobs += pc.sum(table["flow"]).as_py() if name == "od" else 0
    if name == "od":
        check_jobs(f"state {state_fips}", details, jobs)
