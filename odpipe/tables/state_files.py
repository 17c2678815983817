"""One state's raw files for one year: which they are, and fetching them."""

import logging
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Literal

from odpipe.errors import NotFoundError, SettingError
from odpipe.settings import Settings
from odpipe.sources import geofabrik, lodes, overpass, tiger
from odpipe.sources.acs_api import AcsApi
from odpipe.sources.acs_summary import FIRST_TABLE_YEAR, SequenceFiles, TableFiles
from odpipe.sources.download import ABSENT, Downloader, Remote
from odpipe.sources.raw_file import RawFile
from odpipe.states import State
from odpipe.storage.files import file_digest, locked, value_digest

log = logging.getLogger(__name__)

Source = Literal["tiger", "cartographic", "lodes", "lodes_aux", "crosswalk", "acs", "osm"]

MAX_OVERPASS_COUNTIES = 20


@dataclass(frozen=True)
class StateFiles:
    """A state's raw files, by `Source`. They are downloaded only when asked for."""

    settings: Settings
    downloader: Downloader
    state: State
    year: int

    @property
    def osm_date(self) -> geofabrik.OsmDate:
        return self.settings.osm_date or date(self.year + 1, 1, 1)

    @property
    def acs(self) -> AcsApi | SequenceFiles | TableFiles:
        """The route to the ACS: the API if there is a key and no mirror, or else the year's Summary File."""
        key = self.settings.census_api_key.get_secret_value().strip() if self.settings.census_api_key else ""
        if key and not self.downloader.mirror:
            return AcsApi(self.state, self.year, key)
        if self.year >= FIRST_TABLE_YEAR:
            return TableFiles(self.state, self.year)
        return SequenceFiles(self.state, self.year, self.downloader)

    @property
    def sources(self) -> list[Source]:
        """All that the state's tables and named areas read, with the small files first."""
        spans = ({county[:2] for county in counties} for counties in self.settings.areas.values())
        aux: list[Source] = ["lodes_aux"] * any(self.state.fips in span and len(span) > 1 for span in spans)
        return ["tiger", "cartographic", "crosswalk", "lodes", *aux, "acs", "osm"]

    def remotes(self, source: Source) -> list[Remote]:
        """The files of a source. Overpass has none, since its answers are not downloads."""
        state, year = self.state, self.year
        match source:
            case "tiger":
                return [tiger.tiger_file(state, year)]
            case "cartographic":
                return [tiger.cartographic_file(state, year)]
            case "lodes" | "lodes_aux":
                part: lodes.Part = "main" if source == "lodes" else "aux"
                return [lodes.od_file(self.downloader, state, year, self.settings.job_type, part)]
            case "crosswalk":
                return [lodes.crosswalk_file(self.downloader, state, year)]
            case "acs":
                return self.acs.remotes()
            case "osm":
                extract = geofabrik.extract_file(self.downloader, state, self.osm_date)
                return [] if self._queried(source) else [extract]

    def version(self, source: Source) -> str | None:
        """A digest of the source's files, or None until all are kept. Contacts nothing."""
        if self._queried(source):
            answers = self._answers() if self.version("tiger") else {}
            digests = {path.name: file_digest(path) if path.exists() else None for path in answers.values()}
            return value_digest(digests) if self.version("tiger") and all(digests.values()) else None
        digests = {remote.url: self.downloader.digest(remote.url) for remote in self.remotes(source)}
        return value_digest(digests) if all(digests.values()) else None

    def fetch(self, source: Source, *, refresh: bool = False, reread: bool = False) -> list[RawFile]:
        """The files that the source has. With `refresh`, it is asked whether they changed."""
        if self._queried(source):
            return self._query_overpass(refresh and self.osm_date == "latest")
        # Geofabrik asks for one download at a time.
        queue = source == "osm" and (refresh or not self.version(source))
        files: dict[str, RawFile | None] = {}
        with locked(self.downloader.root / ".geofabrik.lock") if queue else nullcontext():
            # The Summary File's lookup, once kept, names further files.
            while pending := [remote for remote in self.remotes(source) if remote.url not in files]:
                files[pending[0].url] = self.downloader.get(pending[0], refresh=refresh, reread=reread)
        return [file for remote in self.remotes(source) if (file := files[remote.url])]

    def kept(self, source: Source) -> list[RawFile]:
        """The source's files that are on disk, up to date or not. Contacts nothing."""
        if self._queried(source):
            return self._query_overpass(again=False) if self.version(source) else []
        return [file for remote in self.remotes(source) if (file := self.downloader.kept(remote.url))]

    def paths(self, source: Source) -> list[Path]:
        """The source's files, fetched if need be. They are about to be read, so their bytes are verified."""
        return [file.path for file in self.fetch(source, reread=True)]

    def flow_paths(self, source: Source) -> list[Path]:
        """The `paths` of the LODES files with jobs. One that is absent or only a header means no data."""
        return [path for path in self.paths(source) if lodes.has_rows(path)]

    def tract_ids(self) -> list[str]:
        """The ids of all the state's tracts, ascending. This fetches the TIGER file if need be."""
        return tiger.read_ids(*self.paths("tiger"))

    def zones_by_county(self) -> dict[str, list[str]]:
        tracts = self.tract_ids()
        return {county: tracts[rows] for county, rows in tiger.county_rows(tracts).items()}

    def overpass_counties(self) -> list[str]:
        """The counties to ask Overpass about. Refuses unknown counties, and too many."""
        counties = list(self.zones_by_county())
        if chosen := self.settings.overpass_counties:
            if unknown := {county for county in chosen if county[:2] == self.state.fips} - set(counties):
                raise SettingError(
                    f"{self.state.name} has no county {min(unknown)}. Correct ODPIPE_OVERPASS_COUNTIES."
                )
            counties = [county for county in counties if county in chosen]
        check_overpass_load(len(counties))
        return counties

    def lacks_lodes(self) -> bool:
        """Whether LODES has been found to have no file for this state and year."""
        return all(self.downloader.digest(remote.url) == ABSENT for remote in self.remotes("lodes"))

    def probe(self) -> dict[str, int]:
        """The sizes of the files still to download, by URL. Raises if the source lacks a required one."""
        if self._queried("osm") and not self.version("osm"):
            overpass.require_server(self.downloader)
        if isinstance(self.acs, SequenceFiles):
            self.downloader.get(self.acs.lookup)
        sizes = {}
        for remote in (remote for source in self.sources for remote in self.remotes(source)):
            if remote.key:
                # The API has no sizes to give, and only a real request tests the key.
                self.downloader.get(remote)
            elif not self.downloader.digest(remote.url):
                try:
                    sizes[remote.url] = self.downloader.size(remote)
                except NotFoundError:
                    if not remote.optional:
                        raise
                    self.downloader.get(remote)
        return sizes

    def _queried(self, source: Source) -> bool:
        return source == "osm" and self.settings.poi_source == "overpass"

    def _answers(self) -> dict[str, Path]:
        """Where each county's answer from Overpass is kept. Other boundaries or tags need another."""
        question = value_digest([self.version("tiger"), overpass.question_digest()])[:16]
        folder = self.downloader.root / "overpass" / str(self.osm_date)
        return {county: folder / f"{county}-{question}.parquet" for county in self.overpass_counties()}

    def _query_overpass(self, again: bool) -> list[RawFile]:
        tracts = tiger.read_tracts(*self.paths("tiger"))
        rows = tiger.county_rows(tracts.ids)
        files = []
        for county, path in self._answers().items():
            with locked(self.downloader.root / ".overpass.lock"):
                if again or not path.exists():
                    log.info("Asking Overpass for the POIs of %s", county)
                    polygons = tracts.polygons[rows[county]]
                    overpass.download_pois(self.downloader, polygons, self.osm_date, path)
            files.append(
                RawFile(path, overpass.URL, overpass.URL, file_digest(path), path.stat().st_size, {})
            )
        return files


def check_overpass_load(counties: int) -> None:
    """Refuse to ask Overpass for more counties than a shared service should serve."""
    if counties > MAX_OVERPASS_COUNTIES:
        raise SettingError(
            f"Overpass is a shared service, fit for {MAX_OVERPASS_COUNTIES} counties and not {counties}. "
            "Name a few in ODPIPE_OVERPASS_COUNTIES, or unset ODPIPE_POI_SOURCE to read extracts."
        )
