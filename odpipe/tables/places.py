"""The dataset of a user's own places. Each place stands where a state does in the other datasets."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from odpipe.area import Area
from odpipe.errors import SettingError
from odpipe.geometry import locate
from odpipe.io.places import Place, list_places, place_names, read_place
from odpipe.io.zones import read_zones
from odpipe.settings import Settings
from odpipe.states import State
from odpipe.storage.files import file_digest
from odpipe.storage.outputs import Output
from odpipe.storage.store import Store
from odpipe.tables import layout
from odpipe.tables.split import PARTS, Part, part_of


@dataclass(frozen=True)
class PlacesDataset:
    """The places in the folder ODPIPE_PLACES. Their flows are read from their own files."""

    settings: Settings

    @property
    def folder(self) -> Path:
        if self.settings.places is None:
            raise SettingError("ODPIPE_DATASET=places needs ODPIPE_PLACES, a folder with one for each place.")
        return self.settings.places

    @cached_property
    def states(self) -> tuple[State, ...]:
        """The selected places, each as a `State` whose name and codes are the folder's name."""
        names = place_names(self.folder)
        chosen = names if self.settings.states in ((), ("all",)) else self.settings.states
        if unknown := sorted(set(chosen) - set(names)):
            raise SettingError(
                f"Unknown place {unknown[0]!r} in ODPIPE_STATES. Use all, or: {', '.join(names)}."
            )
        return tuple(State(name, name, name) for name in names if name in chosen)

    @cached_property
    def places(self) -> dict[str, Place]:
        return {place.name: place for place in list_places(self.folder, self.settings.place_facts)}

    def outputs(self, state: State) -> list[Output]:
        """The place's table of zones, for maps. It records all else too, so its version covers the flows."""
        place = self.places[state.name]
        inputs = _digests(place.zones_file) | _digests(place.flows_file)
        facts = self._facts(place) | {"smallest_flow": place.smallest_flow, "counts": place.counts}
        return [
            Output(self.settings.dataset_dir, f"tables/{place.name}", (f"{__name__}._write",), inputs, facts)
        ]

    def plan(self, states: Sequence[State]) -> list[tuple[State, ...]]:
        return [tuple(states)] if states else []

    def expected_parts(self) -> set[Part]:
        facts = [self._facts(self.places[state.name]) for state in self.states]
        return {part for part in PARTS if any(one["part"] == part for one in facts)}

    def build(self, states: Sequence[State]) -> None:
        for state in states:
            (output,) = self.outputs(state)
            output.ensure(partial(_write, self.places[state.name], output))

    def load_areas(self, state: State) -> Iterator[tuple[Area, dict[str, Any]]]:
        """The place as its one area, with its `group` and its `part` of the split."""
        place = self.places[state.name]
        yield read_place(place), self._facts(place)

    def _facts(self, place: Place) -> dict[str, Any]:
        return {"group": place.group, "part": place.part or part_of(place.group)}


def _digests(source: Path) -> dict[str, str]:
    """By name, those of a file and its sidecars, or of all files in a folder such as a File Geodatabase."""
    paths = source.rglob("*") if source.is_dir() else source.parent.glob(f"{source.stem}.*")
    return {
        path.relative_to(source.parent).as_posix(): file_digest(path)
        for path in sorted(paths)
        if path.is_file()
    }


def _write(place: Place, output: Output, staging: Path) -> dict[str, int]:
    zones = read_zones(place.zones_file, options=())
    table = layout.zones_table(zones.ids, zones.shapes, locate(zones.shapes).area_m2)
    provenance = {"dataset": "places", **output.settings, "sources": dict(output.inputs)}
    Store(staging).write("zones", place.name, table, zones.ids, provenance)
    return {"places": 1, "zones": len(zones.ids)}
