"""The dataset that is built from LODES, the ACS, TIGER and OpenStreetMap."""

import logging
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from pathlib import Path

from odpipe.errors import NotFoundError, SettingError, SourceError
from odpipe.settings import FIRST_YEAR, Settings
from odpipe.sources import cbsa, lodes
from odpipe.sources.download import Downloader
from odpipe.states import NEW_ENGLAND, STATES, State, select_states
from odpipe.storage.files import read_json, write_json
from odpipe.storage.outputs import Output, read_receipt
from odpipe.tables.download_plan import log_downloads
from odpipe.tables.earlier_flows import EarlierFlows
from odpipe.tables.failures import each_state
from odpipe.tables.named_areas import NamedArea
from odpipe.tables.split import PARTS, Part, filled_parts
from odpipe.tables.state_files import StateFiles, check_overpass_load
from odpipe.tables.state_tables import READS, StateTables, output_name

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class CensusDataset:
    """The county tables of the selected states, from their raw files.

    Without `waits_for_file`, a file that the server blocks is an error at once. Planning uses that, since
    every state waits for the plan.
    """

    settings: Settings
    waits_for_file: bool = True

    @property
    def available(self) -> Sequence[State]:
        """The states that can be selected."""
        return STATES

    @property
    def downloader(self) -> Downloader:
        return Downloader.of(self.settings).with_patience(waits_for_file=self.waits_for_file)

    @cached_property
    def states(self) -> tuple[State, ...]:
        """Those of ODPIPE_STATES, or else New England, the built ones, and those that settings name."""
        settings, queried = self.settings, self.settings.poi_source == "overpass"
        counties = {
            "ODPIPE_AREAS": [county for area in self.areas.values() for county in area],
            "ODPIPE_OVERPASS_COUNTIES": list(settings.overpass_counties if queried else ()),
        }
        named = {state: name for name, codes in counties.items() for state in self._states_of(codes, name)}
        if not self.settings.states:
            first = select_states(NEW_ENGLAND, STATES)
            return tuple(sorted({*first, *self.built_states(), *named}))
        chosen = select_states(self.settings.states, self.available)
        if missing := min(named.keys() - set(chosen), default=None):
            raise SettingError(
                f"{named[missing]} has counties in {missing.name}. Add {missing.postal} to ODPIPE_STATES."
            )
        return chosen

    @property
    def areas(self) -> dict[str, tuple[str, ...]]:
        """Each named area's counties. Contacts nothing, so one with a CBSA is left out until `find_areas`."""
        areas, year = self.settings.areas, self.known_year()
        plain = {name: codes for name, codes in areas.items() if not cbsa.any_among(codes)}
        if plain == areas or not year or not (delineation := self.downloader.kept(cbsa.list_file(year).url)):
            return plain
        return {name: cbsa.expand(codes, delineation, "ODPIPE_AREAS") for name, codes in areas.items()}

    def find_areas(self) -> None:
        """Fetch the list of CBSAs if a named area needs it. That may add to `states`, so call this first."""
        if any(map(cbsa.any_among, self.settings.areas.values())):
            self.downloader.get(cbsa.list_file(self.known_year() or self.find_year()))

    def built_states(self) -> list[State]:
        """The states that have zones in the store, fresh or not."""
        root = self.settings.dataset_dir
        return [state for state in self.available if read_receipt(root, output_name("zones", state.fips))]

    def outputs(self, state: State) -> list[Output]:
        if self.known_year() is None:
            return [Output(self.settings.dataset_dir, output_name(name, state.fips), ()) for name in READS]
        tables = self.tables(state)
        return [*map(tables.output, READS), *(area.output() for area in self._areas_led_by(state))]

    def plan(self, states: Sequence[State]) -> list[tuple[State, ...]]:
        """Log what is still to download, having asked the sources for it. A step is a state.

        A state whose source fails keeps its step, and stops no other.
        """
        self.prepare()
        hasty, queried = replace(self, waits_for_file=False), 0
        for state in states if self.settings.poi_source == "overpass" else ():
            with suppress(SourceError):
                queried += len(hasty.tables(state).files.overpass_counties())
        check_overpass_load(queried)
        log_downloads([self.tables(state).files for state in states])
        for area in (area for state in states for area in hasty._areas_led_by(state)):
            with suppress(SourceError):
                area.check()
        return [(state,) for state in states]

    def expected_parts(self) -> set[Part]:
        """Reads only TIGER, and only of as many states with LODES files as it takes to fill every part."""
        parts: set[Part] = set()
        hasty = replace(self, waits_for_file=False)
        for files in (hasty.tables(state).files for state in self.states):
            if parts != set(PARTS) and not files.lacks_lodes():
                try:
                    parts |= filled_parts(Counter(tract[:5] for tract in files.tract_ids()))
                except SourceError:
                    # It may fill any part, and its own step will say what is wrong.
                    return set(PARTS)
        return parts

    def build(self, states: Sequence[State]) -> None:
        self.prepare()
        each_state(states, self._build_state)

    def refresh(self, state: State) -> None:
        """Ask a state's sources whether they changed, and rebuild the tables that read what did."""
        self.prepare()
        tables = self.tables(state)
        before = {name: tables.output(name).version() for name in READS}
        for source in tables.files.sources:
            tables.files.fetch(source, refresh=True)
        tables.build()
        if (
            not tables.output("od").details()["jobs_read"]
            and (earlier := EarlierFlows(tables.files)).version()
        ):
            earlier.fetch(refresh=True)
        changed = [name for name in READS if tables.output(name).version() != before[name]]
        log.info("%s: %s changed", state.name, ", ".join(changed) or "nothing")

    def prepare(self) -> None:
        """Whatever must exist before any raw file is fetched."""
        self.find_areas()

    def tables(self, state: State) -> StateTables:
        """One state's tables. This contacts nothing once the year is known."""
        year = self.known_year() or self.find_year()
        settings = self.settings.model_copy(update={"areas": self.areas})
        return StateTables(StateFiles(settings, self.downloader, state, year), settings.dataset_dir)

    def named_areas(self) -> list[NamedArea]:
        """The areas of ODPIPE_AREAS whose counties are known."""
        return [
            NamedArea(
                name, counties, [self.tables(state) for state in self._states_of(counties, "ODPIPE_AREAS")]
            )
            for name, counties in self.areas.items()
        ]

    def find_year(self) -> int:
        """The year to build. For `latest`, this asks LODES and notes the answer for all later steps."""
        if self.settings.year != "latest":
            return self.settings.year
        if (year := self.newest_year(self.downloader)) != self.known_year():
            log.info("The newest LODES year is %d", year)
            write_json(self._year_note, year)
        return year

    def newest_year(self, downloader: Downloader) -> int:
        """Ask LODES for the years after the known one."""
        known = self.known_year()
        # Rhode Island has had every year, and a mirror may hold only the selected states.
        witnesses = dict.fromkeys([*select_states(["RI"], STATES), *self.states[:3]])
        for year in range(date.today().year - 1, known or FIRST_YEAR - 1, -1):
            if any(lodes.has_year(downloader, state, year, self.settings.job_type) for state in witnesses):
                return year
        if known is None:
            raise NotFoundError(
                f"LODES has no year from {FIRST_YEAR} on. Check ODPIPE_MIRROR, or set a year."
            )
        return known

    def known_year(self) -> int | None:
        """The year to build, or None if it is `latest` and LODES has not been asked yet."""
        if self.settings.year != "latest":
            return self.settings.year
        return read_json(self._year_note, int)

    @property
    def _year_note(self) -> Path:
        return self.settings.dataset_dir / ".year.json"

    def _build_state(self, state: State) -> None:
        self.tables(state).build()
        for area in self._areas_led_by(state):
            area.build()

    def _areas_led_by(self, state: State) -> list[NamedArea]:
        """Each area is built in the step of its first state."""
        return [area for area in self.named_areas() if area.states[0].files.state == state]

    def _states_of(self, counties: Sequence[str], variable: str) -> list[State]:
        state_of = {state.fips: state for state in self.available}
        if unknown := [county for county in counties if county[:2] not in state_of]:
            raise SettingError(f"{unknown[0]} in {variable} is in no state. Use counties' FIPS codes.")
        return sorted({state_of[county[:2]] for county in counties})
