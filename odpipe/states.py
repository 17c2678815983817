"""The states and territories, and how users name them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from odpipe.errors import SettingError


class State(NamedTuple):
    """A state or a territory, with its two-digit FIPS code and its two-letter postal code."""

    fips: str
    postal: str
    name: str


STATES = (
    State("01", "AL", "Alabama"),
    State("02", "AK", "Alaska"),
    State("04", "AZ", "Arizona"),
    State("05", "AR", "Arkansas"),
    State("06", "CA", "California"),
    State("08", "CO", "Colorado"),
    State("09", "CT", "Connecticut"),
    State("10", "DE", "Delaware"),
    State("11", "DC", "District of Columbia"),
    State("12", "FL", "Florida"),
    State("13", "GA", "Georgia"),
    State("15", "HI", "Hawaii"),
    State("16", "ID", "Idaho"),
    State("17", "IL", "Illinois"),
    State("18", "IN", "Indiana"),
    State("19", "IA", "Iowa"),
    State("20", "KS", "Kansas"),
    State("21", "KY", "Kentucky"),
    State("22", "LA", "Louisiana"),
    State("23", "ME", "Maine"),
    State("24", "MD", "Maryland"),
    State("25", "MA", "Massachusetts"),
    State("26", "MI", "Michigan"),
    State("27", "MN", "Minnesota"),
    State("28", "MS", "Mississippi"),
    State("29", "MO", "Missouri"),
    State("30", "MT", "Montana"),
    State("31", "NE", "Nebraska"),
    State("32", "NV", "Nevada"),
    State("33", "NH", "New Hampshire"),
    State("34", "NJ", "New Jersey"),
    State("35", "NM", "New Mexico"),
    State("36", "NY", "New York"),
    State("37", "NC", "North Carolina"),
    State("38", "ND", "North Dakota"),
    State("39", "OH", "Ohio"),
    State("40", "OK", "Oklahoma"),
    State("41", "OR", "Oregon"),
    State("42", "PA", "Pennsylvania"),
    State("44", "RI", "Rhode Island"),
    State("45", "SC", "South Carolina"),
    State("46", "SD", "South Dakota"),
    State("47", "TN", "Tennessee"),
    State("48", "TX", "Texas"),
    State("49", "UT", "Utah"),
    State("50", "VT", "Vermont"),
    State("51", "VA", "Virginia"),
    State("53", "WA", "Washington"),
    State("54", "WV", "West Virginia"),
    State("55", "WI", "Wisconsin"),
    State("56", "WY", "Wyoming"),
)
TERRITORIES = (
    State("60", "AS", "American Samoa"),
    State("66", "GU", "Guam"),
    State("69", "MP", "Northern Mariana Islands"),
    State("72", "PR", "Puerto Rico"),
    State("78", "VI", "US Virgin Islands"),
)
NEW_ENGLAND = ("CT", "ME", "MA", "NH", "RI", "VT")
# No real place has this code, so the synthetic counties cannot be mistaken for real ones.
SAMPLE_STATE = State("99", "ZZ", "Synthetica")


def select_states(names: Iterable[str], available: Sequence[State]) -> tuple[State, ...]:
    """Resolve postal codes, FIPS codes or `all`, in any case, to states in FIPS order."""
    chosen: set[State] = set()
    for name in names:
        code = name.upper().zfill(2)
        matches = [state for state in available if code in ("ALL", state.fips, state.postal)]
        if not matches:
            valid = ", ".join(state.postal for state in available)
            raise SettingError(f"Unknown state {name!r} in ODPIPE_STATES. Use all, FIPS codes, or: {valid}.")
        chosen.update(matches)
    return tuple(sorted(chosen))
