"""New York to Seattle on what are very likely the CE-OFP paper's own tables, under its likely protocol.

    python benchmarks/transfer_paper_data.py SAMPLES

SAMPLES holds `cities_2015` and `nyc_2015`; docs/transfer.md says where they come from. They have no
coordinates, so centroids come from the published dataset, which must be imported under ODPIPE_DATA. Tracts
that it lacks are left out.
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from cells import with_deviation
from figures import print_table

from odpipe import load_area
from odpipe.transfer.config import FlowConfig, TransferConfig
from odpipe.transfer.experiments.evaluation import score_flows
from odpipe.transfer.experiments.tables import summarise
from odpipe.transfer.experiments.trials import FLOW_METRICS
from odpipe.transfer.methods.array_cache import ArrayCache
from odpipe.transfer.methods.context import MethodContext
from odpipe.transfer.methods.registry import predict
from odpipe.transfer.own_cities import read_task

BOROUGHS = {"1": "36061", "2": "36005", "3": "36047", "4": "36081", "5": "36085"}
# Each method with its RMSE, SMAPE and CPC in the column NYC-Sea of the paper's Table 1, if it is there.
METHODS = {
    "gravity": (22.37, 0.96, 0.37),
    "gbrt": (17.26, 0.86, 0.55),
    "gat_target": (16.03, 0.78, 0.55),
    "gat": (),
    "gmel": (16.15, 0.75, 0.56),
    "mf_gat": (16.22, 0.78, 0.56),
    "ae_gat": (16.24, 0.78, 0.57),
    "vae_gat": (14.97, 0.77, 0.57),
    "ce_ofp": (14.84, 0.59, 0.59),
    "gbrt_target": (),
}
FORMATS = {"rmse": ".1f", "smape": ".3f", "cpc": ".3f"}
CONFIG = TransferConfig(flow=FlowConfig(unlisted_zeros=False))
HIDDEN, KNOWN, MASKS = 40, 10_000, 3


def read_zones(path: Path) -> pd.DataFrame:
    """The tracts' `zone`, `lon` and `lat`, and then their features."""
    features = pd.read_csv(path, index_col=0)
    # Some names repeat, and the order is the same in every city.
    features.columns = [f"feature_{number:02d}" for number in range(features.shape[1])]
    features.index = features.index.astype(str).str.zfill(11)
    places = pd.concat(
        load_area(county, "published").zone_table() for county in sorted(set(features.index.str[:5]))
    )
    return places[["zone", "lon", "lat"]].join(features, on="zone", how="inner").reset_index(drop=True)


def read_new_york_flows(folder: Path, zones: pd.Series) -> pd.DataFrame:
    """The files name a tract by its borough's digit, which becomes the county's FIPS code."""
    flows = pd.concat(pd.read_csv(path, dtype=str) for path in sorted(folder.glob("CommutingFlow*")))
    flows.columns = ["origin", "destination", "flow"]
    for end in ("origin", "destination"):
        flows[end] = flows[end].str[0].map(BOROUGHS) + flows[end].str[1:]
    return flows[flows["origin"].isin(zones) & flows["destination"].isin(zones)]


def scores(samples: Path, cache: ArrayCache) -> Iterator[dict[str, object]]:
    """For each mask and method, the `FLOW_METRICS` on the non-zero pairs that were not given."""
    cities = samples / "cities_2015"
    new_york, seattle = (read_zones(cities / f"{city}_features.csv") for city in ("nyc", "seattle"))
    source_flows = read_new_york_flows(samples / "nyc_2015", new_york["zone"])
    arrays, zones = np.load(cities / "seattle_2015.npz"), seattle["zone"].to_numpy()
    truth = pd.DataFrame(arrays["od"], arrays["geoid"], arrays["geoid"]).loc[zones, zones].to_numpy()
    print(f"New York: {len(new_york)} tracts, {len(source_flows)} pairs. Seattle: {len(zones)} tracts.\n")
    for seed in range(MASKS):
        rng = np.random.default_rng(seed)
        shown = seattle.drop(columns=rng.permutation(seattle.columns[3:])[:HIDDEN])
        home, work = rng.permutation(np.argwhere(truth))[:KNOWN].T
        known = pd.DataFrame({"origin": zones[home], "destination": zones[work], "flow": truth[home, work]})
        task = read_task(new_york, source_flows, shown, known, source_complete=False)
        context = MethodContext(task, CONFIG, seed, cache=cache)
        for method in METHODS:
            measured = score_flows(truth, predict(context, method), task.target.known)["nonzero"]
            yield {"model": method, **dict(zip(FLOW_METRICS, measured, strict=True))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samples", type=Path)
    # The methods and masks share one graph, which is then searched only once.
    with tempfile.TemporaryDirectory() as folder:
        measured = pd.DataFrame(scores(parser.parse_args().samples, ArrayCache(Path(folder))))
    rows = (
        [
            f"`{row['model']}`",
            *(with_deviation(row[metric], row[f"{metric}_std"], spec) for metric, spec in FORMATS.items()),
            *(f"{value:.2f}" for value in METHODS[row["model"]]),
        ]
        for row in summarise(measured, ["model"], FLOW_METRICS).to_dict("records")
    )
    print_table("scores", ["Model", "RMSE", "SMAPE", "CPC", "Paper's RMSE", "SMAPE", "CPC"], rows)


if __name__ == "__main__":
    main()
