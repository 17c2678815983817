"""The options of `odpipe lodes` and `odpipe.lodes`."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from odpipe.errors import InputError
from odpipe.io.exports import check_output
from odpipe.io.sources import files_among
from odpipe.io.write_zones import check_zones_output
from odpipe.io.zones import ZoneSource
from odpipe.settings import split_codes

ZONES_OPTION = "--zones-output"


@dataclass(frozen=True, eq=False)
class Request:
    """`odpipe.lodes` describes the fields. `output` is the command's file of flows."""

    zones: ZoneSource | None = None
    area: str | int | Iterable[str | int] | None = None
    level: str | None = None
    year: int | str | None = None
    job_type: str | None = None
    external: str | None = None
    segments: bool = False
    zones_output: str | os.PathLike[str] | None = None
    id: str = "zone"
    crs: str | None = None
    layer: str | None = None
    dataset: str | None = None
    output: Path | None = None

    @property
    def area_codes(self) -> list[str]:
        """The codes of `area` one by one, however they were listed."""
        if isinstance(self.area, Iterable) and not isinstance(self.area, str):
            return split_codes(list(self.area))
        return split_codes(self.area)

    def check(self) -> None:
        """Refuse what cannot work, before anything is fetched."""
        if (self.zones is None) == (self.area is None):
            raise InputError("Give either a file of zones or --area, such as --area cbsa:39300.")
        if self.zones is not None and self.level is not None:
            raise InputError("--level chooses the zones of an --area. Leave it out with a file of zones.")
        inputs = files_among(self.zones)
        if self.output:
            check_output(self.output, inputs)
        if self.zones_output:
            check_zones_output(Path(self.zones_output), inputs, ZONES_OPTION)
            if self.output and self.output.resolve() == Path(self.zones_output).resolve():
                raise InputError(
                    f"-o and {ZONES_OPTION} both name {self.output}. Give each a file of its own."
                )
