"""From what is on disk to what Dagster shows: materializations, their versions and lineage, and checks.

A step often builds more than its own asset, and files also come and go outside Dagster. So nothing is
logged where it is built: steps and the sensor compare the receipts with the latest events, and mend those.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import dagster as dg

from odpipe.errors import OdpipeError
from odpipe.pipeline.catalog import DATASET_GROUPS, Asset, assets_for
from odpipe.settings import Settings
from odpipe.storage.files import value_digest

from .launchpad import as_config, parse

if TYPE_CHECKING:
    from odpipe.benchmark.selection import Selection
    from odpipe.pipeline.product import Product, Status

_DATA, _CODE = "dagster/data_version", "dagster/code_version"
_INPUT, _POINTER = "dagster/input_data_version/", "dagster/input_event_pointer/"
_EVENTS_READ_PER_PARTITION = 20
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
            reporter = _Reporter(self, context.instance, context.log_event, settings, partition)
            chosen = [asset for name, asset in self.assets.items() if name in names]
            for asset in chosen:
                if asset.name != failed:
                    reporter.report(asset)
            for check in (check for asset in chosen for check in reporter.checks(asset)):
                context.log_event(check)  # type: ignore[arg-type]

    def report_all(self, instance: dg.DagsterInstance, cursor: str | None) -> str:
        """From the sensor. Returns a cursor that keeps it from repeating the checks."""
        reporter = _Reporter(self, instance, instance.report_runless_asset_event, None)
        for asset in self.assets.values():
            reporter.report(asset)
        checks = [check for asset in self.assets.values() for check in reporter.checks(asset)]
        # A check counts only if it comes after its asset's last event, and the last run that planned it.
        events = [one.id for name in self.dataset_assets for one in reporter.shown(name).values()]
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


def _event_id(pointer: str) -> int:
    return int(pointer) if pointer.isdecimal() else 0


class _Shown(NamedTuple):
    """The latest event of a partition. `since` is the id of the first event with its data version."""

    id: int
    since: int
    tags: dict[str, str]
    metadata: dict[str, Any]


@dataclass
class _Reporter:
    """`run` is the settings of the run that reports, or None in the sensor."""

    graph: Graph
    instance: dg.DagsterInstance
    log: Callable[[dg.AssetMaterialization], None]
    run: Settings | None
    partition: str = ""
    _shown: dict[str, dict[str, _Shown]] = field(default_factory=dict)
    _selections: "dict[str, Selection]" = field(default_factory=dict)

    def report(self, asset: Asset) -> None:
        shown, failed = self.shown(asset.name), self._failed(asset)
        found = {key: self._find(asset, key, shown.get(key)) for key in self._keys(asset)}
        if any(
            found[key][1].freshness == "missing" if key in found else self._foreign(one)
            for key, one in shown.items()
        ):
            # Dagster cannot forget one partition, so the others are reported again. Runs keep their logs.
            self.instance.wipe_assets([dg.AssetKey(asset.name)])
            _Reporter(self.graph, self.instance, self.log, self.run).report(asset)
        else:
            for key, (product, status) in found.items():
                self._report_one(asset, key, product, status, failed=key in failed)
        del self._shown[asset.name]

    def _report_one(
        self, asset: Asset, key: str, product: "Product", status: "Status", *, failed: bool
    ) -> None:
        shown, (lineage, since) = self.shown(asset.name).get(key), self._lineage(asset, key)
        ours = shown if shown and not self._foreign(shown) else None
        looks_fresh = (
            ours is not None
            and ours.tags.get(_CODE) == asset.code_version
            and all(ours.tags.get(tag) == lineage[tag] for tag in lineage if tag not in since)
            and all(_event_id(ours.tags.get(tag, "")) >= first for tag, first in since.items())
        )
        event: dict[str, Any] = {"asset_key": asset.name, "partition": key or None}
        if status.version and (failed or not (ours and looks_fresh and ours.tags[_DATA] == status.version)):
            tags = {_DATA: status.version, _CODE: asset.code_version, **lineage}
            self.log(dg.AssetMaterialization(metadata=metadata_of(product), tags=tags, **event))
        elif status.freshness == "stale" and not failed and (looks_fresh or not ours):
            # No code has this version, so the UI says "Unsynced".
            # It belongs to no run, because a backfill would then count the asset as done.
            tags = {_DATA: ours.tags[_DATA] if ours else "outdated", _CODE: "outdated"}
            outdated = dg.AssetMaterialization(metadata=metadata_of(product, built=False), tags=tags, **event)
            self.instance.report_runless_asset_event(outdated)

    def checks(self, asset: Asset) -> Iterator[dg.AssetCheckEvaluation]:
        """Over all states. A table that fails a check is never kept, so those on disk have passed."""
        from odpipe.pipeline.table_products import StateTable

        products = [
            self._product(asset, key, self.run or self.graph.settings)
            for key in asset.partitions
            if asset.checks
        ]
        failures = [f for one in products if isinstance(one, StateTable) and (f := one.failure())]
        if failures or self.instance.get_latest_materialization_event(dg.AssetKey(asset.name)):
            for check in asset.checks:
                broken = [failure.message for failure in failures if failure.check == check]
                text = "\n\n".join(broken) or "It holds in every state that is built."
                yield dg.AssetCheckEvaluation(dg.AssetKey(asset.name), check, not broken, description=text)

    def shown(self, name: str) -> dict[str, _Shown]:
        """By partition, which is empty for an asset that has none."""
        if name not in self._shown:
            keys = self._keys(self.graph.assets[name])
            only = dg.AssetRecordsFilter(
                dg.AssetKey(name), keys if self.partition and keys == [self.partition] else None
            )
            records = self.instance.fetch_materializations(
                only, _EVENTS_READ_PER_PARTITION * len(keys)
            ).records
            latest = self._shown[name] = {}
            for record in reversed(records):
                event, key = record.asset_materialization, record.partition_key or ""
                assert event
                tags, before = dict(event.tags or {}), latest.get(key)
                since = (
                    before.since
                    if before and before.tags.get(_DATA) == tags.get(_DATA)
                    else record.storage_id
                )
                latest[key] = _Shown(
                    record.storage_id, since, tags, {k: v.value for k, v in event.metadata.items()}
                )
        return self._shown[name]

    def _keys(self, asset: Asset) -> list[str]:
        return [self.partition] if self.partition in asset.partitions else list(asset.partitions or [""])

    def _foreign(self, shown: _Shown) -> bool:
        return Path(shown.metadata.get("folder", "")) != self.graph.settings.dataset_dir

    def _failed(self, asset: Asset) -> set[str]:
        """The partitions whose last run failed. Steps leave them to the sensor."""
        if self.run or not asset.partitions:
            return set()
        partitions = dg.StaticPartitionsDefinition(asset.partitions)
        statuses = self.instance.get_status_by_partition(
            dg.AssetKey(asset.name), asset.partitions, partitions
        )
        return {key for key, status in (statuses or {}).items() if status and status.value == "FAILED"}

    def _lineage(self, asset: Asset, key: str) -> tuple[dict[str, str], dict[str, int]]:
        """The tags that tie an event to its inputs' latest ones, and the least id for each pointer."""
        tags, since = {}, {}
        for dep in (self.graph.assets[name] for name in asset.deps):
            keys = [key] if key in dep.partitions else dep.partitions or [""]
            events = [one for partition, one in self.shown(dep.name).items() if partition in keys]
            tags[_POINTER + dep.name] = str(max((one.id for one in events), default="NULL"))
            tags[_INPUT + dep.name] = events[0].tags.get(_DATA, "INITIAL") if events else "NULL"
            since[_POINTER + dep.name] = max((one.since for one in events), default=0)
        return tags, since

    def _find(self, asset: Asset, key: str, shown: _Shown | None) -> "tuple[Product, Status]":
        """The product under whichever settings fit best: the run's, its own, or the environment's."""
        from odpipe.pipeline.product import Status

        candidates = [self.run] if self.run else []
        if shown and not self._foreign(shown):
            with suppress(OdpipeError):
                candidates.append(parse(shown.metadata["settings"]))
        found = []
        for settings in [*candidates, self.graph.settings]:
            product = self._product(asset, key, settings)
            try:
                found.append((product, product.status()))
            except OdpipeError:
                found.append((product, Status("stale")))
            if found[-1][1].version:
                break
        return min(found, key=lambda one: ("built", "stale", "missing").index(one[1].freshness))

    def _product(self, asset: Asset, key: str, settings: Settings) -> "Product":
        from odpipe.benchmark.selection import Selection
        from odpipe.pipeline.planner import PRODUCTS

        selection = self._selections.setdefault(settings.model_dump_json(), Selection(settings))
        return PRODUCTS[asset.name](selection, key)
