"""Places with true flows, the evidence that a planner might have of them, and simple ways to use it."""

import os
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
from generate_cases import Case, Options, as_matrix, county_case, published_areas
from numpy.typing import ArrayLike, NDArray
from scipy.cluster.vq import kmeans2

from odpipe.area import Floats, Integers
from odpipe.generation.costs import trip_costs
from odpipe.generation.inputs import read_inputs
from odpipe.generation.request import Request
from odpipe.tables.split import Part

SURVEY_RATE, DISTRICTS = 0.02, 6
# Each is a folder of ODPIPE_PLACES, and perhaps one of its regions. Those marked † helped to choose the
# estimator's settings, and the last three also trained the shipped weights.
PLACES = {
    "Canton of Aargau": ("ch-national-2020", "19"),
    "Canton of Fribourg": ("ch-national-2020", "10"),
    "Canton of Ticino": ("ch-national-2020", "21"),
    "Canton of Zurich †": ("ch-national-2020", "1"),
    "Santiago's districts †": ("cl-santiago-2012",),
    "São Paulo's districts †": ("br-saopaulo-2023",),
    "Bristol †": ("uk-bristol-2011",),
    "Paris †": ("fr-paris10km-2015",),
    "Norway †": ("no-national-2017",),
}


def counties(part: Part) -> list[Case]:
    """The counties of middle size."""
    return [county_case(area) for area in published_areas(part) if 40 <= len(area) <= 260]


def place(name: str, region: str | None = None) -> Case:
    """A place of ODPIPE_PLACES, or one region of it. A sparse survey's zones are merged to its districts."""
    folder = Path(os.environ["ODPIPE_PLACES"], name)
    zones, flows = gpd.read_parquet(folder / "zones.parquet"), pd.read_parquet(folder / "flows.parquet")
    zones = zones[zones["region"] == region] if region else zones
    merged = zones.set_index("zone", drop=False)["district" if "district" in zones else "zone"].astype(str)
    zones = zones[["population"]].assign(zone=merged.to_numpy()).set_geometry(zones.make_valid())
    zones = zones.dissolve("zone", aggfunc="sum").reset_index()
    truth = flows.groupby([flows[end].map(merged) for end in ("origin", "destination")])["flow"].sum()
    ids = zones["zone"]
    return Case.of(zones, truth.unstack().reindex(index=ids, columns=ids).fillna(0).round().to_numpy())


def pairs(ids: NDArray[np.str_], cells: Integers, **columns: ArrayLike) -> pd.DataFrame:
    """A table of the pairs at the positions `cells` of a flattened matrix."""
    origin, destination = np.divmod(cells, len(ids))
    return pd.DataFrame({"origin": ids[origin], "destination": ids[destination], **columns})


def evidence(case: Case, seed: int = 0) -> tuple[Case, dict[str, Options]]:
    """The case with a column `district`, and by name the options of `odpipe.generate`. All are true."""
    rng, ids, flows = np.random.default_rng(seed), case.zones["zone"].to_numpy(), case.truth.ravel()
    area = read_inputs(Request(case.zones)).area
    points = np.c_[area.lon * np.cos(np.radians(area.lat)), area.lat]
    district = kmeans2(points, DISTRICTS, minit="++", rng=rng)[1]
    inside = np.eye(DISTRICTS)[district]
    between = (inside.T @ case.truth @ inside).ravel()
    asked = np.repeat(np.arange(flows.size), rng.binomial(flows.astype(int), SURVEY_RATE))

    def listed(cells: Integers) -> Options:
        return {"observed": pairs(ids, cells, flow=flows[cells])}

    return case._replace(zones=case.zones.assign(district=district.astype(str))), {
        "survey": {"survey": pairs(ids, asked, weight=1 / SURVEY_RATE)},
        "unweighted survey": {"survey": pairs(ids, asked)},
        "50 or more": listed(np.flatnonzero(flows >= 50)),
        "20 largest": listed(np.argsort(flows)[-20:]),
        "random pairs": listed(rng.choice(flows.size, flows.size // 20, replace=False)),
        "districts": {
            "district_flows": pairs(np.arange(DISTRICTS).astype(str), np.arange(between.size), flow=between)
        },
        "mean trip": {"mean_cost": float(np.average(trip_costs(area, None), weights=case.truth))},
    }


def skims(name: str, case: Case) -> tuple[Case, list[pd.DataFrame]]:
    """The case on the pairs that its skim has, and straight lines and car minutes for just those pairs.

    The skim lists only pairs with commuters, which gives much away, so both get that hint alike.
    """
    ids = case.zones["zone"].to_numpy()
    listed = pd.read_parquet(Path(os.environ["ODPIPE_PLACES"], name, "costs.parquet"))
    listed = listed[listed["origin"].isin(ids) & listed["destination"].isin(ids)]
    minutes = as_matrix(listed, ids, listed.columns[2])
    kept = (minutes > 0) | np.eye(len(ids), dtype=bool)
    km = trip_costs(read_inputs(Request(case.zones)).area, None)
    tables = [pairs(ids, np.arange(kept.size), cost=np.where(kept, c, np.inf).ravel()) for c in (km, minutes)]
    return Case.of(case.zones, case.truth * kept), tables


def simple_estimate(case: Case, alone: Floats, options: Options) -> Floats | None:
    """The model's matrix `alone`, corrected as one would by hand. None if there is no such way."""
    ids = case.zones["zone"]
    if "survey" in options:
        counted = options["survey"].groupby(["origin", "destination"]).size().reset_index(name="flow")
        seen = as_matrix(counted, ids)
        expected = alone * (seen.sum() / alone.sum())
        # Gamma-Poisson shrinkage of the columns, the rows and the cells, with shapes chosen on validation.
        for axis, shape in ((0, 2.5), (1, 40), ((), 6)):
            sums = [matrix.sum(axis, keepdims=True) for matrix in (seen, expected)]
            expected = expected * (shape + sums[0]) / (shape + sums[1])
        total = seen.sum() / SURVEY_RATE if "weight" in options["survey"] else alone.sum()
        return expected * (total / expected.sum())
    if "observed" in options:
        listed = as_matrix(options["observed"].assign(flow=1), ids) > 0
        least = options["observed"]["flow"].min()
        return np.where(listed, case.truth, np.minimum(alone, least or np.inf))
    if "district_flows" in options:
        inside = pd.get_dummies(case.zones["district"]).to_numpy(float)
        factors = (inside.T @ case.truth @ inside) / (inside.T @ alone @ inside)
        return alone * (inside @ factors @ inside.T)
    return None
