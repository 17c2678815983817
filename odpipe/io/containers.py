"""A GeoPackage or an OMX file often holds a whole project, so only odpipe's own output may be replaced."""

import json
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from odpipe.errors import InputError

LAYER = "flows"
_OMX_PARTS = {"@OMX_VERSION", "@SHAPE", "@odpipe", "data", "lookup", "lookup/zone", "lookup/main_index"}
_GEOPACKAGE_TABLES = {
    LAYER,
    *(f"gpkg_{name}" for name in ("contents", "extensions", "geometry_columns", "ogr_contents")),
    *(f"gpkg_{name}" for name in ("spatial_ref_sys", "tile_matrix", "tile_matrix_set")),
    *(f"rtree_{LAYER}_geom{part}" for part in ("", "_node", "_parent", "_rowid")),
}


def check_replaceable(path: Path) -> None:
    """Refuse a container unless it can be read, and holds nothing but an earlier output of odpipe."""
    inspect = {".omx": _foreign_in_omx, ".gpkg": _foreign_in_geopackage}.get(path.suffix.lower())
    if inspect is None or not path.exists() or not path.stat().st_size:
        return
    try:
        foreign = inspect(path)
    except (OSError, RuntimeError, KeyError, sqlite3.Error):
        raise InputError(
            f"Cannot tell what {path} holds: it is open in another program, protected, damaged or of "
            "another format. Close or remove it, or choose another name with -o."
        ) from None
    if foreign:
        raise InputError(
            f"{path} holds {min(foreign)!r}, which odpipe did not write and which would be lost. "
            "Choose another name with -o."
        )


def remove_journals(path: Path) -> None:
    """SQLite would apply what a crashed program left beside a GeoPackage to the next file of that name."""
    for suffix in ("-wal", "-shm", "-journal") if path.suffix.lower() == ".gpkg" else ():
        Path(f"{path}{suffix}").unlink(missing_ok=True)


def _own_values(label: str | bytes) -> list[str]:
    """The matrices or columns that odpipe wrote with this label; none if the label is not odpipe's."""
    with suppress(ValueError, TypeError, KeyError):
        if (fields := json.loads(label))["generated"] is True and fields["format"]:
            # The first release's labels do not say whether there are intervals.
            return ["flow", "low", "high"] if fields.get("intervals", True) else ["flow"]
    return []


def _foreign_in_omx(path: Path) -> set[str]:
    import h5py

    with h5py.File(path) as file:
        names: list[str] = []
        file.visit_links(names.append)
        values = _own_values(file.attrs.get("odpipe", ""))
        if foreign := set(names) - _OMX_PARTS - {f"data/{name}" for name in values}:
            return {name.removeprefix("data/") for name in foreign}
        if not values:
            raise KeyError("odpipe")
        return {f"{name}@{key}" for name in ("", *names) for key in file[name or "/"].attrs} - _OMX_PARTS


def _foreign_in_geopackage(path: Path) -> set[str]:
    # The first look changes no byte of a user's file. The second needs every lock, and replays the journals.
    return _foreign_in_database(path, "immutable=1") or _foreign_in_database(path, "mode=rw")


def _foreign_in_database(path: Path, access: str) -> set[str]:
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?{access}", timeout=0, uri=True)) as database:

        def column(query: str) -> list[str]:
            return [row[0] for row in database.execute(query)]

        if access == "mode=rw":
            database.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; ROLLBACK")
        tables = column("SELECT tbl_name FROM sqlite_master WHERE tbl_name NOT GLOB 'sqlite_*'")
        layers = column("SELECT table_name FROM gpkg_contents")
        if foreign := set(layers) - {LAYER} or set(tables) - _GEOPACKAGE_TABLES:
            return foreign
        if column("PRAGMA quick_check") != ["ok"]:
            raise sqlite3.DatabaseError
        values = _own_values("".join(column("SELECT ifnull(description, '') FROM gpkg_contents")))
        columns = set(column(f"SELECT name FROM pragma_table_xinfo('{LAYER}')"))
        return columns - {"fid", "geom", "origin", "destination", *values} if values else {LAYER}
