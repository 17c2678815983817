"""From what is on disk to what Dagster shows: materializations, their versions and lineage, and checks.

A step often builds more than its own asset, and files also come and go outside Dagster. So nothing is
logged where it is built: steps and the sensor compare the receipts with the latest events, and mend those.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import dagster as dg

from odpipe.errors import OdpipeError
from odpipe.pipeline.catalog import DATASET_GROUPS, Asset, assets_for
from odpipe.settings import Settings
from odpipe.storage.files import value_digest

from .history import CODE_VERSION, DATA_VERSION, History, Shown
from .launchpad import as_config, parse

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
        return [name for name, asset in self.assets.items() if asset.group in DATASET_GROUPS]

    def touched_by(self, asset: Asset) -> set[str]:
        """What building `asset` may build. New boundaries take all of a state's tables along."""
        upstream = (self.touched_by(self.assets[dep]) for dep in asset.deps)
        return {asset.name, *self.dataset_assets}.union(*upstream)

    def report(
        self,
        context: dg.OpExecutionContext,
        settings: Settings,
        names: Iterable[str],
        partition: str = "",
        failed: str = "",
    ) -> None:
        """From a step. `partition` narrows the assets that have it; the asset `failed` is left as failed."""
        # A launchpad can choose another dataset, which must not pass for this one.
        if settings.dataset_dir == self.settings.dataset_dir:
            reporter = _Reporter(self, context.instance, settings)
            chosen = [asset for name, asset in self.assets.items() if name in names]
            for asset in chosen:
                if asset.name != failed:
                    reporter.report(asset, partition, context.log_event)
            for check in (check for asset in chosen for check in reporter.checks(asset)):
                context.log_event(check)  # type: ignore[arg-type]

    def report_all(self, instance: dg.DagsterInstance, cursor: str | None) -> str:
        """From the sensor. Returns a cursor that keeps it from repeating the checks."""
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
        for check in checks if state != cursor else ():
            instance.report_runless_asset_event(check)
        return state


def metadata_of(product: "Product", *, built: bool = True) -> dict[str, Any]:
    from odpipe.pipeline.product import Markdown

    def shown(fact: Any) -> Any:
        if isinstance(fact, Markdown):
            return dg.MetadataValue.md(str(fact))
        return dg.MetadataValue.json(fact) if isinstance(fact, dict | list) else fact

    settings = product.selection.settings
    about = {"synthetic": settings.synthetic, "folder": settings.dataset_dir, "settings": as_config(settings)}
    facts = product.facts() if built else {"outdated": _OUTDATED}
    return {name: shown(fact) for name, fact in (facts | about).items()}


class _Reporter:
    """`run` is the settings of the run that reports. The sensor has none."""

    def __init__(self, graph: Graph, instance: dg.DagsterInstance, run: Settings | None = None) -> None:
        self.graph, self.instance, self.run = graph, instance, run
        self.history = History(instance, graph.assets)
        self._selections: dict[str, Selection] = {}

    def report(self, asset: Asset, partition: str, log: Callable[[dg.AssetMaterialization], None]) -> None:
        latest = self.history.latest(asset)
        folder = str(self.graph.settings.dataset_dir)
        ours = {key: shown for key, shown in latest.items() if shown.metadata.get("folder") == folder}
        keys = [partition] if partition in asset.keys else asset.keys
        found = {key: self._find(asset, key, ours.get(key)) for key in keys}
        gone = {key for key, (_, status) in found.items() if status.freshness == "missing"}
        if (gone & latest.keys()) or (latest.keys() - ours.keys() - set(asset.keys)):
            # Dagster cannot forget one partition, so the others are reported again. Runs keep their logs.
            found, ours = {key: self._find(asset, key, ours.get(key)) for key in asset.keys}, {}
            self.instance.wipe_assets([dg.AssetKey(asset.name)])
        # A step cannot tell its own run from one that failed.
        failed = self.history.failed(asset) if asset.partitions and not self.run else set()
        for key, (product, (freshness, version)) in found.items():
            shown = ours.get(key)
            green = shown.tags[DATA_VERSION] if shown and self.history.in_sync(asset, key, shown) else None
            event = partial(dg.AssetMaterialization, asset.name, partition=key or None)
            if version and (version != green or key in failed):
                tags = {DATA_VERSION: version, **self.history.lineage(asset, key)}
                log(event(metadata=metadata_of(product), tags=tags))
            elif freshness == "stale" and key not in failed and (green or not shown):
                # No code has this version, so the UI says "Unsynced".
                outdated = event(
                    metadata=metadata_of(product, built=False),
                    tags={DATA_VERSION: green or "outdated", CODE_VERSION: "outdated"},
                )
                # Inside a run, a backfill would count the asset as done.
                self.instance.report_runless_asset_event(outdated)
        self.history.forget(asset)

    def checks(self, asset: Asset) -> Iterator[dg.AssetCheckEvaluation]:
        """Over all states. A table that fails a check is never kept, so those on disk have passed."""
        settings, states = self.run or self.graph.settings, asset.partitions if asset.checks else ()
        failures = [found for key in states if (found := self._product(asset, key, settings).failure())]
        for check in asset.checks if failures or (states and self.history.latest(asset)) else ():
            broken = [failure.message for failure in failures if failure.check == check]
            text = "\n\n".join(broken) or "It holds in every state that is built."
            yield dg.AssetCheckEvaluation(dg.AssetKey(asset.name), check, not broken, description=text)

    def _find(self, asset: Asset, key: str, shown: Shown | None) -> "tuple[Product, Status]":
        """The product under whichever settings fit best: the run's, its own, or the environment's."""
        from odpipe.pipeline.product import Status

        own = None
        with suppress(OdpipeError):
            own = parse(shown.metadata["settings"]) if shown else None
        found = []
        for settings in filter(None, (self.run, own, self.graph.settings)):
            product, status = self._product(asset, key, settings), Status("stale" if shown else "missing")
            with suppress(OdpipeError):
                status = product.status()
            if status.version:
                return product, status
            found.append((product, status))
        return min(found, key=lambda one: one[1].freshness == "missing")

    def _product(self, asset: Asset, key: str, settings: Settings) -> "Product":
        from odpipe.benchmark.selection import Selection
        from odpipe.pipeline.planner import PRODUCTS

        selection = self._selections.setdefault(settings.model_dump_json(), Selection(settings))
        return PRODUCTS[asset.name](selection, key)
