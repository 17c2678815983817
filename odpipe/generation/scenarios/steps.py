"""The steps from two sets of zones to their flows and the change between them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from odpipe.errors import InputError
from odpipe.generation.balancing import BalanceError
from odpipe.generation.external import check_external
from odpipe.generation.inputs import input_paths, read_inputs
from odpipe.generation.model_choice import choose_model
from odpipe.generation.pair_files import PairFiles
from odpipe.generation.request import Request
from odpipe.generation.scenarios.agreement import check_agreement
from odpipe.generation.scenarios.base import generated_base, listed_base
from odpipe.generation.scenarios.comparison import Comparison
from odpipe.generation.scenarios.forecast import forecast
from odpipe.generation.scenarios.mismatches import refuse_empty_counts
from odpipe.generation.scenarios.summary import label_of
from odpipe.io.flows import EXTERNAL, FlowSource, FlowTable
from odpipe.io.labels import is_synthetic
from odpipe.io.matrix import Flows
from odpipe.io.pairs import Columns
from odpipe.io.sources import TableSource, files_among
from odpipe.io.zones import ZoneSource


@dataclass(frozen=True, eq=False)
class Scenario:
    """A request for each state, and the base's flows. `odpipe.scenario` describes the options."""

    base: Request
    future: Request
    base_flows: FlowSource | None
    columns: Columns

    @classmethod
    def of(
        cls,
        base: ZoneSource,
        future: ZoneSource,
        *,
        base_flows: FlowSource | None,
        columns: Columns,
        future_costs: TableSource | None,
        future_table: TableSource | None,
        future_layer: str | None,
        **options: Any,
    ) -> Self:
        """`options` are fields of `Request`, and serve both states."""
        if future_costs is not None and options["costs"] is None:
            raise InputError(
                "--future-costs needs --costs, the base's skim in the same unit, to compare with."
            )
        own = {"costs": future_costs, "table": future_table, "layer": future_layer}
        later: dict[str, Any] = options | {name: value for name, value in own.items() if value is not None}
        return cls(Request(base, **options), Request(future, **later), base_flows, columns)

    def input_paths(self) -> list[Path]:
        """The files that it reads."""
        return input_paths(self.base) + input_paths(self.future) + files_among(self.base_flows)


def make_scenario(scenario: Scenario) -> Flows:
    """The columns `base`, `flow` and `change`, on the zones of both states."""
    comparison, flows = _read(scenario)
    chosen, listed = choose_model(scenario.base.model), None
    if flows:
        listed = listed_base(flows, comparison, synthetic=is_synthetic(scenario.base_flows))
        if not listed.matrix.diagonal().any():
            comparison = comparison.without_diagonal()
        check_agreement(chosen.model, listed, comparison.base)
    outside = listed.outside if listed else ()
    if scenario.base.external and not outside:
        if scenario.base.diagonal and not comparison.base.inputs.given.diagonal:
            raise InputError(
                "The base flows have nobody who works in their own zone, so --external would count those "
                "people as leaving. Add the flows inside the zones, or leave out --external."
            )
        for state in (comparison.base, comparison.future):
            check_external(state.area, state.inputs.given, state.inputs.table)
        outside = (EXTERNAL,)
    try:
        base = listed or generated_base(chosen.model, comparison)
        result = forecast(chosen.model, comparison, base)
    except BalanceError:
        raise InputError(
            "The exact totals cannot be met together on the pairs that are open. Correct them, or give the "
            "columns to --workers and --jobs, which let commuters cross the area's edge."
        ) from None

    zones = (*comparison.zones, *outside)
    before, after = (matrix[: len(zones), : len(zones)] for matrix in (result.base, result.flows))
    lon, lat = (np.r_[values, [np.nan] * len(outside)] for values in comparison.coordinates())
    label = label_of(comparison, result, chosen, base, external=bool(outside))
    return Flows(zones, lon, lat, {"base": before, "flow": after, "change": after - before}, label=label)


def _read(scenario: Scenario) -> tuple[Comparison, FlowTable | None]:
    """Both states with their skims, and the base flows."""
    files, flows, states = PairFiles(scenario.columns), None, {}
    if scenario.base_flows is not None:
        flows = files.flows(scenario.base_flows, "The base flows", zeros=False)
    for state, request in {"base": scenario.base, "future": scenario.future}.items():
        with _errors_in(state):
            inputs = read_inputs(replace(request, costs=None))
            refuse_empty_counts(inputs)
            costs = None if request.costs is None else files.costs(request.costs, inputs.area)
        states[state] = inputs._replace(given=replace(inputs.given, costs=costs))
    files.check_columns()
    return Comparison.of(**states), flows


@contextmanager
def _errors_in(state: str) -> Iterator[None]:
    """One file may serve both states, and a DataFrame has no name, so an error names the state."""
    try:
        yield
    except InputError as error:
        raise InputError(f"In the {state}: {error}") from None
