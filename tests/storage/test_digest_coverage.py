"""For each kind of output: its digest covers all the code that ran, and an edit elsewhere leaves it fresh."""

import json
import os
import re
import shutil
import subprocess
import sys
from annotationlib import Format, get_annotations
from collections import defaultdict
from inspect import CO_OPTIMIZED
from pathlib import Path

import pytest

import odpipe
from odpipe.benchmark.selection import Selection
from odpipe.models import registry
from odpipe.pipeline import planner
from odpipe.pipeline.catalog import assets_for
from odpipe.settings import load_settings
from odpipe.storage import code_digest
from odpipe.storage.outputs import Output
from tests.support import vermont, write_archive
from tests.tables.raw_states import write_state

PACKAGE = Path(odpipe.__file__).parent
KINDS = {
    *("mirror", "zones", "distances", "demographics", "pois", "od", "areas", "tables", "packs"),
    *("fits", "scores", "benchmark", "cross_training", "outlines", "report", "generated_od", "transfer"),
    "cross_county_flows",
}


def build(name, partition="", **settings):
    chosen = load_settings(**settings)
    product = planner.PRODUCTS[name](Selection(chosen), partition)
    for stage in assets_for(chosen)[name].stages:
        for task in planner.plan(stage, product):
            planner.run(stage, task, product.selection)
    product.build()


class Tracer:
    """Notes the functions that each build calls, but for those that only declare or move files."""

    def __init__(self):
        self.ran = defaultdict(set)

    def ensure(self, output, build, ensure=Output.ensure):
        def traced(staging):
            before, ran = sys.getprofile(), self.ran[output.name, output.code]
            sys.setprofile(lambda frame, event, _: event == "call" and self.note(frame, ran))
            try:
                return build(staging)
            finally:
                sys.setprofile(before)

        # An output that another one asks for has a digest of its own.
        before = sys.getprofile()
        sys.setprofile(None)
        try:
            return ensure(output, traced)
        finally:
            sys.setprofile(before)

    def note(self, frame, ran):
        if (name := self.name_of(frame)) and name not in ran:
            callers = []
            while frame and frame.f_code.co_name != "traced":
                callers, frame = [*callers, (self.name_of(frame), frame)], frame.f_back
            if not any(self.only_declares(*caller) for caller in callers if caller[0]):
                ran.add(name)

    def name_of(self, frame):
        code = frame.f_code
        # Python makes functions of annotations and type parameters, and calls them as a class is defined.
        if code.co_name.startswith(("__annotate__", "<generic parameters")):
            return None
        if re.fullmatch(f"{re.escape(str(PACKAGE))}/.*py", code.co_filename) and code.co_flags & CO_OPTIMIZED:
            return f"{frame.f_globals['__name__']}.{code.co_qualname.partition('.<')[0]}"
        return None

    def only_declares(self, name, frame):
        if name.startswith(code_digest.PLUMBING) or "<" in name:
            return True
        function = frame.f_globals
        for part in frame.f_code.co_qualname.partition(".<")[0].split("."):
            function = function[part] if isinstance(function, dict) else getattr(function, part)
        if not callable(function):
            return False
        returns = str(get_annotations(function, format=Format.FORWARDREF).get("return"))
        return bool(re.search(r"\.Output\b|\.Remote\]|dict\[str, .*\.Entry\]", returns))


@pytest.mark.slow
def test_every_function_that_a_build_runs_is_in_its_digest(tmp_path, monkeypatch):
    tracer = Tracer()
    monkeypatch.setattr(Output, "ensure", lambda output, build: tracer.ensure(output, build))
    # This only nests builds.
    wrappers = ("odpipe.tables.state_tables._ensure_together",)
    write_archive(tmp_path / "mirror", vermont())
    for postal in ("RI", "VT"):
        write_state(tmp_path / "mirror", postal).write_lodes([], part="aux")
    mirror = str(tmp_path / "mirror")
    build("named_areas", mirror=mirror, states="RI,VT", areas="both=44001,50001")
    build("cross_county_flows", "44", mirror=mirror, states="RI,VT")
    build("published_dataset", dataset="published", mirror=mirror, states="VT")
    quick = {name: {"steps": 3, "checks": 1} for name, entry in registry.entries().items() if entry.neural}
    sample = {"dataset": "sample", "masks": 1, "model_options": quick}
    for name in ("benchmark_table", "cross_training", "transfer_table", "benchmark_report", "generated_od"):
        build(name, "gm_p", **sample)

    assert {name.partition("/")[0] for name, _ in tracer.ran} == KINDS
    uncovered = defaultdict(set)
    for (output, code), ran in tracer.ran.items():
        covered = {name for name, source in code_digest.reachable(*code).items() if source}
        for name in ran - covered - set(wrappers):
            # A method that has no entry of its own is part of its class's.
            owner = name.rpartition(".")[0]
            if (
                owner not in covered
                or f"def {name.rpartition('.')[2]}(" not in code_digest.reachable(*code)[owner]
            ):
                uncovered[name].add(output)
    assert not uncovered, "\n".join(f"{name}: {min(outputs)}" for name, outputs in uncovered.items())
    assert sum(map(len, tracer.ran.values())) > 1000


DIGESTS = """
import json
from odpipe.benchmark.scores import fit_and_scores
from odpipe.benchmark.selection import Selection
from odpipe.benchmark.table import table_output
from odpipe.settings import load_settings
from odpipe.states import SAMPLE_STATE

selection = Selection(load_settings(dataset="sample", models="gm_p,dgm"))
_, *tables = selection.dataset.outputs(SAMPLE_STATE)
outputs = [*tables, selection.pack(SAMPLE_STATE), table_output(selection)]
named = {output.name.partition("/")[0]: output for output in outputs}
named |= {output.name.rpartition("/")[0]: output for output in fit_and_scores(selection, selection.fits)}
print(json.dumps({name: output.recipe["code"] for name, output in named.items()}))
"""
TABLES = {"zones", "distances", "demographics", "pois", "od"}
FITS, SCORES = {"fits/gm_p", "fits/dgm"}, {"scores/gm_p", "scores/dgm"}


def digests(folder):
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    result = subprocess.run(
        [sys.executable, "-c", DIGESTS], cwd=folder, env=env, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


@pytest.fixture(scope="module")
def unedited():
    return digests(PACKAGE.parent)


@pytest.mark.parametrize(
    ("file", "old", "new", "stale"),
    [
        ("benchmark/scores.py", "    return prediction\n", "    return prediction / 2\n", SCORES),
        ("benchmark/fits.py", "model.fit(train, validation)", "model.fit(train[::2], validation)", FITS),
        (
            "tables/state_tables.py",
            "(name, county, table, zones_of",
            "(name, county, table[:1], zones_of",
            TABLES,
        ),
        (
            "tables/state_files.py",
            'read_ids(*self.paths("tiger"))',
            'read_ids(*self.paths("tiger"))[1:]',
            TABLES,
        ),
        ("area.py", "<Area {self.id}", "<An area, {self.id}", set()),
        ("area.py", "    def take(", "    def unused(self): pass\n\n    def take(", set()),
        ("sources/osm_extract.py", "def read_pois(", "def read_pois(): pass\ndef other(", {"pois"}),
        ("sources/acs_formulas.py", "def evaluate(", "def evaluate(): pass\ndef other(", {"demographics"}),
        ("models/nn/layers.py", "std=0.01", "std=0.02", {"fits/dgm", "scores/dgm"}),
        ("models/registry.py", '    "gm_e":', '    "new": "gravity:PowerGravity",\n    "gm_e":', set()),
    ],
)
def test_an_edit_makes_stale_exactly_what_can_run_it(unedited, tmp_path, file, old, new, stale):
    copy = shutil.copytree(
        PACKAGE, tmp_path / "odpipe", ignore=shutil.ignore_patterns("__pycache__", "weights")
    )
    text = (copy / file).read_text()
    assert old in text
    (copy / file).write_text(text.replace(old, new, 1))
    assert {name for name, _ in digests(tmp_path).items() - unedited.items()} == stale


@pytest.mark.parametrize("name", ["od_matrices", "poi_counts", "benchmark_table"])
def test_an_assets_code_version_is_its_outputs_digest(name):
    settings = load_settings(dataset="sample")
    (output,) = planner.PRODUCTS[name](Selection(settings), "99").outputs()
    assert output.recipe["code"].startswith(assets_for(settings)[name].code_version)
