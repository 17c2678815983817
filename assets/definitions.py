"""The catalogue's assets, with the jobs, the schedule and the sensor that look after them."""

from typing import Any, cast

import dagster as dg

from odpipe.pipeline.catalog import CHECKS, Asset
from odpipe.settings import Settings

from . import console
from .events import Graph
from .execution import executor
from .launchpad import as_refusal, settings_resource
from .refresh import refresh_job, refresh_schedule
from .steps import Steps

_CROSS_COUNTY = "cross_county_flows"


def definitions(settings: Settings) -> dg.Definitions:
    """All definitions for the dataset that `settings` select. Nothing is read from the store or fetched."""
    console.install()
    with as_refusal():
        graph = Graph.of(settings)
    steps = Steps(graph)
    refresh = refresh_job(steps)

    @dg.sensor(minimum_interval_seconds=30, default_status=dg.DefaultSensorStatus.RUNNING)
    def what_is_on_disk(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        """Keeps every asset's and check's status true to the disk. It builds and downloads nothing."""
        context.update_cursor(graph.report_all(context.instance, context.cursor))
        return dg.SkipReason(f"The assets show what is in {settings.dataset_dir}.")

    return dg.Definitions(
        assets=[_asset(asset, steps) for asset in graph.assets.values()],
        jobs=[refresh, *([_all_states_job(steps)] if _CROSS_COUNTY in graph.assets else [])],
        schedules=[refresh_schedule(refresh, settings)],
        sensors=[what_is_on_disk],
        resources={"settings": settings_resource(settings)},
        executor=executor(settings),
    )


def _all_states_job(steps: Steps) -> dg.JobDefinition:
    @dg.job
    def all_cross_county_flows() -> None:
        """Build cross_county_flows, and the od_matrices behind it, for every selected state."""
        steps.fan_out("all", _CROSS_COUNTY, ["cross_county"], {})

    return all_cross_county_flows


def _asset(asset: Asset, steps: Steps) -> dg.AssetsDefinition:
    common: dict[str, Any] = {
        "name": asset.name,
        "group_name": asset.group,
        "description": asset.description,
        "code_version": asset.code_version,
        "partitions_def": dg.StaticPartitionsDefinition(asset.partitions) if asset.partitions else None,
    }
    if asset.stages:
        # Dagster's CLI never builds upstream assets, so these plan what the store lacks, and fan out over it.
        @dg.graph_asset(ins={dep: _input(steps.graph.assets[dep], asset) for dep in asset.deps}, **common)
        def staged(**upstream: Any) -> Any:
            done = steps.fan_out(asset.name, asset.name, asset.stages, {"upstream": list(upstream.values())})
            return steps.finish_op(asset, done)(**done)

        return staged

    checks = [
        dg.AssetCheckSpec(c, asset=asset.name, description=CHECKS[c], blocking=True) for c in asset.checks
    ]

    def single(context: dg.AssetExecutionContext) -> Any:
        yield from steps.finish(context.op_execution_context, asset)

    common |= {"deps": asset.deps, "check_specs": checks, "required_resource_keys": {"settings"}}
    return cast(dg.AssetsDefinition, dg.asset(**common)(single))


def _input(upstream: Asset, asset: Asset) -> dg.AssetIn:
    # A model reads every state, where Dagster would look for a state with the model's name.
    mapping = dg.AllPartitionMapping() if upstream.partitions not in ((), asset.partitions) else None
    return dg.AssetIn(upstream.name, dagster_type=dg.Nothing, partition_mapping=mapping)
