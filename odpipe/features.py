"""The catalogue of zone features: 97 from the ACS, then 34 counts of points of interest."""

from typing import Literal, NamedTuple

Unit = Literal["count", "percent", "years", "dollars", "minutes", "ratio"]


class Feature(NamedTuple):
    """A column of the catalogue. `group` is its topic, by which features are hidden together in training."""

    name: str
    unit: Unit
    group: str


def _group(group: str, unit: Unit, names: str, pattern: str = "{}") -> list[Feature]:
    return [Feature(pattern.format(name), unit, group) for name in names.split()]


AGE_BANDS = ("under_5", *(f"{age}_{age + 4}" for age in range(5, 85, 5)), "85_plus")
SEXES = ("total", "male", "female")

DEMOGRAPHICS = (
    Feature("population", "count", "population"),
    *_group("sex", "count", "pop_male pop_female"),
    *(Feature(f"age_{band}_{sex}_pct", "percent", "age") for band in AGE_BANDS for sex in SEXES),
    *(Feature(f"median_age_{sex}", "years", "age") for sex in SEXES),
    Feature("median_earnings", "dollars", "work"),
    *_group("work", "percent", "private government self_employed unpaid_family", "worker_{}_pct"),
    Feature("mean_travel_time", "minutes", "work"),
    *_group("vehicles", "percent", "0 1 2 3_plus", "workers_vehicles_{}_pct"),
    Feature("households", "count", "households"),
    Feature("avg_household_size", "ratio", "households"),
    Feature("families", "count", "households"),
    Feature("avg_family_size", "ratio", "households"),
    *_group(
        "enrolment",
        "count",
        "preschool k_12 kindergarten grade_1_4 grade_5_8 grade_9_12 undergraduate graduate",
        "enrolled_{}",
    ),
    *_group(
        "education",
        "count",
        """25plus_9th_12th_no_diploma 25plus_associate 25plus_bachelor bachelor_or_higher_18_24_and_35plus
        25plus_graduate_degree 18plus_high_school_graduate 35plus_high_school_or_higher 25plus_less_than_9th
        18_24_less_than_high_school 25_34_bachelor_or_higher 25_34_high_school_or_higher
        18_24_some_college_or_associate 25plus_some_college""",
        "edu_{}",
    ),
    *_group("poverty", "percent", "male female", "poverty_{}_pct"),
)

POIS = tuple(
    _group(
        "poi",
        "count",
        """finance public transport entertainment health service education government religion accommodation
        food cafe fast_food ice_cream pub restaurant shop_beauty shop_clothes boutique shop_transport retail
        commodity marketplace home_improvement sport public_transport kindergarten office recycling
        travel_agency tourism shop_livelihood residential dormitory""",
        "poi_{}",
    )
)

FEATURES = DEMOGRAPHICS + POIS
DEMOGRAPHIC_NAMES = tuple(feature.name for feature in DEMOGRAPHICS)
POI_NAMES = tuple(feature.name for feature in POIS)
FEATURE_NAMES = DEMOGRAPHIC_NAMES + POI_NAMES
IS_COUNT = [feature.unit == "count" for feature in FEATURES]
