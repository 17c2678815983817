"""The Census Bureau's nine divisions."""

from odpipe.errors import SettingError
from odpipe.states import NEW_ENGLAND, STATES

DIVISIONS = {
    "New England": " ".join(NEW_ENGLAND),
    "Middle Atlantic": "NJ NY PA",
    "East North Central": "IL IN MI OH WI",
    "West North Central": "IA KS MN MO NE ND SD",
    "South Atlantic": "DE DC FL GA MD NC SC VA WV",
    "East South Central": "AL KY MS TN",
    "West South Central": "AR LA OK TX",
    "Mountain": "AZ CO ID MT NV NM UT WY",
    "Pacific": "AK CA HI OR WA",
}
_BY_STATE = {
    state.fips: name
    for name, postals in DIVISIONS.items()
    for state in STATES
    if state.postal in postals.split()
}


def division_of(county: str) -> str | None:
    """The division of a county's FIPS code, or None in the territories and the synthetic state."""
    return _BY_STATE.get(county[:2])


def find_division(name: str) -> str:
    """A division's proper name, from one typed in any case, with spaces, hyphens or underscores."""
    wanted = name.replace("-", " ").replace("_", " ").title().split()
    for division in DIVISIONS:
        if division.split() == wanted:
            return division
    raise SettingError(f"Unknown division {name!r} in ODPIPE_DIVISION. Use one of: {', '.join(DIVISIONS)}.")
