"""Settings, read from `ODPIPE_*` environment variables."""

import json
import re
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from odpipe.errors import SettingError
from odpipe.logins import split_mirror, without_login

FIRST_YEAR = 2015


def _lowercase(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _uppercase(value: object) -> object:
    return value.strip().upper() if isinstance(value, str) else value


def _split_names(value: object) -> object:
    if isinstance(value, str):
        return tuple(dict.fromkeys(value.replace(",", " ").split()))
    return value


def _parse_json(value: object) -> object:
    return json.loads(value) if isinstance(value, str) else value


def _parse_year(value: object) -> int | str:
    text = str(value).strip().lower()
    if text.isdecimal() and FIRST_YEAR <= int(text) <= date.today().year:
        return int(text)
    if text != "latest":
        raise ValueError(f"use a past year from {FIRST_YEAR} on, or latest")
    return text


def _parse_date(value: object) -> date | str | None:
    if value is None:
        return None
    text = str(value).strip().lower()
    try:
        return text if text == "latest" else date.fromisoformat(text)
    except ValueError:
        raise ValueError("use a date such as 2019-01-01, or latest") from None


def split_codes(value: Any) -> list[str]:
    """The codes in a list, or in a text between commas or spaces. `CBSA: 39300` is one code."""
    text = " ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    return re.sub(r"(?i)cbsa\s*:\s*", "cbsa:", text).replace(",", " ").split()


def _parse_counties(value: Any) -> tuple[str, ...]:
    codes = split_codes(value)
    for code in codes:
        if not re.fullmatch("[0-9]{4,5}", code):
            raise ValueError(f"{code!r} is not a county's five-digit FIPS code")
    return tuple(sorted({code.zfill(5) for code in codes}))


def _parse_area(value: Any) -> tuple[str, ...]:
    codes = split_codes(value)
    cbsas = {code for code in codes if re.fullmatch("cbsa:[0-9]{5}", code)}
    return (*_parse_counties([code for code in codes if code not in cbsas]), *sorted(cbsas))


def _parse_areas(value: Any) -> dict[str, tuple[str, ...]]:
    if isinstance(value, str) and not value.lstrip().startswith("{"):
        entries = [entry.partition("=")[::2] for entry in value.split(";") if entry.strip()]
    else:
        entries = list((json.loads(value) if isinstance(value, str) else value).items())
    areas = {name.strip().lower(): _parse_area(counties) for name, counties in entries}
    # A name becomes a file name beside the counties' own.
    if not all(re.fullmatch("[a-z][a-z0-9_-]{0,49}", name) and counties for name, counties in areas.items()):
        raise ValueError("write name=county,county;name=cbsa:39300, with names such as kansas-city")
    if len(areas) < len(entries):
        raise ValueError("two areas have one name")
    return areas


AnyCase = BeforeValidator(_lowercase)
Names = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split_names)]


class Settings(BaseSettings):
    """All settings. A field's description is its help text in Dagster's launchpad.

    The Census API key has no description, and is left out of the launchpad.
    """

    model_config = SettingsConfigDict(
        env_prefix="ODPIPE_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    data: Path = Field(default=Path("data"), description="Root of all downloads and outputs.")
    dataset: Annotated[Literal["census", "published", "sample", "places"], AnyCase] = Field(
        default="census", description="census, published, sample (synthetic), or your own places."
    )
    places: Path | None = Field(default=None, description="For places: a folder with one for each place.")
    place_facts: Path | None = Field(default=None, description="A file to read instead of its places.csv.")
    states: Names = Field(default=(), description="Comma-separated postal or FIPS codes, or all.")
    year: Annotated[int | Literal["latest"], NoDecode, BeforeValidator(_parse_year)] = Field(
        default=2018, description=f"The year of the census dataset: {FIRST_YEAR} or later, or latest."
    )
    osm_date: Annotated[date | Literal["latest"] | None, NoDecode, BeforeValidator(_parse_date)] = Field(
        default=None, description="The date of OpenStreetMap, or latest. Unset: the 1 January after the year."
    )
    job_type: Annotated[
        Literal["JT00", "JT01", "JT02", "JT03", "JT04", "JT05"], BeforeValidator(_uppercase)
    ] = Field(default="JT00", description="LODES jobs: JT00 all, JT01 primary, JT02 private, up to JT05.")
    poi_source: Annotated[Literal["extract", "overpass"], AnyCase] = Field(
        default="extract", description="extract (Geofabrik's state files), or overpass for a few counties."
    )
    overpass_counties: Annotated[tuple[str, ...], NoDecode, BeforeValidator(_parse_counties)] = Field(
        default=(), description="With overpass, the only counties that get POIs. Unset: all of each state."
    )
    areas: Annotated[dict[str, tuple[str, ...]], NoDecode, BeforeValidator(_parse_areas)] = Field(
        default={}, description="Named areas of several counties: kansas-city=29095,20091;other=cbsa:39300"
    )
    models: Names = Field(default=(), description="Comma-separated model names. Unset: all but worldnet.")
    model_options: Annotated[dict[str, dict[str, Any]], NoDecode, BeforeValidator(_parse_json)] = Field(
        default={}, description='Changes to model configs, as JSON: {"gbrt": {"trees": 100}}.'
    )
    protocol: Annotated[Literal["odpipe", "paper"], AnyCase] = Field(
        default="odpipe", description="odpipe, or paper for the paper's ten models as it describes them."
    )
    schedule: Annotated[Literal["default", "long"], AnyCase] = Field(
        default="default", description="default, or long for up to 15 minutes of one core for each learner."
    )
    tracks: Annotated[Literal["totals", "all"], AnyCase] = Field(
        default="totals", description="totals, or all to fit every model on population only as well."
    )
    seeds: int = Field(default=1, ge=1, le=100, description="Fits per model.")
    device: Annotated[Literal["auto", "cpu", "cuda"], AnyCase] = Field(
        default="auto", description="Where neural models run: auto, cpu or cuda."
    )
    scenarios: Names = Field(
        default=(), description="Transfer scenarios: nyc-seattle, or your own as name=36061+36005:53033."
    )
    hidden_features: int = Field(default=40, ge=0, description="Features that a scenario's target lacks.")
    known_flows: int = Field(default=10_000, ge=0, description="Pairs of the target whose flow is given.")
    known_from: Annotated[Literal["all", "nonzero"], AnyCase] = Field(
        default="all", description="The pairs that known flows are drawn from: all or nonzero."
    )
    masks: int = Field(default=3, ge=1, le=100, description="Draws of hidden features and known flows.")
    experiments: Names = Field(
        default=(), description="Transfer experiments beyond the three tables, by name, or all."
    )
    division: str = Field(
        default="",
        description="The census division that cross_training holds out. Unset: that with most test counties.",
    )
    mirror: str | None = Field(
        default=None, repr=False, description="A folder or base URL that replaces every source."
    )
    request_interval: float = Field(
        default=0.5, ge=0, le=60, description="Seconds between two requests to one server."
    )
    retry_wait: float = Field(
        default=60, ge=0, le=3600, description="Seconds to wait after a refusal. It doubles three times."
    )
    census_api_key: SecretStr | None = Field(
        default=None, validation_alias="CENSUS_API_KEY", exclude=True, repr=False
    )

    @field_validator("data", "places", "place_facts")
    @classmethod
    def _absolute(cls, path: Path | None) -> Path | None:
        return path and path.expanduser().resolve()

    @field_validator("mirror")
    @classmethod
    def _unambiguous(cls, mirror: str | None) -> str | None:
        split_mirror(mirror or "")
        return mirror

    @property
    def synthetic(self) -> bool:
        """Whether the data is made up, which every output must then say."""
        return self.dataset == "sample"

    @property
    def area_nouns(self) -> tuple[str, str]:
        """What one of the dataset's areas is called, and several."""
        return ("place", "places") if self.dataset == "places" else ("county", "counties")

    @property
    def raw_dir(self) -> Path:
        """The folder of downloads, which all datasets share."""
        return self.data / "raw"

    @property
    def dataset_dir(self) -> Path:
        """The folder of the dataset. Each setting that changes what the data means adds to its name."""
        if self.dataset != "census":
            return self.data / self.dataset
        parts = ["census", str(self.year)]
        if self.job_type != "JT00":
            parts.append(self.job_type.lower())
        if self.osm_date and (self.year == "latest" or self.osm_date != date(self.year + 1, 1, 1)):
            parts.append(f"osm-{self.osm_date}")
        if self.poi_source == "overpass" and self.overpass_counties:
            parts.append("overpass")
        return self.data / "-".join(parts)


def load_settings(**overrides: Any) -> Settings:
    """Read the environment; `overrides` that are not None win over it."""
    try:
        return Settings(**{name: value for name, value in overrides.items() if value is not None})
    except ValidationError as error:
        problem = error.errors()[0]
        variable = f"ODPIPE_{problem['loc'][0]}".upper()
        reason = problem["msg"].removeprefix("Value error, ")
        given = problem["input"]
        if variable == "ODPIPE_MIRROR" or "@" in str(given):
            given = without_login(str(given))
        raise SettingError(f"{variable}={given!r} is not valid: {reason}.") from None
