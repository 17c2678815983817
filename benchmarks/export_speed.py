"""Time `odpipe export` on synthetic flows between all pairs, beside scripts on pandas and openmatrix.

    python benchmarks/export_speed.py FOLDER

The flows are read from Parquet. The scripts check nothing, and the one for SUMO writes no zones. FOLDER keeps
the inputs and the outputs.
"""

from collections.abc import Iterator
from pathlib import Path

from figures import print_table
from measure import (
    SIDE_BY_SIDE,
    folder_parser,
    measure_call,
    measure_function,
    measure_odpipe,
    quickest,
    side_by_side,
    written,
)

SIZES = (12, 2344)
LABELS = {"omx": "OMX", "square": "Square CSV", "sumo": "SUMO"}
OUTPUTS = {"omx": "out.omx", "square": "out.csv", "sumo": "out.xml"}


def write_inputs(folder: Path, size: int) -> None:
    import numpy as np
    import pandas as pd

    rng, ids = np.random.default_rng(0), np.arange(1, size + 1).astype(str)
    lon, lat = rng.normal([[-118], [34]], 0.2, (2, size))
    pd.DataFrame({"zone": ids, "lon": lon, "lat": lat}).to_csv(folder / "zones.csv", index=False)
    flows = {"origin": ids.repeat(size), "destination": np.tile(ids, size)}
    pd.DataFrame(flows).assign(flow=rng.lognormal(-2, 2, size**2)).to_parquet(folder / "flows.parquet")


def peer(folder: Path, format: str) -> None:
    import pandas as pd

    flows, path = pd.read_parquet(folder / "flows.parquet"), folder / f"peer-{OUTPUTS[format]}"
    if format == "sumo":
        flows = flows.assign(flow=flows["flow"].cumsum().round().diff().fillna(0).astype(int)).query(
            "flow > 0"
        )
        columns = (flows[name].tolist() for name in flows)
        rows = map('<tazRelation from="{}" to="{}" count="{}"/>\n'.format, *columns, strict=True)
        path.write_text(f'<data><interval begin="0" end="3600">{"".join(rows)}</interval></data>')
        return
    matrix = flows.pivot(index="origin", columns="destination", values="flow").fillna(0)
    if format == "square":
        matrix.to_csv(path)
        return
    import openmatrix

    with openmatrix.open_file(path, "w") as file:
        file["flow"] = matrix.to_numpy()
        file.create_mapping("zone", matrix.index.astype(int).to_numpy())


def rows(root: Path) -> Iterator[list[object]]:
    for size in SIZES:
        folder = written(root / str(size), write_inputs, size)
        inputs = folder / "zones.csv", folder / "flows.parquet"
        for format, name in OUTPUTS.items():
            yield side_by_side(
                f"{LABELS[format]}, {size:,} zones",
                quickest(measure_odpipe, "export", *inputs, "-o", folder / name, format=format),
                quickest(measure_function, "export", *inputs, folder / name, format=format),
                quickest(measure_call, peer, folder, format),
            )


if __name__ == "__main__":
    print_table("formats", SIDE_BY_SIDE, rows(folder_parser(__doc__).parse_args().folder))
