"""What Dagster now shows of an asset, and the tags by which it decides what is "Unsynced"."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import dagster as dg

from odpipe.pipeline.catalog import Asset

DATA_VERSION, CODE_VERSION = "dagster/data_version", "dagster/code_version"
_INPUT_VERSION, _INPUT_EVENT = "dagster/input_data_version/", "dagster/input_event_pointer/"
# An event that lies further back is taken for missing, and is logged again.
_EVENTS_PER_PARTITION = 20


class LatestEvent(NamedTuple):
    """A partition's latest materialization. `since` is the id of the first with the same data version."""

    id: int
    since: int
    tags: dict[str, str]
    metadata: dict[str, Any]


@dataclass(frozen=True)
class History:
    """The materializations in the event log of `instance`. `assets` is the whole graph, by name."""

    instance: dg.DagsterInstance
    assets: dict[str, Asset]
    _latest: dict[str, dict[str, LatestEvent]] = field(default_factory=dict)

    def latest(self, asset: Asset) -> dict[str, LatestEvent]:
        """The asset's latest events, by partition key. They are read once, and again after `forget`."""
        if asset.name not in self._latest:
            limit = _EVENTS_PER_PARTITION * len(asset.keys)
            newest_first = self.instance.fetch_materializations(dg.AssetKey(asset.name), limit).records
            latest = self._latest[asset.name] = {}
            for record in reversed(newest_first):
                event, key = record.asset_materialization, record.partition_key or ""
                assert event
                tags, before = dict(event.tags or {}), latest.get(key)
                same = before and before.tags.get(DATA_VERSION) == tags.get(DATA_VERSION)
                since = before.since if before and same else record.storage_id
                metadata = {name: entry.value for name, entry in event.metadata.items()}
                latest[key] = LatestEvent(record.storage_id, since, tags, metadata)
        return self._latest[asset.name]

    def forget(self, asset: Asset) -> None:
        """Drop the cached events of an asset that has had new ones."""
        self._latest.pop(asset.name, None)

    def failed(self, asset: Asset) -> set[str]:
        """The partitions whose last run failed."""
        partitions = dg.StaticPartitionsDefinition(asset.partitions)
        statuses = self.instance.get_status_by_partition(
            dg.AssetKey(asset.name), asset.partitions, partitions
        )
        return {key for key, status in (statuses or {}).items() if status and status.value == "FAILED"}

    def lineage(self, asset: Asset, key: str) -> dict[str, str]:
        """The tags that tie a new event to today's code, and to its inputs' latest events."""
        tags = {CODE_VERSION: asset.code_version}
        for name, events in self._inputs(asset, key).items():
            tags[_INPUT_EVENT + name] = str(max((event.id for event in events), default="NULL"))
            tags[_INPUT_VERSION + name] = events[0].tags.get(DATA_VERSION, "INITIAL") if events else "NULL"
        return tags

    def in_sync(self, asset: Asset, key: str, shown: LatestEvent) -> bool:
        """Whether the UI shows this event as up to date.

        That is so if its code version is today's, and no input has had another data version since.
        """
        lineage = self.lineage(asset, key)
        for name, events in self._inputs(asset, key).items():
            seen = shown.tags.get(_INPUT_EVENT + name)
            if seen is None or any(seen == "NULL" or int(seen) < event.since for event in events):
                return False
        whole = [_INPUT_VERSION + name for name in asset.deps if not self.assets[name].partitions]
        return all(shown.tags.get(tag) == lineage[tag] for tag in (CODE_VERSION, *whole))

    def _inputs(self, asset: Asset, key: str) -> dict[str, list[LatestEvent]]:
        """By upstream asset, the latest events of the partitions that the partition `key` reads."""
        inputs = {}
        for dep in (self.assets[name] for name in asset.deps):
            read = [key] if key in dep.keys else dep.keys
            inputs[dep.name] = [shown for one, shown in self.latest(dep).items() if one in read]
        return inputs
