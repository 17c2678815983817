"""A state's demographics."""

from collections.abc import Sequence

from odpipe.sources.acs_estimates import Estimates, join_estimates
from odpipe.sources.acs_formulas import FORMULAS, evaluate
from odpipe.sources.tiger import county_rows
from odpipe.tables import layout
from odpipe.tables.checks import CheckError, check_features
from odpipe.tables.state_files import StateFiles


def state_demographics(files: StateFiles) -> layout.CountyTables:
    """Each county's table of the 97 demographic features, from the ACS. Unknown values are null."""
    tracts, estimates = files.tract_ids(), files.acs.estimates(files.paths("acs"))
    _check_tracts(tracts, estimates)
    values = evaluate(join_estimates(estimates, tracts))
    check_features(files.state.name, values)
    return layout.CountyTables(
        (county, layout.feature_table("demographics", tracts[rows], values[rows]))
        for county, rows in county_rows(tracts).items()
    )


def _check_tracts(tracts: list[str], estimates: Sequence[Estimates]) -> None:
    # Rows for tracts that do not exist mean another vintage.
    listed = {tract for part in estimates for tract in part.tracts}
    foreign = sorted(listed - set(tracts))
    if len(foreign) > 0.05 * len(listed):
        raise CheckError(
            "zones_agree",
            f"Of the {len(listed):,} tracts of state {tracts[0][:2]} in the ACS files, the boundaries lack "
            f"{len(foreign):,} ({', '.join(foreign[:3])}). Check that ACS and TIGER are of one year.",
        )
    # Tracts may lack a row in a table, but not all of them, and few lack a population.
    for part in estimates:
        if len(part.tracts) < (len(tracts) / 2 if FORMULAS["population"].above[0] in part.cells else 1):
            raise CheckError(
                "zones_agree",
                f"The ACS file with {min(part.cells)} has {len(part.tracts):,} of the {len(tracts):,} tracts "
                f"of state {tracts[0][:2]}. Run the job refresh, or put a whole copy in ODPIPE_MIRROR.",
            )
