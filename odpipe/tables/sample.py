"""The synthetic dataset: a made-up state's raw files, read as the real ones are."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from odpipe.sample import synthetic
from odpipe.settings import Settings
from odpipe.sources.download import Downloader
from odpipe.states import SAMPLE_STATE, State, select_states
from odpipe.storage.outputs import Output
from odpipe.tables.census import CensusDataset

# The sample is the same whatever these say.
_FIXED = ("year", "osm_date", "job_type", "poi_source", "overpass_counties", "areas", "census_api_key")

_NOTICE = "Everything in this folder is SYNTHETIC. It describes no real place, and its scores mean nothing.\n"


@dataclass(frozen=True)
class SampleDataset(CensusDataset):
    """The census dataset, on a mirror of raw files that it writes itself."""

    @classmethod
    def open(cls, settings: Settings) -> SampleDataset:
        """The sample, with the defaults in place of the settings that only real data has."""
        return cls(settings.model_copy(update={name: Settings.model_fields[name].default for name in _FIXED}))

    @property
    def available(self) -> Sequence[State]:
        return (SAMPLE_STATE,)

    @property
    def downloader(self) -> Downloader:
        # Apart from the real downloads, with which the national files share their URLs.
        root = self.settings.dataset_dir
        return Downloader(root / "raw", str(root / "mirror"))

    @cached_property
    def states(self) -> tuple[State, ...]:
        return select_states(self.settings.states or ["all"], self.available)

    def outputs(self, state: State) -> list[Output]:
        return [self._mirror, *super().outputs(state)]

    def prepare(self) -> None:
        self._mirror.ensure(self._write_mirror)

    @property
    def _mirror(self) -> Output:
        return Output(self.settings.dataset_dir, "mirror", (f"{__name__}.SampleDataset._write_mirror",))

    def _write_mirror(self, staging: Path) -> dict[str, int]:
        (staging / "SYNTHETIC.txt").write_text(_NOTICE, encoding="utf-8")
        synthetic.write_sample(staging / "mirror", self.find_year())
        return {}
