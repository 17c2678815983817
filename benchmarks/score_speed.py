"""Time `odpipe score` on two tables and on a folder of predictions, beside scripts on pandas.

    python benchmarks/score_speed.py FOLDER

The published dataset must be imported under ODPIPE_DATA. The tables and the predictions are synthetic. The
scripts compute only CPC and RMSE, and check nothing.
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

SIZES = {"Two tables, 12 zones": 12, "Two tables, 2,344 zones and 5.5 M rows of CSV": 2344}
ENDS = ["origin", "destination"]


def write_tables(folder: Path, size: int) -> None:
    import numpy as np
    import pyarrow as pa
    import pyarrow.csv

    rng, ids = np.random.default_rng(0), pa.array([f"06037{number:06d}" for number in range(size)])
    home, work = np.indices((size, size)).reshape(2, -1)
    mean = rng.lognormal(0, 1.5, size**2)
    for name, flow in {"truth": rng.poisson(mean), "prediction": mean.round(4)}.items():
        table = pa.table({"origin": ids.take(home), "destination": ids.take(work), "flow": flow})
        options = pyarrow.csv.WriteOptions(quoting_style="none")
        pyarrow.csv.write_csv(table.filter(flow > 0), folder / f"{name}.csv", options)


def published_store() -> str:
    from odpipe.settings import load_settings

    return str(load_settings(dataset="published").dataset_dir)


def write_predictions(folder: Path) -> None:
    import numpy as np

    import odpipe

    rng = np.random.default_rng(0)
    for area in odpipe.areas("test", dataset="published"):
        np.save(folder / f"{area.id}.npy", rng.lognormal(2, 1.5, (len(area),) * 2))


def peer_on_tables(truth_path: Path, prediction_path: Path) -> list[float]:
    import numpy as np
    import pandas as pd

    truth, prediction = (
        pd.read_csv(p, dtype=dict.fromkeys(ENDS, str)) for p in (truth_path, prediction_path)
    )
    both = truth.merge(prediction, "outer", ENDS).fillna({"flow_x": 0, "flow_y": 0})
    x, y, cells = both["flow_x"], both["flow_y"], pd.concat([both[end] for end in ENDS]).nunique() ** 2
    return np.array(
        [2 * np.minimum(x, y).sum() / (x + y).sum(), np.sqrt(((x - y) ** 2).sum() / cells)]
    ).tolist()


def peer_on_folder(folder: Path, store: Path) -> list[float]:
    import numpy as np
    import pandas as pd

    scores = []
    for path in folder.glob("*.npy"):
        zones = pd.read_parquet(store / "zones" / f"{path.stem}.parquet", columns=["zone"])["zone"]
        flows = pd.read_parquet(store / "od" / f"{path.stem}.parquet").set_index(ENDS)["flow"].unstack()
        x, y = flows.reindex(index=zones, columns=zones).fillna(0).to_numpy(), np.load(path)
        scores.append([2 * np.minimum(x, y).sum() / (x + y).sum(), np.sqrt(((x - y) ** 2).mean())])
    return np.mean(scores, axis=0).tolist()


def rows(folder: Path) -> Iterator[list[object]]:
    for label, size in SIZES.items():
        inputs = written(folder / str(size), write_tables, size)
        tables = inputs / "truth.csv", inputs / "prediction.csv"
        ours = (quickest(interface, "score", *tables) for interface in (measure_odpipe, measure_function))
        yield side_by_side(label, *ours, quickest(measure_call, peer_on_tables, *tables))
    predictions = written(folder / "predictions", write_predictions)
    yield side_by_side(
        "A folder, with every test county",
        quickest(measure_odpipe, "score", predictions, dataset="published"),
        quickest(measure_function, "score_folder", predictions, dataset="published"),
        quickest(measure_call, peer_on_folder, predictions, Path(measure_call(published_store).result)),
    )


if __name__ == "__main__":
    print_table("score", SIDE_BY_SIDE, rows(folder_parser(__doc__).parse_args().folder))
