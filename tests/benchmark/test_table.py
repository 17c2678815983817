"""From an archive to the table, through the library."""

import errno
import shutil
from dataclasses import replace

import pandas as pd
import pytest
from filelock import FileLock

from odpipe.benchmark.fits import fit_output
from odpipe.benchmark.selection import Fit
from odpipe.benchmark.table import ensure_table, latest_selection
from odpipe.errors import FitError, SettingError
from odpipe.metrics import METRICS
from odpipe.models.radiation import Radiation
from odpipe.pipeline.catalog import check_settings
from odpipe.pipeline.model_products import BenchmarkTable
from odpipe.pipeline.planner import plan, run
from odpipe.pipeline.status import survey
from odpipe.tables.split import part_of
from tests.support import vermont, write_archive


def benchmark(selection):
    """When each fit finished."""
    check_settings(selection.settings)
    for task in plan("build_states", BenchmarkTable(selection)):
        run("build_states", task, selection)
    selection.require_all_parts()
    ensure_table(selection)
    return {str(fit): fit_output(selection, fit).receipt().finished for fit in selection.fits}


def refitted(before, after):
    return [fit for fit in after if after[fit] != before.get(fit)]


def test_the_split_is_the_protocols():
    assert [part_of(county) for county in ("53033", "17043", "17031")] == ["train"] * 3
    assert {part_of(area.id) for area in vermont()} == {"train", "validation", "test"}


def test_the_files_have_the_promised_columns(select):
    benchmark(selection := select(seeds=2))
    folder = selection.root / "benchmark"
    table, scores = pd.read_csv(folder / "table.csv"), pd.read_parquet(folder / "scores.parquet")
    assert list(table.columns[:8]) == ["model", "diagonal", *METRICS]
    assert list(scores.columns[:10]) == ["model", "seed", "area", "diagonal", *METRICS]
    assert set(map(part_of, scores["area"])) == {"test"}
    means = scores.groupby(["model", "diagonal"])["cpc"].mean()
    assert table.set_index(["model", "diagonal"])["cpc"].sort_index().tolist() == pytest.approx(
        means.tolist()
    )
    assert table.loc[0, ["model", "diagonal", "paper_cpc", "seeds", "states"]].tolist() == [
        "gm_p",
        True,
        0.321,
        2,
        "VT",
    ]
    assert "authors' own figure" in " ".join((folder / "table.md").read_text().split())


def test_a_changed_setting_refits_just_what_it_touches_and_keeps_earlier_tables(select):
    first = benchmark(select())
    assert [plan(stage, BenchmarkTable(select())) for stage in ("build_states", "fit")] == [[], []]
    assert refitted(first, benchmark(select(seeds=2))) == ["gm_p, seed 1", "radiation, seed 1"]
    assert refitted(first, benchmark(select(model_options={"GM_P": {"origins_per_area": 2}}))) == [
        "gm_p, seed 0"
    ]
    assert refitted(first, benchmark(select(device="cpu"))) == []
    assert len(list(select().root.glob("benchmark/runs/*/table.csv"))) == 3
    assert pd.read_csv(select().root / "benchmark" / "table.csv")["seeds"].max() == 1


@pytest.mark.parametrize(("part", "refits"), [("train", 2), ("validation", 2), ("test", 0)])
def test_a_changed_county_refits_only_if_the_fits_read_it(select, tmp_path, part, refits):
    before = benchmark(select())
    table = pd.read_csv(select().root / "benchmark" / "table.csv")
    write_archive(
        tmp_path / "mirror",
        [replace(a, flows=a.flows * 2) if part_of(a.id) == part else a for a in vermont()],
    )
    assert {line.freshness for line in survey(select())} == {"stale"}
    assert len(refitted(before, benchmark(select()))) == refits
    unchanged = pd.read_csv(select().root / "benchmark" / "table.csv")["cpc"].equals(table["cpc"])
    assert unchanged == (part == "validation")


def test_status_tells_built_from_missing(select):
    assert {(line.freshness, line.size) for line in survey(select())} == {("missing", 0)}
    benchmark(select(models="gm_p"))
    lines = {line.kind: line for line in survey(select())}
    assert [lines[kind].freshness for kind in ("county tables", "model gm_p", "model radiation")] == [
        "built",
        "built",
        "missing",
    ]
    assert lines["county tables"].size == sum(
        path.stat().st_size for path in select().root.glob("*/50*.parquet")
    )


def test_predict_is_given_no_flows_and_its_result_is_checked(select, monkeypatch):
    monkeypatch.setattr(
        Radiation, "predict", lambda self, area: -area.distance_m if area.flows is None else area.flows
    )
    with pytest.raises(FitError, match="radiation predicted negative"):
        benchmark(select())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"models": "gm_p,gravity"}, r"Unknown model 'gravity'.*gm_p, gm_e, radiation"),
        ({"states": "VT,XX"}, r"Unknown state 'XX'.*AL, AK"),
        ({"states": "RI,DE"}, r"\(DE, RI\) have no validation county.*ODPIPE_STATES"),
        ({"model_options": {"gm_p": {"trees": 3}}}, r"Unknown option 'trees'.*origins_per_area"),
        ({"model_options": {"dgm": {"steps": 0}}}, r"dgm.*must be positive"),
    ],
)
def test_a_bad_selection_is_refused_before_any_download(select, settings, message):
    with pytest.raises(SettingError, match=message):
        benchmark(select(**settings))
    assert not select().settings.raw_dir.exists()


def test_a_copied_store_is_fresh_also_where_nothing_can_be_written(select, tmp_path, monkeypatch):
    before = benchmark(select())
    shutil.copytree(tmp_path / "data", tmp_path / "copy", copy_function=shutil.copyfile)

    def refuse(*_, **__):
        raise OSError(errno.EROFS, "Read-only file system")

    # Every write begins by taking a lock.
    monkeypatch.setattr(FileLock, "acquire", refuse)
    copy = select(data=tmp_path / "copy")
    assert {line.freshness for line in survey(copy)} == {"built"}
    assert benchmark(copy) == before


def test_the_latest_table_is_judged_by_its_own_models_and_seeds(select):
    benchmark(select(models="radiation", seeds=2))
    assert latest_selection(select()).fits == [Fit("radiation", 0), Fit("radiation", 1)]
    assert BenchmarkTable(select()).status().freshness == "built"
    shutil.rmtree(select().root / "fits")
    assert BenchmarkTable(select()).status().freshness == "stale"
