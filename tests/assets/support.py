"""Runs in this process, on definitions made from the test's environment."""

import dagster as dg
from odpipe.assets.definitions import definitions

from odpipe.settings import load_settings

RAW = {"lodes_files", "acs_files", "tract_boundaries", "osm_extracts"}
TABLES = {"tract_centroids", "distance_matrices", "demographics", "poi_counts", "od_matrices"}


def launchpad(**settings):
    return {"resources": {"settings": {"config": settings}}}


def materialize(selection, partition=None, instance=None, **settings):
    """`settings` are typed into the launchpad."""
    defs = definitions(load_settings())
    return dg.materialize(
        defs.assets,
        selection=selection,
        partition_key=partition,
        resources=defs.resources,
        run_config=launchpad(**settings),
        instance=instance,
        raise_on_error=False,
    )


def events(result):
    """The latest materialization of each asset and partition in a run."""
    logged = (event.materialization for event in result.get_asset_materialization_events())
    return {(event.asset_key.path[0], event.partition): event for event in logged}


def choose(monkeypatch, **settings):
    """Set the `ODPIPE_*` variables of `settings`, for this test."""
    for name, value in settings.items():
        monkeypatch.setenv(f"ODPIPE_{name.upper()}", str(value))
