"""Write generated flows, in the format that the file's extension names."""

import io
import itertools
import json
import logging
import re
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path

import geopandas as gpd
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pyogrio
import shapely

from odpipe.area import Integers
from odpipe.compute.blocks import row_blocks
from odpipe.errors import InputError
from odpipe.io.containers import LAYER, check_replaceable, remove_journals
from odpipe.io.flows import EXTERNAL, label_path
from odpipe.io.matrix import Flows
from odpipe.io.table import quote_formula
from odpipe.storage.files import atomic, sync, writing
from odpipe.storage.store import FORMAT_VERSION

log = logging.getLogger(__name__)

MAX_LINES = 250_000
# A flow inside a zone is a line 20 cm long: GIS programs reject lines of no length.
_STUB_DEGREES = 1e-6


def check_output(path: Path, inputs: Iterable[Path]) -> None:
    """Refuse, before any work, a name that cannot be written or whose writing would destroy something."""
    if path.suffix.lower() not in _WRITERS:
        raise InputError(f"Cannot tell the format of {path}. End its name in {', '.join(_WRITERS)}.")
    with writing(path):
        written = [path, label_path(path)] if path.suffix.lower() == ".csv" else [path]
        if folder := next(filter(Path.is_dir, written), None):
            raise InputError(f"{folder} is a folder. Name a file.")
        if file := next((parent for parent in path.parents if parent.is_file()), None):
            raise InputError(f"Cannot write {path}: {file} is a file. Choose another place.")
        for output, source in itertools.product(written, inputs):
            if output.resolve() == source.resolve() or (
                output.exists() and source.exists() and output.samefile(source)
            ):
                raise InputError(f"Writing {output} would overwrite an input. Choose another name with -o.")
        check_replaceable(path)


def write_flows(flows: Flows, path: Path) -> None:
    """A failure leaves the earlier file, and its label, as they were."""
    with ExitStack() as stack:
        if path.suffix.lower() == ".csv":
            # Both files are on the disk before either is replaced.
            label = stack.enter_context(atomic(label_path(path)))
            label.write_text(json.dumps(_label(flows), indent=1), encoding="utf-8")
            sync(label)
        temporary = stack.enter_context(atomic(path))
        _WRITERS[path.suffix.lower()](flows, temporary)
        # Syncing may take seconds, and the last look must come just before the rename.
        sync(temporary)
        check_replaceable(path)
        remove_journals(path)


def _label(flows: Flows) -> dict[str, object]:
    return {"format": FORMAT_VERSION, **flows.label, "intervals": bool(flows.intervals)}


def _parquet(flows: Flows, path: Path) -> None:
    batches = flows.batches()
    first = next(batches)
    ids = ["origin", "destination"]
    # Without Arrow's own schema, readers take the ids for plain text and not for categories.
    with pq.ParquetWriter(path, first.schema, store_schema=False, use_dictionary=ids) as writer:
        for batch in itertools.chain([first], batches):
            writer.write_batch(batch)
        writer.add_key_value_metadata({"odpipe": json.dumps(_label(flows))})


def _csv(flows: Flows, path: Path) -> None:
    batches = flows.batches([quote_formula(zone) for zone in flows.zones])
    first = next(batches)
    options = pyarrow.csv.WriteOptions(quoting_header="none", batch_size=1 << 16)
    with (
        pa.OSFile(str(path), "w") as file,
        pyarrow.csv.CSVWriter(file, first.schema, write_options=options) as writer,
    ):
        for batch in itertools.chain([first], batches):
            writer.write_batch(batch)


def _omx(flows: Flows, path: Path) -> None:
    import h5py

    size = len(flows.zones)
    numbers = _zone_numbers(flows.zones)
    zones = np.argsort(numbers)
    # Through Python's file object, and with no chunks held back, a full disk is one plain OSError.
    with path.open("w+b") as raw, h5py.File(raw, "w", rdcc_nbytes=0) as file:
        file.attrs["OMX_VERSION"] = np.bytes_("0.2")
        file.attrs["SHAPE"] = np.array([size, size], dtype=np.int32)
        file.attrs["odpipe"] = np.bytes_(json.dumps(_label(flows)))
        file["lookup/zone"] = np.array([zone.encode() for zone in flows.zones])[zones]
        # AequilibraE looks for this name, and takes only integers.
        file["lookup/main_index"] = numbers[zones]
        blocks = list(row_blocks(size))
        layout = {"chunks": (blocks[0].stop, size), "compression": "gzip" if flows.integer else None}
        for name in flows.columns:
            file.create_dataset(f"data/{name}", (size, size), np.float64, **layout)
        for rows in blocks:
            for name, values in flows.values(zones[rows, None], zones).items():
                file[f"data/{name}"][rows] = values


def _zone_numbers(ids: tuple[str, ...]) -> Integers:
    """Transport models match these to their centroids, so numbered zones keep theirs; others get 1 to N."""
    own = [int(zone) for zone in ids if re.fullmatch("[0-9]{1,9}", zone)]
    if own and ids[-1] == EXTERNAL:
        own.append(max(own) + 1)
    return np.array(own if len(set(own)) == len(ids) else range(1, len(ids) + 1), dtype=np.int32)


def _desire_lines(flows: Flows, path: Path) -> None:
    origin, destination, label = *_largest_pairs(flows), _label(flows)
    if len(origin) == MAX_LINES < np.count_nonzero(flows.matrix):
        share = flows.matrix[origin, destination].sum() / flows.matrix.sum()
        label["omitted"] = (
            f"Only the {MAX_LINES:,} largest flows are drawn, which hold {share:.1%} of the commuters. "
            "Parquet, CSV and OMX hold all pairs."
        )
        log.warning(label["omitted"])
    if np.isnan(flows.lon).any():
        label["undrawn"] = "The zone external has no place, so it has no lines. Parquet, CSV and OMX hold it."
        log.warning(label["undrawn"])
    # A line takes the short way, also across the antimeridian.
    turns = np.round((flows.lon[destination] - flows.lon[origin]) / 360)
    lon = np.c_[flows.lon[origin], flows.lon[destination] - 360 * turns]
    lat = np.c_[flows.lat[origin], flows.lat[destination]]
    lat[(np.ptp(lon, axis=1) < _STUB_DEGREES) & (np.ptp(lat, axis=1) < _STUB_DEGREES), 1] += 2 * _STUB_DEGREES
    ids = np.array(flows.zones, dtype=object)
    lines = gpd.GeoDataFrame(
        {"origin": ids[origin], "destination": ids[destination], **flows.values(origin, destination)},
        geometry=shapely.linestrings(np.stack([lon, lat], axis=-1)),
        crs="EPSG:4326",
    )
    geojson = path.suffix.lower() == ".geojson"
    options = {"DESCRIPTION": json.dumps(label), **({"COORDINATE_PRECISION": 7} if geojson else {})}
    # GDAL reports no failure of its last writes, so it fills memory and Python fills the file.
    content, driver = io.BytesIO(), "GeoJSON" if geojson else "GPKG"
    pyogrio.write_dataframe(lines, content, LAYER, driver, geometry_type="LineString", layer_options=options)
    path.write_bytes(content.getbuffer())


def _largest_pairs(flows: Flows) -> tuple[Integers, Integers]:
    kept = np.empty((2, 0), dtype=np.intp)
    for pairs in flows.pairs():
        placed = np.isfinite(flows.lon[np.array(pairs)]).all(axis=0)
        kept = np.hstack([kept, np.array(pairs)[:, placed]])
        if kept.shape[1] > MAX_LINES:
            kept = kept[:, np.sort(np.argpartition(flows.matrix[*kept], -MAX_LINES)[-MAX_LINES:])]
    return kept[0], kept[1]


_WRITERS: dict[str, Callable[[Flows, Path], None]] = {
    ".parquet": _parquet,
    ".csv": _csv,
    ".omx": _omx,
    ".gpkg": _desire_lines,
    ".geojson": _desire_lines,
}
