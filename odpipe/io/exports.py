"""Write flows, in the format that the file's extension names."""

import itertools
import json
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from odpipe.errors import InputError
from odpipe.io.containers import FLOWS_LAYER
from odpipe.io.desire_lines import write_desire_lines
from odpipe.io.destinations import check_destination, replace_file
from odpipe.io.labels import KEY, Label, stamped
from odpipe.io.matrix import Flows
from odpipe.io.table import quote_formula
from odpipe.io.write_omx import write_omx

# A matrix of this many zones takes 5 GB in the program that opens it.
MAX_DENSE_ZONES = 25_000


def check_output(path: Path, inputs: Iterable[Path]) -> None:
    """Refuse, before any work, a name that cannot be written or whose writing would destroy something."""
    if path.suffix.lower() not in _WRITERS:
        raise InputError(f"Cannot tell the format of {path}. End its name in {', '.join(_WRITERS)}.")
    check_destination(path, inputs, FLOWS_LAYER)


def check_size(path: Path, zones: int, *, square: bool = False) -> None:
    """Refuse a format that has a cell for every pair, if there are too many zones."""
    if (square or path.suffix.lower() == ".omx") and zones > MAX_DENSE_ZONES:
        raise InputError(
            f"{path} would hold all pairs of {zones:,} zones, and the limit is {MAX_DENSE_ZONES:,}. "
            "Write a list of the pairs with flows, as .parquet or .csv, or use larger zones."
        )


def write_flows(flows: Flows, path: Path) -> None:
    """Write in the format that the extension names. A failure leaves the earlier file and its label."""
    check_size(path, len(flows.zones))
    label = _label(flows)
    replace_file(path, partial(_WRITERS[path.suffix.lower()], flows, label), label, FLOWS_LAYER)


def _label(flows: Flows) -> Label:
    return stamped(flows.label | {"intervals": "low" in flows.columns}, flows.columns)


def _parquet(flows: Flows, label: Label, path: Path) -> None:
    batches = flows.batches()
    first = next(batches)
    ids = ["origin", "destination"]
    # Without Arrow's own schema, readers take the ids for plain text and not for categories.
    with pq.ParquetWriter(path, first.schema, store_schema=False, use_dictionary=ids) as writer:
        for batch in itertools.chain([first], batches):
            writer.write_batch(batch)
        writer.add_key_value_metadata({KEY: json.dumps(label)})


def _csv(flows: Flows, _: Label, path: Path) -> None:
    batches = flows.batches([quote_formula(zone) for zone in flows.zones])
    first = next(batches)
    options = pyarrow.csv.WriteOptions(quoting_header="none", batch_size=1 << 16)
    with (
        pa.OSFile(str(path), "w") as file,
        pyarrow.csv.CSVWriter(file, first.schema, write_options=options) as writer,
    ):
        for batch in itertools.chain([first], batches):
            writer.write_batch(batch)


_WRITERS: dict[str, Callable[[Flows, Label, Path], None]] = {
    ".parquet": _parquet,
    ".csv": _csv,
    ".omx": write_omx,
    ".gpkg": write_desire_lines,
    ".geojson": write_desire_lines,
}
