"""A GeoPackage or an OMX file often holds a whole project, so only odpipe's own output may be replaced."""

import sqlite3
from contextlib import closing
from pathlib import Path

from odpipe.errors import InputError
from odpipe.io.labels import KEY, parse_label

FLOWS_LAYER, ZONES_LAYER = "flows", "zones"
_OMX_PARTS = {"@OMX_VERSION", "@SHAPE", "@odpipe", "data", "lookup", "lookup/zone", "lookup/main_index"}
_GEOPACKAGE_TABLES = {
    *(f"gpkg_{name}" for name in ("contents", "extensions", "geometry_columns", "ogr_contents")),
    *(f"gpkg_{name}" for name in ("spatial_ref_sys", "tile_matrix", "tile_matrix_set")),
}


def check_replaceable(path: Path, layer: str, option: str) -> None:
    """Refuse a container unless it can be read, and holds nothing but an earlier output of odpipe."""
    suffix = path.suffix.lower()
    if suffix not in (".omx", ".gpkg") or not path.exists() or not path.stat().st_size:
        return
    try:
        foreign = _foreign_in_omx(path) if suffix == ".omx" else _foreign_in_geopackage(path, layer)
    except OSError, RuntimeError, KeyError, sqlite3.Error:
        raise InputError(
            f"Cannot tell what {path} holds: it is open in another program, protected, damaged or of "
            f"another format. Close or remove it, or choose another name with {option}."
        ) from None
    if foreign:
        raise InputError(
            f"{path} holds {min(foreign)!r}, which is no earlier output of this kind and would be lost. "
            f"Choose another name with {option}."
        )


def remove_journals(path: Path) -> None:
    """SQLite would apply what a crashed program left beside a GeoPackage to the next file of that name."""
    for suffix in ("-wal", "-shm", "-journal") if path.suffix.lower() == ".gpkg" else ():
        Path(f"{path}{suffix}").unlink(missing_ok=True)


def _own_values(text: str | bytes) -> list[str]:
    """The matrices or columns that odpipe wrote with this label; none if the label is not odpipe's."""
    label = parse_label(text)
    if isinstance(label.get("columns"), list):
        return list(map(str, label["columns"]))
    # Earlier releases wrote only generated flows, and the first did not say whether they have intervals.
    if label.get("generated") is True:
        return ["flow", "low", "high"] if label.get("intervals", True) else ["flow"]
    return []


def _foreign_in_omx(path: Path) -> set[str]:
    import h5py

    with h5py.File(path) as file:
        names: list[str] = []
        file.visit_links(names.append)
        values = _own_values(file.attrs.get(KEY, ""))
        if foreign := set(names) - _OMX_PARTS - {f"data/{name}" for name in values}:
            return {name.removeprefix("data/") for name in foreign}
        if not values:
            raise KeyError(KEY)
        return {f"{name}@{key}" for name in ("", *names) for key in file[name or "/"].attrs} - _OMX_PARTS


def _foreign_in_geopackage(path: Path, layer: str) -> set[str]:
    # The first look changes no byte of a user's file. The second needs every lock, and replays the journals.
    return _foreign_in_database(path, layer, "immutable=1") or _foreign_in_database(path, layer, "mode=rw")


def _foreign_in_database(path: Path, layer: str, access: str) -> set[str]:
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?{access}", timeout=0, uri=True)) as database:

        def column(query: str) -> list[str]:
            return [row[0] for row in database.execute(query)]

        if access == "mode=rw":
            database.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; ROLLBACK")
        tables = column("SELECT tbl_name FROM sqlite_master WHERE tbl_name NOT GLOB 'sqlite_*'")
        layers = column("SELECT table_name FROM gpkg_contents")
        own = {layer, *(f"rtree_{layer}_geom{part}" for part in ("", "_node", "_parent", "_rowid"))}
        if foreign := set(layers) - {layer} or set(tables) - own - _GEOPACKAGE_TABLES:
            return foreign
        if column("PRAGMA quick_check") != ["ok"]:
            raise sqlite3.DatabaseError
        values = _own_values("".join(column("SELECT ifnull(description, '') FROM gpkg_contents")))
        columns = set(column(f"SELECT name FROM pragma_table_xinfo('{layer}')"))
        return columns - {"fid", "geom", "origin", "destination", *values} if values else {layer}
