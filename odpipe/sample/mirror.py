"""A folder that `ODPIPE_MIRROR` can name, filled with one state's files in the sources' own formats."""

import tempfile
import zipfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
import pyogrio.raw
import shapely

from odpipe.area import Floats, Integers
from odpipe.errors import StoreError
from odpipe.geometry import Shapes
from odpipe.sample import write_acs
from odpipe.sample.write_lodes import TractFlows, write_crosswalk, write_od
from odpipe.sample.write_osm import write_extract
from odpipe.sources import geofabrik, lodes, tiger
from odpipe.sources.acs_formulas import TABLES
from odpipe.sources.acs_summary import FIRST_TABLE_YEAR, SequenceFiles, TableFiles
from odpipe.sources.download import Downloader, relative_path
from odpipe.states import State


@dataclass(frozen=True)
class Mirror:
    """Writes a state's files of one year under `root`, where the downloader looks for their URLs."""

    root: Path
    state: State
    year: int

    def path(self, url: str) -> Path:
        """Where the file of `url` belongs. Its folder is created."""
        path = self.root / relative_path(url)
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def write_boundaries(self, tracts: tiger.Tracts, cartographic: tiger.Tracts | None = None) -> None:
        """The TIGER and the cartographic file. Without `cartographic`, both have the same polygons."""
        _write_shapefile(self.path(tiger.tiger_file(self.state, self.year).url), tracts)
        _write_shapefile(
            self.path(tiger.cartographic_file(self.state, self.year).url), cartographic or tracts
        )

    def write_lodes(
        self, flows: TractFlows, part: lodes.Part = "main", job_type: str = "JT00", jobs_per_row: int = 1
    ) -> None:
        """An OD file and its checksum. A row between two blocks has at most `jobs_per_row` jobs."""
        path = self.path(url := lodes.od_url(self.state, self.year, job_type, part))
        digest, name = write_od(path, flows, jobs_per_row), path.name.removesuffix(".gz")
        own = lodes.version(self.year) == "LODES8"
        checksums = self.path(
            lodes.own_checksum_url(url) if own else lodes.checksums_url(self.state, self.year)
        )
        listed = checksums.read_text(encoding="utf-8").splitlines() if checksums.exists() else []
        lines = [*(line for line in listed if not line.endswith(name)), f"{digest}  {name}"]
        checksums.write_text("\n".join(lines) + "\n", encoding="utf-8")

    def write_crosswalk(self, tracts: tiger.Tracts) -> None:
        """The crosswalk of every block that `write_lodes` can use."""
        block_column = lodes.BLOCK_COLUMNS[lodes.version(self.year)]
        write_crosswalk(self.path(lodes.crosswalk_url(self.state, self.year)), tracts, block_column)

    def write_osm(self, polygons: Shapes, counts: Integers, day: geofabrik.OsmDate | None = None) -> None:
        """An extract with `counts` POIs by polygon and category, dated `day` or the next 1 January."""
        url = geofabrik.extract_url(self.state, day or date(self.year + 1, 1, 1))
        write_extract(self.path(url), polygons, counts)

    def write_acs(self, tracts: Sequence[str], cells: Mapping[str, Floats]) -> None:
        """The Summary File in the year's layout. `cells` have a value a tract, and those left out are 0."""
        if self.year >= FIRST_TABLE_YEAR:
            self._write_acs_tables(tracts, cells)
            return
        files, postal = SequenceFiles(self.state, self.year, Downloader(self.root)), self.state.postal
        self.path(files.lookup.url).write_text(write_acs.lookup_text(), encoding="latin-1")
        self.path(files.geography_url).write_text(
            write_acs.geography_text(postal, tracts), encoding="latin-1"
        )
        for number in write_acs.SEQUENCES:
            path = self.path(files.sequence_url(number))
            text = write_acs.sequence_text(postal, self.year, number, cells)
            _write_zip(path, {f"e{path.stem}.txt": text.encode()})

    def _write_acs_tables(self, tracts: Sequence[str], cells: Mapping[str, Floats]) -> None:
        """These files are national, so other states' rows stay."""
        for table in TABLES:
            path = self.path(TableFiles(self.state, self.year).url(table))
            rows = path.read_text(encoding="utf-8").splitlines(keepends=True)[1:] if path.exists() else []
            others = "".join(row for row in rows if not row.startswith(f"1400000US{self.state.fips}"))
            text = write_acs.table_header(table) + others + write_acs.table_text(table, tracts, cells)
            path.write_text(text, encoding="utf-8")


def _write_shapefile(path: Path, tracts: tiger.Tracts) -> None:
    # The real files are in no order either.
    order = np.random.default_rng(0).permutation(len(tracts.ids))
    wkb, areas = shapely.to_wkb(tracts.polygons[order]), tracts.land_area_m2[order].astype(np.int64)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder, suppress(RuntimeError, ValueError):
        shapefile = Path(folder, f"{path.stem}.shp")
        pyogrio.raw.write(
            shapefile,
            wkb,
            [np.array(tracts.ids, dtype=object)[order], areas],
            ["GEOID", "ALAND"],
            geometry_type="Polygon",
            crs="EPSG:4269",
            layer_options={"DBF_DATE_LAST_UPDATE": "2000-01-01"},
        )
        # GDAL reports some failed writes as the errors suppressed above, and its last ones not at all.
        _, _, shapes, (_, stored_areas) = pyogrio.raw.read(shapefile)
        if all(shapes) and np.array_equal(stored_areas, areas):
            _write_zip(path, {part.name: part.read_bytes() for part in sorted(Path(folder).iterdir())})
            return
    raise StoreError(f"Cannot write {path}. Check the free space and permissions.")


def _write_zip(path: Path, members: Mapping[str, bytes]) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            # A bare ZipInfo has a fixed date, which keeps the bytes the same.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 1)
