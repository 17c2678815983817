"""New York to Seattle on what are very likely the CE-OFP paper's own tables, under its likely protocol.

    ODPIPE_DATASET=published python benchmarks/transfer_paper_data.py ../shared/samples

The folder holds `cities_2015` and `nyc_2015`; docs/transfer.md says where they come from. They have no
coordinates, so centroids come from the published dataset, and tracts that it lacks are left out.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

from odpipe import load_area
from odpipe.transfer.config import FlowConfig, TransferConfig
from odpipe.transfer.experiments.evaluation import score_flows
from odpipe.transfer.experiments.tables import summarise, with_spreads
from odpipe.transfer.experiments.trials import FLOW_METRICS
from odpipe.transfer.methods.context import MethodContext
from odpipe.transfer.methods.registry import predict
from odpipe.transfer.own_cities import read_task, transfer_flows

BOROUGHS = {"1": "36061", "2": "36005", "3": "36047", "4": "36081", "5": "36085"}
BASELINES = ("gravity", "gbrt", "gat", "gmel", "mf_gat", "ae_gat", "vae_gat", "gat_target", "gbrt_target")
CONFIG = TransferConfig(flow=FlowConfig(unlisted_zeros=False))
HIDDEN, KNOWN, MASKS = 40, 10_000, 3


def read_zones(path):
    features = pd.read_csv(path, index_col=0)
    # Some names repeat, and the order is the same in every city.
    features.columns = [f"feature_{number:02d}" for number in range(features.shape[1])]
    features.index = features.index.astype(str).str.zfill(11)
    places = pd.concat(load_area(county).zone_table() for county in sorted(set(features.index.str[:5])))
    return places[["zone", "lon", "lat"]].join(features, on="zone", how="inner").reset_index(drop=True)


def read_new_york_flows(folder, zones):
    flows = pd.concat(pd.read_csv(path, dtype=str) for path in sorted(folder.glob("CommutingFlow*")))
    flows.columns = ["origin", "destination", "flow"]
    for end in ("origin", "destination"):
        flows[end] = flows[end].str[0].map(BOROUGHS) + flows[end].str[1:]
    return flows[flows["origin"].isin(zones) & flows["destination"].isin(zones)]


def main(samples):
    new_york, seattle = (
        read_zones(samples / "cities_2015" / f"{c}_features.csv") for c in ("nyc", "seattle")
    )
    source_flows = read_new_york_flows(samples / "nyc_2015", new_york["zone"])
    arrays, zones = np.load(samples / "cities_2015" / "seattle_2015.npz"), seattle["zone"].to_numpy()
    truth = pd.DataFrame(arrays["od"], arrays["geoid"], arrays["geoid"]).loc[zones, zones].to_numpy()
    print(f"New York: {len(new_york)} tracts, {len(source_flows)} pairs. Seattle: {len(zones)} tracts.")

    rows = []
    for seed in range(MASKS):
        rng = np.random.default_rng(seed)
        shown = seattle.drop(columns=rng.permutation(seattle.columns[3:])[:HIDDEN])
        home, work = rng.permutation(np.argwhere(truth))[:KNOWN].T
        known = pd.DataFrame({"origin": zones[home], "destination": zones[work], "flow": truth[home, work]})
        tables = new_york, source_flows, shown, known
        flows = transfer_flows(*tables, source_complete=False, config=CONFIG, seed=seed)
        context = MethodContext(read_task(*tables, source_complete=False), CONFIG, seed)
        predictions = {method: predict(context, method) for method in BASELINES}
        predictions["ce_ofp"] = flows["flow"].to_numpy().reshape(truth.shape)
        rows += [
            {"model": method, "cells": cells, **dict(zip(FLOW_METRICS, scores, strict=True))}
            for method, prediction in predictions.items()
            for cells, scores in score_flows(truth, prediction, context.task.target.known).items()
        ]
    table = summarise(pd.DataFrame(rows), ["model", "cells"], FLOW_METRICS)
    print(with_spreads(table.sort_values("cells", kind="stable"), ["model", "cells"], FLOW_METRICS))
    print(f"{time.process_time():.0f} s of CPU")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
