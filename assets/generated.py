"""Generated flows, for the counties that have no observed ones."""

from typing import Any

import dagster as dg

from .resources import SettingsResource, clear_errors


@dg.asset(
    deps=["published_dataset", "distance_matrices", "demographics", "poi_counts", "od_matrices"],
    group_name="planning",
    kinds={"parquet"},
)
@clear_errors()
def generated_od(settings: SettingsResource) -> dg.MaterializeResult[Any]:
    """A row is a pair of tracts in a county that LODES leaves out: a model's flow, with its 80% interval.

    Never scored or trained on. Builds the tables that it lacks.
    """
    from odpipe.benchmark.summary import markdown_rows
    from odpipe.generation.counties import FOLDER, ensure_generated

    loaded = settings.load()
    counties = ensure_generated(loaded)
    rows = [[county, facts["zones"], facts["commuters"]] for county, facts in counties.items()]
    return dg.MaterializeResult(
        metadata={
            "generated": True,
            "synthetic": loaded.synthetic,
            "counties": len(counties),
            "summary": dg.MetadataValue.md(markdown_rows(["County", "Zones", "Commuters"], rows)),
            "path": dg.MetadataValue.path(loaded.dataset_dir / FOLDER),
        }
    )
