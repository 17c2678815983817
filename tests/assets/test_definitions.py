import ast

import dagster as dg
import pytest
from odpipe.assets.definitions import definitions

from odpipe.pipeline.planner import PRODUCTS
from odpipe.settings import load_settings
from tests.assets.support import RAW, TABLES
from tests.support import REPO

EXTRAS = {"named_areas", "cross_county_flows"}
LATER = set(PRODUCTS) - RAW - TABLES - EXTRAS - {"published_dataset", "places"}


def specs(**settings):
    defs = definitions(load_settings(**settings))
    dg.Definitions.validate_loadable(defs)
    return {spec.key.path[0]: spec for spec in defs.resolve_all_asset_specs()}


def deps(spec):
    return {dep.asset_key.path[0] for dep in spec.deps}


@pytest.mark.parametrize(
    ("settings", "names", "tables"),
    [
        ({}, RAW | TABLES | EXTRAS, TABLES),
        ({"dataset": "sample"}, RAW | TABLES | EXTRAS, TABLES),
        ({"dataset": "published"}, {"published_dataset"}, {"published_dataset"}),
    ],
)
def test_the_graph_has_only_what_the_dataset_uses(settings, names, tables):
    found = specs(**settings)
    assert found.keys() == names | LATER
    assert [deps(found[name]) for name in ("trained_models", "causal_graph", "generated_od")] == [tables] * 3
    assert deps(found["benchmark_report"]) >= {"benchmark_table", "cross_training", "transfer_table"}
    assert all(spec.code_version for spec in found.values())


def test_places_have_the_fits_the_table_and_the_report():
    found = specs(dataset="places")
    assert {name: deps(spec) for name, spec in found.items()} == {
        "places": set(),
        "trained_models": {"places"},
        "benchmark_table": {"trained_models"},
        "benchmark_report": {"benchmark_table"},
    }


@pytest.mark.parametrize(
    ("settings", "count"), [({}, 51), ({"states": "ri, VT"}, 2), ({"dataset": "sample"}, 1)]
)
def test_the_partitions_are_the_chosen_states(settings, count):
    found = specs(**settings)
    assert {len(found[name].partitions_def.get_partition_keys()) for name in RAW | TABLES} == {count}


@pytest.mark.parametrize("path", sorted(REPO.glob("assets/*.py")), ids=lambda path: path.name)
def test_only_dagsters_public_names_are_used(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            assert all(a.name == "dagster" or not a.name.startswith("dagster") for a in node.names)
        elif isinstance(node, ast.ImportFrom) and (node.module or "").startswith("dagster"):
            assert (node.module, [a.name for a in node.names]) == ("dagster_celery", ["celery_executor"])
        elif isinstance(node, ast.Attribute) and node.attr.startswith("_") and node.attr != "__init__":
            assert ast.unparse(node.value) == "self", ast.unparse(node)
