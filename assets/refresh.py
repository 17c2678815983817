"""The monthly refresh: ask the sources, rebuild the states that changed, and then the fits and the table."""

import os
from collections.abc import Iterator

import dagster as dg
from pydantic import TypeAdapter, ValidationError

from odpipe.errors import SettingError
from odpipe.settings import Settings

from .console import show
from .launchpad import Refusal
from .steps import Steps, open_product, step

_TABLE = "benchmark_table"


def refresh_job(steps: Steps) -> dg.JobDefinition:
    """The job `refresh`: a step for each state, then the named areas, the fits and the table."""
    graph = steps.graph

    @step("refresh_areas", ["cpu"], out=dg.Out(is_required=False))
    def refresh_areas(context: dg.OpExecutionContext) -> Iterator[dg.Output[None]]:
        """Bring the named areas up to date. The run ends here if the states are too few for a benchmark."""
        with open_product(context, "named_areas") as areas:
            if areas.states:
                areas.build()
                graph.report(context, areas.selection.settings, ["named_areas"])
            try:
                areas.selection.require_all_parts(areas.selection.dataset.expected_parts())
            except SettingError as reason:
                context.log.info(f"The tables are fresh, and there is no benchmark to refresh. {reason}")
                return
        yield dg.Output(None)

    @step("write_table", ["cpu", "gpu"])
    def write_table(context: dg.OpExecutionContext) -> None:
        """Write the benchmark table from the refreshed fits."""
        with open_product(context, _TABLE) as table:
            table.build()
            show(table.announcement())
            graph.report(context, table.selection.settings, graph.touched_by(graph.assets[_TABLE]))

    @dg.job
    def refresh() -> None:
        """Rebuild what depends on a source that changed. A state that fails keeps its tables."""
        areas = refresh_areas(**steps.chain("refresh", _TABLE, "refresh_state", "refresh_cross_county"))
        write_table(**steps.fan_out("refresh", _TABLE, graph.assets[_TABLE].stages, {"upstream": areas}))

    return refresh


def refresh_schedule(job: dg.JobDefinition, settings: Settings) -> dg.ScheduleDefinition:
    """The schedule of `job`, as ODPIPE_REFRESH and ODPIPE_REFRESH_CRON set it."""
    status = dg.DefaultScheduleStatus.RUNNING if _starts_running() else dg.DefaultScheduleStatus.STOPPED
    cron = os.environ.get("ODPIPE_REFRESH_CRON") or "0 6 2 * *"

    def monthly_refresh() -> dg.RunRequest | dg.SkipReason:
        """Refreshes the selected states, the fits and the table."""
        if settings.dataset not in ("census", "sample"):
            return dg.SkipReason(f"The {settings.dataset} dataset has no sources to ask for changes.")
        return dg.RunRequest()

    try:
        return dg.schedule(cron, job=job, execution_timezone="UTC", default_status=status)(monthly_refresh)
    except dg.DagsterInvalidDefinitionError:
        raise Refusal(
            f"ODPIPE_REFRESH_CRON={cron!r} is not valid: write five fields, as in 0 6 2 * *."
        ) from None


def _starts_running() -> bool:
    # Whoever only opens the UI has not asked for gigabytes to be downloaded.
    text = os.environ.get("ODPIPE_REFRESH", "").strip() or "off"
    try:
        return TypeAdapter(bool).validate_python(text)
    except ValidationError:
        raise Refusal(f"ODPIPE_REFRESH={text!r} is not valid: write on or off.") from None
