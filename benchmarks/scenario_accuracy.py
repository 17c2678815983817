"""Forecast real later flows from earlier ones, beside the earlier matrix itself and Furness's method.

    ODPIPE_PLACES=FOLDER python benchmarks/scenario_accuracy.py LODES_FILE

LODES_FILE is Rhode Island's `od_main` of 2019; the flows of 2015 are those of the published dataset. FOLDER
has `nl-national-2014` and `nl-national-2024`. Run `make weights` first: the shipped weights learned from both
places, so each is forecast with the blind fit that left it out.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from blind_fits import blind_fit, places
from figures import print_table
from generate_cases import BOTH_TOTALS, as_matrix

import odpipe
from odpipe.area import Area, Floats
from odpipe.generation.balancing import balance
from odpipe.generation.earlier import from_earlier_year
from odpipe.generation.model_choice import choose_model
from odpipe.geometry import distances_m
from odpipe.io.places import read_place
from odpipe.metrics import cpc

COUNTIES = ("44001", "44003", "44007", "44009")
ROWS = {
    "earlier": ("The earlier matrix", "As it is"),
    "smoothed": ("", "Smoothed, as `generated_od` does"),
    "Furness": ("With the later year's totals", "Furness's method"),
    "scenario": ("", "`odpipe scenario`"),
    "smoothed Furness": ("", "Furness's method, from the smoothed matrix"),
    "smoothed scenario": ("", "`odpipe scenario`, from the smoothed matrix"),
    "generated": ("Only the earlier zones", "`odpipe generate`"),
}


def rhode_island(path: Path) -> Iterator[tuple[Area, Floats]]:
    """Each county with its flows of 2015, and the later flows."""
    jobs = pd.read_csv(path, dtype={"h_geocode": str, "w_geocode": str})
    later = jobs.groupby([jobs["h_geocode"].str[:11], jobs["w_geocode"].str[:11]])["S000"].sum().unstack()
    for county in COUNTIES:
        area = odpipe.load_area(county, "published")
        yield area, later.reindex(index=area.zones, columns=area.zones).fillna(0).to_numpy(float)


def netherlands() -> tuple[Area, Floats]:
    """The municipalities that kept their place and their size; their codes differ between the files."""
    old, new = (read_place(places()[f"nl-national-{year}"]) for year in (2014, 2024))
    apart = distances_m(np.r_[old.lon, new.lon], np.r_[old.lat, new.lat])[: len(old), len(old) :]
    alike = np.abs(np.log(old.land_area_m2[:, None] / new.land_area_m2)) < 0.15
    then, now = np.nonzero((apart < 1000) & alike)
    return old.take(then), new.take(now).known_flows.astype(float)


def with_totals(area: Area, truth: Floats, model: Path | None) -> dict[str, Floats]:
    """The area's flows, brought to the row and column sums of `truth`."""
    earlier = area.known_flows.astype(float)
    base, future = (area.zone_table().assign(sent=m.sum(1), received=m.sum(0)) for m in (earlier, truth))
    flows = odpipe.scenario(base, future, base_flows=area.flow_table(), model=model, **BOTH_TOTALS)
    furness = balance(earlier + 1e-9, truth.sum(axis=1), truth.sum(axis=0), truth.sum())
    return {"scenario": as_matrix(flows, area.zones), "Furness": furness}


def scores(area: Area, truth: Floats, model: Path | None) -> dict[str, float]:
    """The CPC of each of the `ROWS`, and the share that the smoothed matrix's intervals `covered`."""
    smoothed = from_earlier_year(area, area.known_flows, 0, choose_model(model))
    from_smoothed = with_totals(replace(area, flows=smoothed.matrix), truth, model)
    forecasts = {
        "earlier": area.known_flows,
        "smoothed": smoothed.matrix,
        **with_totals(area, truth, model),
        **{f"smoothed {method}": flows for method, flows in from_smoothed.items()},
        "generated": as_matrix(odpipe.generate(area, model=model), area.zones),
    }
    large = np.nonzero(smoothed.matrix > 5)
    low, high = smoothed.intervals(*large)
    covered = float(np.mean((low <= truth[large]) & (truth[large] <= high)))
    return {name: cpc(truth, flows) for name, flows in forecasts.items()} | {"covered": covered}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lodes_file", type=Path)
    counties = rhode_island(parser.parse_args().lodes_file)
    us = pd.DataFrame(scores(area, truth, blind_fit("us")) for area, truth in counties).mean()
    area, truth = netherlands()
    dutch = scores(area, truth, blind_fit("nl"))
    print(f"The Netherlands has {len(area)} zones. In Rhode Island, intervals covered {us['covered']:.0%}.\n")
    print_table(
        "forecasts",
        ["Given", "Method", "Rhode Island", "Netherlands"],
        ([*labels, f"{us[name]:.3f}", f"{dutch[name]:.3f}"] for name, labels in ROWS.items()),
        labels=2,
    )


if __name__ == "__main__":
    main()
