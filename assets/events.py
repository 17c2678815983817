"""From what is on disk to what Dagster shows: materializations, their versions and lineage, and checks.

A step often builds more than its own asset, and files also come and go outside Dagster. So nothing is
logged where it is built: steps and the sensor compare the receipts with the latest events, and mend those.
"""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import dagster as dg

from odpipe.errors import OdpipeError
from odpipe.pipeline.catalog import DATASET_GROUPS, Asset, assets_for
from odpipe.settings import Settings
from odpipe.storage.files import value_digest

from .history import CODE_VERSION, DATA_VERSION, History, LatestEvent
from .launchpad import as_config, from_config

if TYPE_CHECKING:
    from odpipe.benchmark.selection import Selection
    from odpipe.pipeline.product import Product, Status

_OUTDATED = "Its sources, settings, code or files have changed since it was built. Materialize it again."


@dataclass(frozen=True)
class Graph:
    """The assets of the dataset that `settings` select."""

    settings: Settings
    assets: dict[str, Asset]

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(settings, assets_for(settings))

    @property
    def dataset_assets(self) -> list[str]:
        """The names of the assets that hold raw files and tables, as opposed to fits and results."""
        return [name for name, asset in self.assets.items() if asset.group in DATASET_GROUPS]

    def touched_by(self, asset: Asset) -> set[str]:
        """The names of the assets that building `asset` may also build.

        The dataset's assets are always among them, because new boundaries rebuild all of a state's tables.
        """
        upstream = (self.touched_by(self.assets[dep]) for dep in asset.deps)
        return {asset.name, *self.dataset_assets}.union(*upstream)

    def report(
        self,
        context: dg.OpExecutionContext,
        settings: Settings,
        names: Collection[str],
        partition: str = "",
        failed: str = "",
    ) -> None:
        """From inside a step, bring the events and the checks of the assets `names` in line with the disk.

        `settings` are the run's. An asset that has `partition` is reported for that one alone. The asset
        named `failed` gets no event, so that the UI goes on showing its failure.
        """
        # A launchpad can choose another dataset, which must not pass for this one.
        if settings.dataset_dir != self.settings.dataset_dir:
            return
        reporter = _Reporter(self, context.instance, settings)
        chosen = [asset for name, asset in self.assets.items() if name in names]
        for asset in chosen:
            if asset.name != failed:
                reporter.report(asset, partition, context.log_event)
        for asset in chosen:
            for check in reporter.checks(asset):
                context.log_event(check)  # type: ignore[arg-type]

    def report_all(self, instance: dg.DagsterInstance, cursor: str | None) -> str:
        """From the sensor, bring every asset's events and checks in line with the disk.

        Returns the sensor's next cursor, which keeps it from logging the same checks again.
        """
        reporter = _Reporter(self, instance)
        for asset in self.assets.values():
            reporter.report(asset, "", instance.report_runless_asset_event)
        checks = [check for asset in self.assets.values() for check in reporter.checks(asset)]
        # A check counts only if it comes after its asset's last event, and the last run that planned it.
        events = [
            one.id
            for asset in self.assets.values()
            if asset.checks
            for one in reporter.history.latest(asset).values()
        ]
        runs = [(run.storage_id, run.end_time) for run in instance.get_run_records(limit=1)]
        state = value_digest([events, runs, [check.description for check in checks]])
        if state != cursor:
            for check in checks:
                instance.report_runless_asset_event(check)
        return state


def metadata_of(product: Product, *, built: bool = True) -> dict[str, Any]:
    """The metadata of a product's event. Its `folder` and `settings` let later reports find the product."""
    from odpipe.pipeline.product import Markdown

    def rendered(fact: Any) -> Any:
        if isinstance(fact, Markdown):
            return dg.MetadataValue.md(str(fact))
        return dg.MetadataValue.json(fact) if isinstance(fact, dict | list) else fact

    settings = product.selection.settings
    about = {"synthetic": settings.synthetic, "folder": settings.dataset_dir, "settings": as_config(settings)}
    facts = product.facts() if built else {"outdated": _OUTDATED}
    return {name: rendered(fact) for name, fact in (facts | about).items()}


class _Reporter:
    """Compares products with their events. `run` is the reporting run's settings, or None for the sensor."""

    def __init__(self, graph: Graph, instance: dg.DagsterInstance, run: Settings | None = None) -> None:
        self.graph, self.instance, self.run = graph, instance, run
        self.history = History(instance, graph.assets)
        self._selections: dict[str, Selection] = {}

    def report(self, asset: Asset, partition: str, log: Callable[[dg.AssetMaterialization], None]) -> None:
        """Give `log` an event for each partition that is built but not shown so. Mark or wipe the others."""
        latest = self.history.latest(asset)
        folder = str(self.graph.settings.dataset_dir)
        ours = {key: shown for key, shown in latest.items() if shown.metadata.get("folder") == folder}
        keys = [partition] if partition in asset.keys else asset.keys
        found = {key: self._find(asset, key, ours.get(key)) for key in keys}
        gone = {key for key, (_, status) in found.items() if status.freshness == "missing"}
        of_other_datasets = latest.keys() - ours.keys() - set(asset.keys)
        if gone & latest.keys() or of_other_datasets:
            # Dagster cannot forget one partition, so the others are reported again. Runs keep their logs.
            found, ours = {key: self._find(asset, key, ours.get(key)) for key in asset.keys}, {}
            self.instance.wipe_assets([dg.AssetKey(asset.name)])
        # A step cannot tell its own run from one that failed.
        failed = self.history.failed(asset) if asset.partitions and not self.run else set()
        for key, (product, (freshness, version)) in found.items():
            shown = ours.get(key)
            in_sync = shown and self.history.in_sync(asset, key, shown)
            synced_version = shown.tags[DATA_VERSION] if shown and in_sync else None
            event = partial(dg.AssetMaterialization, asset.name, partition=key or None)
            if version and (version != synced_version or key in failed):
                tags = {DATA_VERSION: version, **self.history.lineage(asset, key)}
                log(event(metadata=metadata_of(product), tags=tags))
            elif freshness == "stale" and key not in failed and (synced_version or not shown):
                # No code has this version, so the UI says "Unsynced".
                outdated = event(
                    metadata=metadata_of(product, built=False),
                    tags={DATA_VERSION: synced_version or "outdated", CODE_VERSION: "outdated"},
                )
                # Inside a run, a backfill would count the asset as done.
                self.instance.report_runless_asset_event(outdated)
        self.history.forget(asset)

    def checks(self, asset: Asset) -> Iterator[dg.AssetCheckEvaluation]:
        """Each check's result over all states. A table that fails is never kept, so those on disk passed."""
        if not asset.checks:
            return
        products = (self._product(asset, key, self.run or self.graph.settings) for key in asset.partitions)
        failures = [failure for product in products if (failure := product.failure())]
        if not (failures or self.history.latest(asset)):
            return
        for check in asset.checks:
            broken = [failure.message for failure in failures if failure.check == check]
            text = "\n\n".join(broken) or "It holds in every state that is built."
            yield dg.AssetCheckEvaluation(dg.AssetKey(asset.name), check, not broken, description=text)

    def _find(self, asset: Asset, key: str, shown: LatestEvent | None) -> tuple[Product, Status]:
        """The product and its status, under the first settings for which it is built, or else stale.

        Those are the run's, then the ones in its latest event, and then the environment's.
        """
        from odpipe.pipeline.product import Status

        own = None
        with suppress(OdpipeError):
            own = from_config(shown.metadata["settings"]) if shown else None
        found = []
        for settings in filter(None, (self.run, own, self.graph.settings)):
            product, status = self._product(asset, key, settings), Status("stale" if shown else "missing")
            with suppress(OdpipeError):
                status = product.status()
            if status.version:
                return product, status
            found.append((product, status))
        return next((one for one in found if one[1].freshness == "stale"), found[0])

    def _product(self, asset: Asset, key: str, settings: Settings) -> Product:
        from odpipe.benchmark.selection import Selection
        from odpipe.pipeline.planner import PRODUCTS

        selection = self._selections.setdefault(settings.model_dump_json(), Selection(settings))
        return PRODUCTS[asset.name](selection, key)
