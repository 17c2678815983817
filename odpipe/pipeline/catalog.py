"""The assets that the settings call for. This module is light, because every process of a run loads it."""

from dataclasses import dataclass, replace
from typing import Literal

from odpipe.models import registry
from odpipe.settings import Settings
from odpipe.states import SAMPLE_STATE, STATES, TERRITORIES, select_states
from odpipe.storage.code_digest import code_digest

# A stage is a set of tasks that can run in parallel. `planner.plan` lists them.
Stage = Literal[
    "refresh_state", "refresh_cross_county", "build_states", "cross_county", "fit", "cross_train", "transfer"
]

# The description of each asset check. `odpipe.tables.checks` has their code.
CHECKS = {
    "schema_and_ranges": "Every file has its table's columns and types, and every value is in range.",
    "zones_agree": "Every file is about exactly the zones of its county.",
    "jobs_accounted_for": "Every job is within a county, across two, or among at most 0.1% unmatched.",
    "features_present": "No feature is unknown in every tract of a state.",
}
_OWN_CHECKS = {"od_matrices": ("jobs_accounted_for",), "demographics": ("features_present",)}
_RAW_FILES = {
    "lodes_files": "LODES jobs by home and work block, and the crosswalk. Some years are absent.",
    "acs_files": "ACS five-year estimates by tract, from the API or the Summary File.",
    "tract_boundaries": "TIGER/Line and cartographic tract polygons.",
    "osm_extracts": "Geofabrik's dated OpenStreetMap extract, or Overpass's answers by county.",
}
# The function under `odpipe.tables` that makes each table, the assets that it reads, and what a row is.
_TABLES = {
    "tract_centroids": (
        "zones.state_zones",
        ("tract_boundaries",),
        "A row is a tract, with its centroid, land area and polygon.",
    ),
    "distance_matrices": (
        "zones.state_distances",
        ("tract_centroids",),
        "A row is a pair of a county's tracts: metres between centroids, and whether they touch.",
    ),
    "demographics": (
        "demographics.state_demographics",
        ("acs_files", "tract_centroids"),
        "A row is a tract's 97 ACS features; unknown is null.",
    ),
    "poi_counts": (
        "pois.state_pois",
        ("osm_extracts", "tract_centroids"),
        "A row is a tract's points of interest in 34 categories.",
    ),
    "od_matrices": (
        "od.state_flows",
        ("lodes_files", "tract_centroids"),
        "A row is a pair of a county's tracts: jobs with a home in the first and work in the second.",
    ),
}
DATASET_GROUPS = ("sources", "county_tables", "between_counties")


@dataclass(frozen=True)
class Asset:
    """An asset, in terms that need no Dagster.

    Attributes:
        code: The dotted names of the functions that make it.
        deps: The names of the assets that it reads.
        partitions: States' FIPS codes or models' names, or none.
        stages: These build whatever it needs, before its own last step.
        checks: Keys of `CHECKS`.
    """

    name: str
    group: str
    description: str
    code: tuple[str, ...]
    deps: tuple[str, ...] = ()
    partitions: tuple[str, ...] = ()
    stages: tuple[Stage, ...] = ()
    checks: tuple[str, ...] = ()

    @property
    def keys(self) -> tuple[str, ...]:
        """Its partitions, or else one empty key."""
        return self.partitions or ("",)

    @property
    def code_version(self) -> str:
        """A digest of `code` and of all that it can run."""
        return code_digest(*self.code)[:16]


# The one asset of each dataset that is imported whole, instead of being built from raw files by state.
_IMPORTED = {
    "published": Asset(
        "published_dataset",
        "county_tables",
        "The CommutingODGen release (LODES and ACS 2015) as the five county tables.",
        ("odpipe.tables.published._import_state",),
    ),
    "places": Asset(
        "places",
        "county_tables",
        "The zones and flows of each folder in ODPIPE_PLACES, read and checked.",
        ("odpipe.tables.places._write",),
    ),
}
# The dataset `places` lacks these assets.
_NEED_COUNTIES = ("cross_training", "causal_graph", "transfer_table", "generated_od")


def assets_for(settings: Settings) -> dict[str, Asset]:
    """The assets of the selected dataset by name, each after those that it depends on."""
    dataset = [_IMPORTED[settings.dataset]] if settings.dataset in _IMPORTED else _census_assets(settings)
    tables = tuple(asset.name for asset in dataset if asset.group == "county_tables" and not asset.stages)
    models = tuple(registry.entries())
    model_code = [entry.point.module for entry in registry.entries().values()]
    later = [
        Asset(
            "trained_models",
            "benchmark",
            "A partition is one model, fitted once for each seed on the training counties.",
            ("odpipe.benchmark.fits._train", "odpipe.benchmark.scores._score", *model_code),
            tables,
            models,
            ("build_states", "fit"),
        ),
        Asset(
            "benchmark_table",
            "benchmark",
            "A row is one model's mean scores on the test counties. It builds whatever it lacks.",
            ("odpipe.benchmark.table._write",),
            ("trained_models",),
            stages=("build_states", "fit"),
        ),
        Asset(
            "cross_training",
            "report",
            "A partition is one model; a row is its CPC from training on one kind of county to another.",
            ("odpipe.benchmark.cross_training._write",),
            ("trained_models",),
            models,
            ("build_states", "fit", "cross_train"),
        ),
        Asset(
            "causal_graph",
            "transfer",
            "A row is an edge between two features, in the graph of a scenario's source city.",
            ("odpipe.transfer.experiments.graph_tables._write",),
            tables,
            stages=("build_states",),
        ),
        Asset(
            "transfer_table",
            "transfer",
            "A row is one method's scores in one scenario, over the masks. It builds whatever it lacks.",
            ("odpipe.transfer.experiments.jobs._run", "odpipe.transfer.experiments.tables._write"),
            ("causal_graph",),
            stages=("build_states", "transfer"),
        ),
        Asset(
            "benchmark_report",
            "report",
            "One offline page about the latest benchmark table, which it builds only if that is missing or "
            "stale. It also shows cross_training and the transfer assets, where they have been built.",
            ("odpipe.report.build._write",),
            ("benchmark_table", "cross_training", "causal_graph", "transfer_table"),
            stages=("build_states", "fit"),
        ),
        Asset(
            "generated_od",
            "planning",
            "A row is a pair of tracts in a county that LODES leaves out: a generated flow, with its 80% "
            "interval, from an earlier LODES year where there is one. It is never scored or trained on.",
            ("odpipe.generation.counties._write",),
            tables,
            stages=("build_states",),
        ),
    ]
    left_out = _NEED_COUNTIES if settings.dataset == "places" else ()
    return {
        asset.name: replace(asset, deps=tuple(dep for dep in asset.deps if dep not in left_out))
        for asset in [*dataset, *later]
        if asset.name not in left_out
    }


def _census_assets(settings: Settings) -> list[Asset]:
    available = (SAMPLE_STATE,) if settings.synthetic else STATES
    states = tuple(state.fips for state in select_states(settings.states or ["all"], available))
    fetch = ("odpipe.tables.state_files.StateFiles.fetch",)
    assets = [Asset(name, "sources", text, fetch, partitions=states) for name, text in _RAW_FILES.items()]
    for name, (maker, deps, text) in _TABLES.items():
        code = ("odpipe.tables.state_tables.StateTables._write", f"odpipe.tables.{maker}")
        checks = ("schema_and_ranges", "zones_agree", *_OWN_CHECKS.get(name, ()))
        assets.append(Asset(name, "county_tables", text, code, deps, states, checks=checks))
    assets.append(
        Asset(
            "cross_county_flows",
            "between_counties",
            "A row is a pair of tracts in different counties: jobs with a home in the first, in any state, "
            "and work in the second, in this state.",
            ("odpipe.tables.cross_county.CrossCounty._write",),
            ("od_matrices",),
            states,
            checks=("schema_and_ranges", "jobs_accounted_for"),
        )
    )
    assets.append(
        Asset(
            "named_areas",
            "county_tables",
            "The five tables of each area in ODPIPE_AREAS, such as a city.",
            ("odpipe.tables.named_areas.NamedArea._write",),
            ("lodes_files", *_TABLES),
            stages=("build_states",),
        )
    )
    return assets


def check_settings(settings: Settings) -> None:
    """Refuse unknown states, models, options and experiments. It imports only what the settings name."""
    if settings.dataset == "places":
        from odpipe.tables.places import PlacesDataset

        PlacesDataset(settings).expected_parts()
    else:
        states = {"sample": (SAMPLE_STATE,), "census": STATES}.get(settings.dataset, STATES + TERRITORIES)
        select_states(settings.states, states)
    chosen = registry.select(settings.models, settings.protocol)
    # Making a model's config refuses a model that the paper lacks, and any option that the model lacks.
    if settings.protocol == "paper" and settings.models:
        for name in chosen:
            registry.find(name).config({}, protocol="paper")
    for name, options in settings.model_options.items():
        registry.find(name).config(options)
    if settings.division:
        from odpipe.benchmark.divisions import find_division

        find_division(settings.division)
    if settings.scenarios or settings.experiments:
        from odpipe.transfer.experiments.scenarios import select_scenarios
        from odpipe.transfer.experiments.trials import select_experiments

        select_scenarios(settings)
        select_experiments(settings.experiments)
