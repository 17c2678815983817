"""The raw files and the county tables, partitioned by state, and the named areas."""

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import dagster as dg

from odpipe.states import SAMPLE_STATE, STATES, select_states

from .handover import on_worker
from .resources import SettingsResource, clear_errors

if TYPE_CHECKING:
    from odpipe.storage.schemas import TableName
    from odpipe.tables.state_files import Source
    from odpipe.tables.state_tables import StateTables

_SAMPLE = os.environ.get("ODPIPE_DATASET", "").strip().lower() == "sample"
# A worker serves runs of any dataset.
_STATES = (*STATES, SAMPLE_STATE) if on_worker() else (SAMPLE_STATE,) if _SAMPLE else STATES
BY_STATE = dg.StaticPartitionsDefinition([state.fips for state in _STATES])

RAW_ASSETS: "dict[str, tuple[Source, ...]]" = {
    "lodes_files": ("lodes", "lodes_aux", "crosswalk"),
    "acs_files": ("acs",),
    "tract_boundaries": ("tiger", "cartographic"),
    "osm_extracts": ("osm",),
}
TABLE_ASSETS: "dict[str, TableName]" = {
    "tract_centroids": "zones",
    "distance_matrices": "distances",
    "demographics": "demographics",
    "poi_counts": "pois",
    "od_matrices": "od",
}
_CHECKS = {
    "schema_and_ranges": "Every file has its table's columns and types, and every value is in range.",
    "zones_agree": "Every file is about exactly the zones of its county.",
    "jobs_accounted_for": "Every job is placed, leaves its county, or is among at most 0.1% unmatched.",
}


def _open(context: dg.AssetExecutionContext, settings: SettingsResource) -> "StateTables":
    from odpipe.tables.datasets import open_census

    dataset = open_census(settings.load())
    return dataset.tables(*select_states([context.partition_key], dataset.available))


def _raw_asset(name: str, description: str) -> dg.AssetsDefinition:
    @dg.asset(name=name, description=description, partitions_def=BY_STATE, group_name="sources")
    @clear_errors()
    def files(context: dg.AssetExecutionContext, settings: SettingsResource) -> dg.MaterializeResult[Any]:
        from .state_metadata import raw_facts

        version, metadata = raw_facts(_open(context, settings), RAW_ASSETS[name])
        return dg.MaterializeResult(metadata=metadata, data_version=dg.DataVersion(version))

    return files


def _table_asset(name: str, description: str, *deps: str) -> dg.AssetsDefinition:
    table = TABLE_ASSETS[name]
    checks = [check for check in _CHECKS if check != "jobs_accounted_for" or table == "od"]

    @dg.asset(
        name=name,
        description=description,
        deps=deps,
        partitions_def=BY_STATE,
        group_name="county_tables",
        kinds={"parquet"},
        check_specs=[dg.AssetCheckSpec(c, asset=name, description=_CHECKS[c], blocking=True) for c in checks],
    )
    def tables(context: dg.AssetExecutionContext, settings: SettingsResource) -> Iterator[Any]:
        from odpipe.tables.checks import CheckError

        from .state_metadata import table_facts

        with clear_errors():
            state = _open(context, settings)
            try:
                state.build([table])
                state.check(table)
            except CheckError as error:
                if error.check in checks:
                    yield dg.AssetCheckResult(check_name=error.check, passed=False, description=str(error))
                raise
        version, metadata = table_facts(state, table)
        yield dg.MaterializeResult(
            metadata=metadata,
            data_version=dg.DataVersion(version),
            check_results=[dg.AssetCheckResult(check_name=check, passed=True) for check in checks],
        )

    return tables


@dg.asset(deps=list(TABLE_ASSETS), group_name="county_tables", kinds={"parquet"})
@clear_errors()
def named_areas(settings: SettingsResource) -> dg.MaterializeResult[Any]:
    """The five tables of each area in ODPIPE_AREAS, such as a city. Builds the states it lacks."""
    from odpipe.tables.datasets import open_census

    built = {area.name: area.build().details for area in open_census(settings.load()).named_areas()}
    return dg.MaterializeResult(metadata={"areas": dg.MetadataValue.json(built)})


STATE_ASSETS = [
    _raw_asset("lodes_files", "LODES jobs by home and work block, and the crosswalk. Some years are absent."),
    _raw_asset("acs_files", "ACS five-year estimates by tract, from the API or the Summary File."),
    _raw_asset("tract_boundaries", "TIGER/Line and cartographic tract polygons."),
    _raw_asset("osm_extracts", "Geofabrik's dated OpenStreetMap extract, or Overpass's answers by county."),
    _table_asset(
        "tract_centroids", "A row is a tract, with its centroid, land area and polygon.", "tract_boundaries"
    ),
    _table_asset(
        "distance_matrices",
        "A row is a pair of a county's tracts: metres between centroids, and whether they touch.",
        "tract_centroids",
    ),
    _table_asset(
        "demographics", "A row is a tract's 97 ACS features; unknown is null.", "acs_files", "tract_centroids"
    ),
    _table_asset(
        "poi_counts",
        "A row is a tract's points of interest in 34 categories.",
        "osm_extracts",
        "tract_centroids",
    ),
    _table_asset(
        "od_matrices",
        "A row is a pair of a county's tracts: jobs with a home in the first and work in the second.",
        "lodes_files",
        "tract_centroids",
    ),
    named_areas,
]


def materializations(state: "StateTables", tables: "list[TableName]") -> Iterator[dg.AssetMaterialization]:
    """Events for `tables` and their raw files, where an op and not their own assets built them."""
    from odpipe.tables.state_tables import READS

    from .state_metadata import raw_facts, table_facts

    read = {source for table in tables for source in READS[table]}
    facts = {name: raw_facts(state, sources) for name, sources in RAW_ASSETS.items() if read & set(sources)}
    facts |= {name: table_facts(state, table) for name, table in TABLE_ASSETS.items() if table in tables}
    for name, (version, metadata) in facts.items():
        tags = {"dagster/data_version": version}
        yield dg.AssetMaterialization(name, partition=state.files.state.fips, metadata=metadata, tags=tags)
