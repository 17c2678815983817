"""The county tables on disk: `<root>/<table>/<county>.parquet`."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from odpipe.area import Area, Floats
from odpipe.errors import StoreError
from odpipe.features import DEMOGRAPHIC_NAMES, POI_NAMES
from odpipe.storage.files import value_digest
from odpipe.storage.schemas import SCHEMAS, TableName, validate

FORMAT_VERSION = 1

# With no CRS named, GeoParquet means longitude and latitude on WGS 84.
_GEOPARQUET = {
    "version": "1.1.0",
    "primary_column": "geometry",
    "columns": {"geometry": {"encoding": "WKB", "geometry_types": []}},
}


def with_provenance(table: pa.Table, provenance: Mapping[str, Any]) -> pa.Table:
    """Record the format version and `provenance` under the Parquet metadata key `odpipe`."""
    note = json.dumps({"format": FORMAT_VERSION, **provenance})
    return table.replace_schema_metadata({**(table.schema.metadata or {}), b"odpipe": note})


def provenance_of(table: pa.Table) -> dict[str, Any]:
    """What `with_provenance` recorded; empty for any other table."""
    note: dict[str, Any] = json.loads((table.schema.metadata or {}).get(b"odpipe", "{}"))
    return note


@dataclass(frozen=True)
class Store:
    """The tables of one dataset. Wherever a method takes a county, a named area serves too."""

    root: Path

    def path(self, name: TableName, county: str) -> Path:
        return self.root / name / f"{county}.parquet"

    def counties(self, name: TableName, prefix: str = "") -> list[str]:
        """The counties that have table `name`. Named areas are not counties."""
        digits = "[0-9]" * (5 - len(prefix))
        return sorted(path.stem for path in (self.root / name).glob(f"{prefix}{digits}.parquet"))

    def write(
        self,
        name: TableName,
        county: str,
        table: pa.Table,
        zones: Sequence[str],
        provenance: Mapping[str, Any],
    ) -> None:
        """Validate and write a table about `zones`, into the staging folder of an output.

        `provenance["sources"]` maps a source's name to its URL and digest. Tables that give one name two
        values are never read together.
        """
        validate(name, county, table)
        if name == "zones":
            table = table.replace_schema_metadata({"geo": json.dumps(_GEOPARQUET)})
        table = with_provenance(table, {"zones": value_digest(list(zones)), **provenance})
        repeated = [column for column in ("origin", "destination") if column in table.schema.names]
        path = self.path(name, county)
        path.parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(table, path, compression="zstd", use_dictionary=repeated, write_statistics=repeated)

    def read(self, name: TableName, county: str, columns: Sequence[str] | None = None) -> pa.Table:
        """One table of a county. Raises `StoreError` if it is missing, damaged or of a newer format."""
        path = self.path(name, county)
        if not path.is_file():
            raise StoreError(
                f"There is no {name} table for {county} in {self.root}. Counties are named by five-digit "
                "FIPS codes; `odpipe status` shows what is built."
            )
        try:
            with pq.ParquetFile(path) as file:
                table = file.read(columns, use_threads=False)
        except pa.ArrowException, OSError:
            raise StoreError(f"{path} is damaged. Materialize the dataset again to rebuild it.") from None
        if provenance_of(table).get("format", FORMAT_VERSION) > FORMAT_VERSION:
            raise StoreError(f"{path} was written by a newer odpipe. Upgrade odpipe to read it.")
        return table

    def read_together(self, county: str) -> dict[TableName, pa.Table]:
        """The tables that a county has, less its polygons, after checking that they agree."""
        tables: dict[TableName, pa.Table] = {
            "zones": self.read("zones", county, ["zone", "lon", "lat", "land_area_m2"])
        }
        for name in SCHEMAS:
            if name != "zones" and self.path(name, county).exists():
                tables[name] = self.read(name, county)
        first_seen: dict[str, tuple[TableName, Any]] = {}
        for name, table in tables.items():
            note = provenance_of(table)
            for subject, value in {"zones": note.get("zones"), **note.get("sources", {})}.items():
                other, expected = first_seen.setdefault(subject, (name, value))
                if value != expected:
                    raise StoreError(
                        f"The {other} and {name} tables of {county} disagree on {subject}. "
                        "Materialize the dataset again to finish its update."
                    )
        return tables

    def load_area(self, county: str) -> Area:
        """The county as an `Area`. Features that it has no table for are NaN, and such flows are None."""
        tables = self.read_together(county)
        zones = tables["zones"]
        ids, size = zones["zone"].combine_chunks(), zones.num_rows
        distances = tables["distances"] if "distances" in tables else self.read("distances", county)
        flows = None
        if "od" in tables:
            home, work = (pc.index_in(tables["od"][end], ids).to_numpy() for end in ("origin", "destination"))
            flows = np.zeros((size, size))
            flows[home, work] = tables["od"]["flow"].to_numpy()
        return Area(
            id=county,
            zones=tuple(ids.to_pylist()),
            lon=zones["lon"].to_numpy(),
            lat=zones["lat"].to_numpy(),
            land_area_m2=zones["land_area_m2"].to_numpy(),
            features=np.hstack(
                [
                    _matrix(tables.get("demographics"), DEMOGRAPHIC_NAMES, size),
                    _matrix(tables.get("pois"), POI_NAMES, size),
                ]
            ),
            distance_m=distances["distance_m"].to_numpy().reshape(size, size),
            adjacent=distances["adjacent"].to_numpy().reshape(size, size),
            flows=flows,
        )


def _matrix(table: pa.Table | None, names: Sequence[str], size: int) -> Floats:
    if table is None:
        return np.full((size, len(names)), np.nan)
    batch = table.select(names).combine_chunks().to_batches()[0]
    return np.array(batch.to_tensor(null_to_nan=True), dtype=np.float64)


def load_area(county: str | int, dataset: str | None = None, data: str | Path | None = None) -> Area:
    """Open a built county, or a named area. `dataset` and `data` default to their `ODPIPE_*` settings."""
    from odpipe.settings import load_settings

    settings = load_settings(dataset=dataset, data=data)
    if settings.dataset == "places":
        raise StoreError("Places are read from their own files. Give those, or choose a dataset of counties.")
    return Store(settings.dataset_dir).load_area(area_name(county))


def area_name(typed: str | int) -> str:
    """A county's five digits, or a named area's name, as the store spells them."""
    name = str(typed).strip().lower()
    return name.zfill(5) if name.isdigit() else name
